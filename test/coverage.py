#!/usr/bin/env python3
"""Runs every test on a build for gcov, and prints how many of lib/'s lines they reach.

The figure is a floor: a process that is killed, or ends by _exit, leaves no counts.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
LIBRARY = SOURCES / "lib"
GOAL_PERCENT = 95

# gcov derives some counts from others, so an update that threads lose could invent a visit.
CFLAGS = "-O0 -g --coverage -fprofile-update=atomic"

# Tests pin the exported symbols.
LDFLAGS = "-Wl,--exclude-libs,libgcov.a"

# For each file, whether each of its lines with code was reached.
Coverage = dict[Path, dict[int, bool]]


def reset_counts(build: Path) -> None:
    """Under root, some tests run as another user, who must be able to reach and write these."""
    for notes in build.rglob("*.gcno"):
        counts = notes.with_suffix(".gcda")
        counts.write_bytes(b"")
        counts.chmod(0o666)


def run_tests(build: Path) -> bool:
    build.mkdir(parents=True, exist_ok=True)
    configure = [str(SOURCES / "configure"), "--quiet", "--disable-static", "CC=gcc"]
    subprocess.run([*configure, f"CFLAGS={CFLAGS}", f"LDFLAGS={LDFLAGS}"], cwd=build, check=True)
    hook = f"CPPFLAGS=-include {SOURCES}/test/support/coverage.h"
    make = ["make", "--silent", "LIBTOOLFLAGS=--silent", hook, "check"]
    if subprocess.run([*make, "TESTS="], cwd=build, check=False).returncode != 0:
        sys.exit("The build for gcov failed.")
    reset_counts(build)
    return subprocess.run(make, cwd=build, check=False).returncode == 0


def read_coverage(build: Path) -> Coverage:
    """Reads every object's notes, so that a file which no test links counts as not reached."""
    coverage: Coverage = defaultdict(dict)
    for notes in (build / "lib").rglob("*.gcno"):
        gcov = ["gcov", "--json-format", "--stdout", str(notes)]
        report = json.loads(subprocess.run(gcov, capture_output=True, check=True).stdout)
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            if LIBRARY in path.parents:
                for line in file["lines"]:
                    number = line["line_number"]
                    coverage[path][number] = coverage[path].get(number, False) or line["count"] > 0
    return coverage


def print_missed_lines(coverage: Coverage) -> None:
    for path, lines in sorted(coverage.items()):
        for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if not lines.get(number, True):
                print(f"{path.relative_to(SOURCES)}:{number}: {text.strip()}")


def print_figure(coverage: Coverage, folder: Path) -> float:
    lines = [hit for path in coverage if folder in path.parents for hit in coverage[path].values()]
    percent = 100 * sum(lines) / len(lines)
    print(f"{str(folder.relative_to(SOURCES)):<14}{percent:6.1f}%  {sum(lines)} of {len(lines)}")
    return percent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=SOURCES / ".build/coverage", metavar="FOLDER")
    parser.add_argument("--missed", action="store_true", help="list the lines that no test reached")
    parser.add_argument("--no-run", action="store_true", help="report on the last run")
    options = parser.parse_args()

    have_passed = options.no_run or run_tests(options.build)
    coverage = read_coverage(options.build)
    if not coverage:
        sys.exit(f"{options.build} holds no build of this tree for gcov")
    if options.missed:
        print_missed_lines(coverage)
    for tier in sorted({path.parent for path in coverage}):
        print_figure(coverage, tier)
    percent = print_figure(coverage, LIBRARY)
    if not have_passed:
        sys.exit("Some tests failed.")
    if percent < GOAL_PERCENT:
        sys.exit(f"That is under {GOAL_PERCENT}%.")


if __name__ == "__main__":
    main()
