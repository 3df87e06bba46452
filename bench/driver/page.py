"""Rewrites the marked regions of docs/performance.md, and its chart."""

import os
import platform
import re
import subprocess
from pathlib import Path

from . import SOURCE, BenchError, chart, table
from .contenders import COMPILER
from .race import Result

PAGE = SOURCE / "docs/performance.md"
CHART = SOURCE / "docs/performance.svg"


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    compiler = subprocess.check_output([*COMPILER, "--version"], text=True).splitlines()[0]
    kernel = ".".join(platform.release().split(".")[:2])
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of"
        f" {model[1] if model else 'an unnamed processor'} ({platform.machine()}),"
        f" with Linux {kernel}, {' '.join(platform.libc_ver())} and {compiler}."
    )


def conditions(rounds: int) -> str:
    return f"{machine()}\nEach time is the median of {rounds} processes."


def replace_region(name: str, markdown: str, writer: str = "bench/run") -> None:
    begin, end = f"<!-- begin {name}: written by {writer} -->", f"<!-- end {name} -->"
    before, _, rest = PAGE.read_text().partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise BenchError(f"{PAGE} lacks the lines {begin} and {end}")
    PAGE.write_text(f"{before}{begin}\n\n{markdown}\n\n{end}{after}")


def write_native(results: list[Result], rounds: int) -> None:
    replace_region(
        "results", f"{conditions(rounds)}\n\n{table.native_markdown(results, CHART.name)}"
    )
    CHART.write_text(chart.draw(results))


def write_drop_in(results: list[Result], rounds: int) -> None:
    replace_region("drop-in", f"{conditions(rounds)}\n\n{table.drop_in_markdown(results)}")


def write_httpd(markdown: str) -> None:
    replace_region("httpd", f"{machine()}\n\n{markdown}", "bench/httpd")
