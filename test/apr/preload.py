"""Running installed programs with and without the drop-in."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

EXIT_SKIPPED = 77
# Only a hang should reach this, even under Valgrind on a busy machine.
PATIENCE_SECONDS = 90


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def skip(reason: str) -> None:
    print(f"skipped: {reason}")
    sys.exit(EXIT_SKIPPED)


def build_folder() -> Path:
    return Path(os.environ["top_builddir"])


def open_folder() -> tempfile.TemporaryDirectory[str]:
    """Under root, httpd's children change user, so they need a folder that anyone can reach."""
    scratch = tempfile.TemporaryDirectory(dir="/tmp" if os.getuid() == 0 else None)
    os.chmod(scratch.name, 0o755)
    return scratch


def scratch_folder(test: unittest.TestCase) -> Path:
    scratch = open_folder()
    test.addCleanup(scratch.cleanup)
    return Path(scratch.name)


def apr_config(option: str) -> list[str]:
    return shlex.split(subprocess.check_output(["pkg-config", option, "apr-1"], text=True))


def installed_libapr() -> Path:
    return Path(*apr_config("--variable=libdir")) / "libapr-1.so"


def skip_if_libapr_is_symbolic() -> None:
    if b" apr_palloc" not in subprocess.check_output(["readelf", "-rW", installed_libapr()]):
        skip("the installed libapr binds to its own pool functions")


def built_drop_in(*needed_programs: str) -> Path:
    """Returns the build tree's library. Skips the test script where it cannot work."""
    if "-fsanitize" in os.environ.get("CFLAGS", "") + os.environ.get("CC", ""):
        skip("a sanitized library cannot be preloaded into an ordinary program")
    for name in needed_programs:
        if not find_program(name):
            skip(f"{name} is not installed")
    skip_if_libapr_is_symbolic()
    return build_folder() / "lib/.libs/libtarn-apr.so"


def environment(drop_in: Path | None, **settings: str) -> dict[str, str]:
    """None stands for stock APR."""
    return {**os.environ, "LC_ALL": "C", "LD_PRELOAD": str(drop_in or ""), **settings}


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


def wait_for_port(server: subprocess.Popen[bytes], port: int) -> None:
    def is_listening() -> bool:
        if server.poll() is not None:
            raise ChildProcessError(f"the server exited with status {server.returncode}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_listening, f"port {port}")


def has_drop_in(pid: int) -> bool:
    return "libtarn-apr.so" in Path(f"/proc/{pid}/maps").read_text()
