"""Measure Apache httpd on the APR drop-in beside stock APR. docs/performance.md has the method."""

import argparse
import resource
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import preload
from apache import Apache

from . import BenchError, page
from .httpd_loads import LOADS, Load
from .table import figure_text

HEADING = "| Load | Figure | Stock APR | Drop-in | Drop-in / stock |\n|---|---|--:|--:|--:|"
# The kernel stops the server if this program dies first.
LAUNCHER = ("setpriv", "--pdeathsig", "TERM")


@contextmanager
def running(load: Load, drop_in: Path | None) -> Iterator[Apache]:
    server = Apache(load.mpm, load.modules, load.settings, preload.environment(drop_in))
    server.launcher = LAUNCHER
    with server:
        if preload.has_drop_in(server.process.pid) != bool(drop_in):
            raise BenchError(f"{drop_in} was not loaded:\n{server.log()}")
        load.prepare(server)
        yield server
        # httpd replaces a child that crashes, and the new one would be small.
        if "exit signal" in server.log():
            raise BenchError(f"a child of httpd crashed:\n{server.log()}")


def cell(figures: tuple[float, ...]) -> str:
    spread = f" ({figure_text(min(figures))} to {figure_text(max(figures))})"
    return figure_text(statistics.median(figures)) + (spread if len(figures) > 1 else "")


def measure(load: Load, drop_in: Path) -> list[str]:
    """A machine's speed drifts, so the two servers take short turns, each going first in half."""
    with running(load, None) as stock, running(load, drop_in) as ours:
        turns: dict[Apache, list[list[float]]] = {stock: [], ours: []}
        for number in range(load.turns):
            for server in (stock, ours) if number % 2 else (ours, stock):
                turns[server].append(load.turn(server))
    return [
        f"| {load.title} | {label} | {cell(before)} | {cell(after)}"
        f" | {statistics.median(after) / statistics.median(before):.2f} |"
        for label, before, after in zip(load.labels, zip(*turns[stock]), zip(*turns[ours]))
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libtarn-apr.so")
    parser.add_argument("loads", nargs="*", help=f"of {', '.join(LOADS)}; default: all")
    parser.add_argument("--write-docs", action="store_true", help="put the table in the manual")
    options = parser.parse_intermixed_args()
    for name in set(options.loads) - set(LOADS):
        parser.error(f"no load is named {name}; there are {', '.join(LOADS)}")
    if options.write_docs and options.loads:
        parser.error("--write-docs needs every load, so name none")
    if not all(map(preload.find_program, ("apache2", "h2load", LAUNCHER[0]))):
        parser.error("install apache2-bin, nghttp2-client and util-linux")
    return options


def main() -> None:
    options = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print(HEADING, flush=True)
    table = [HEADING]
    try:
        for name in options.loads or LOADS:
            lines = measure(LOADS[name], options.library.resolve())
            print(*lines, sep="\n", flush=True)
            table += lines
        if options.write_docs:
            page.write_httpd("\n".join(table))
    except (BenchError, OSError) as error:
        sys.exit(f"bench/httpd: {error}")
