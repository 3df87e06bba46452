"""Finds the libraries that are installed, and builds the workloads for each."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import BENCH, SOURCE, BenchError
from .rows import Build, Row

COMPILER = tuple(shlex.split(os.environ.get("CC", "cc")))
CLANG = "clang-22"
COMMON_FLAGS = ("-std=c23", "-O2", "-Wall", "-Wextra", "-pthread", "-D_GNU_SOURCE", f"-I{BENCH}")
# Otherwise where a short loop happens to fall moves its figure by a tenth.
ALIGNMENT_FLAGS = ("-falign-functions=64", "-falign-loops=64")
PRELOADED_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-ftls-model=initial-exec")
# From smaller than a request to larger than a connection. talloc's 0 is its plain mode.
BLOCK_BYTES = {"nginx": (512, 4096, 16384), "obstack": (512, 4096, 16384), "talloc": (0, 8192)}


@dataclass(frozen=True)
class Program:
    """The workloads, compiled for one backend."""

    backend: str
    compiler: tuple[str, ...]
    flags: tuple[str, ...] = ()

    def compile(self, output: Path) -> None:
        sources = [*BENCH.glob("*.c"), *BENCH.glob("workloads/*.c")]
        command = [*self.compiler, *COMMON_FLAGS, *ALIGNMENT_FLAGS]
        command += [f'-DBACKEND="backends/{self.backend}.h"']
        command += [*map(str, sorted(sources)), "-o", str(output), *self.flags]
        if subprocess.run(command, check=False).returncode != 0:
            raise BenchError(f"this failed: {shlex.join(command)}")


@dataclass(frozen=True)
class Contender:
    program: Program
    preload: tuple[str, ...] = ()
    block_bytes: int = 0
    host: str | None = None  # an executable that `program` is preloaded into


@dataclass(frozen=True)
class Lineup:
    tarn: Contender
    floor: Contender
    peers: dict[str, Contender]


@cache
def report_missing(what: str) -> None:
    print(f"skipping {what}, which is not installed", file=sys.stderr)


@cache
def package_flags(package: str) -> tuple[str, ...] | None:
    command = ["pkg-config", "--cflags", "--libs", package]
    found = subprocess.run(command, capture_output=True, text=True, check=False)
    if found.returncode != 0:
        report_missing(package)
        return None
    return tuple(shlex.split(found.stdout))


@cache
def find_library(name: str, prefix: Path | None = None) -> str | None:
    """Look under `prefix`, then where the compiler does."""
    if prefix and (prefix / "lib" / name).exists():
        return str(prefix / "lib" / name)
    path = subprocess.check_output([*COMPILER, f"-print-file-name={name}"], text=True).strip()
    if os.path.isabs(path):
        return path
    report_missing(name)
    return None


def find_program(name: str) -> str | None:
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not path:
        report_missing(name)
    return path


def built_library(build_tree: Path, name: str) -> Path:
    for path in build_tree.glob(f"lib/**/.libs/{name}"):
        return path
    raise BenchError(f"there is no {name} under {build_tree}/lib; run make there first")


def tarn_contender(build_tree: Path, build: Build, compiler: tuple[str, ...]) -> Contender:
    if build is Build.STATIC:
        libraries = [str(built_library(build_tree, "libtarn.a")), "-luuid", "-lm"]
    else:
        shared = built_library(build_tree, "libtarn.so")
        libraries = [str(shared), f"-Wl,-rpath,{shared.parent}"]
    return Contender(Program("tarn", compiler, (f"-I{SOURCE}/include", *libraries)))


def static_peers(prefix: Path | None) -> dict[str, Contender]:
    """The peers that have a static library."""
    peers = {}
    if (flags := package_flags("apr-1")) and (apr := find_library("libapr-1.a")):
        others = [flag for flag in flags if flag != "-lapr-1"]
        peers["apr, static"] = Contender(Program("apr", COMPILER, (*others, apr, "-luuid")))
    if tcmalloc := find_library("libtcmalloc_minimal.a", prefix):
        program = Program("obstack", COMPILER, (tcmalloc, "-lstdc++", "-lm"))
        for block in BLOCK_BYTES["obstack"]:
            peers[f"obstack/{block}+tcmalloc, static"] = Contender(program, block_bytes=block)
    return peers


def installed_mallocs(prefix: Path | None) -> dict[str, tuple[str, ...]]:
    """What to preload for each."""
    found = {
        "tcmalloc": find_library("libtcmalloc_minimal.so", prefix),
        "mimalloc": find_library("libmimalloc.so"),
    }
    return {"glibc": (), **{name: (path,) for name, path in found.items() if path}}


def installed_peers(compiler: tuple[str, ...], prefix: Path | None) -> dict[str, Contender]:
    peers = {}
    on_malloc = {"obstack": Contender(Program("obstack", compiler))}
    mallocs = installed_mallocs(prefix)
    if "mimalloc" in mallocs:
        peers["mimalloc-heap"] = Contender(Program("mimalloc", compiler, mallocs["mimalloc"]))
    if flags := package_flags("apr-1"):
        peers["apr"] = Contender(Program("apr", compiler, flags))
        # Debian's APR maps its nodes itself; other builds take them from malloc.
        if prefix and (newer := prefix / "lib/libapr-1.so.0").exists():
            on_malloc["apr-new"] = Contender(peers["apr"].program, (str(newer),))
    if flags := package_flags("talloc"):
        on_malloc["talloc"] = Contender(Program("talloc", compiler, flags))
    if nginx := find_program("nginx"):
        on_malloc["nginx"] = Contender(Program("nginx", compiler, PRELOADED_FLAGS), host=nginx)
    for name, peer in on_malloc.items():
        for block in BLOCK_BYTES.get(name, (0,)):
            sized_name = f"{name}/{block}" if name in BLOCK_BYTES else name
            for malloc_name, malloc in mallocs.items():
                suffix = f"+{malloc_name}" if malloc else ""
                preload = peer.preload + malloc
                peers[sized_name + suffix] = Contender(peer.program, preload, block, peer.host)
    return peers


def native_lineup(build_tree: Path, row: Row, prefix: Path | None) -> Lineup | None:
    """None if the row needs a compiler that is not installed."""
    build = row.build
    if build is Build.CLANG and not find_program(CLANG):
        return None
    compiler = (CLANG,) if build is Build.CLANG else COMPILER
    peers = installed_peers(compiler, prefix)
    if build is Build.STATIC:
        peers |= static_peers(prefix)
    for name, malloc in installed_mallocs(prefix).items():
        if name in row.rivals:
            peers[name] = Contender(Program("plain", compiler, ("-ldl",)), malloc)
    if row.has_only_rivals:
        peers = {name: peer for name, peer in peers.items() if name in (*row.rivals, "apr")}
    floor = Contender(Program("floor", compiler))
    return Lineup(tarn_contender(build_tree, build, compiler), floor, peers)


def drop_in_lineup(build_tree: Path) -> Lineup:
    """One APR program, with and without libtarn-apr.so."""
    flags = package_flags("apr-1")
    if flags is None:
        raise BenchError("--drop-in needs APR")
    program = Program("apr", COMPILER, flags)
    tarn = Contender(program, (str(built_library(build_tree, "libtarn-apr.so")),))
    return Lineup(tarn, Contender(Program("floor", COMPILER)), {"apr": Contender(program)})
