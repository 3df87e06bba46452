"""Usage: structure.py OBJECT_FOLDER SOURCE...

Checks that includes and calls lead only down the tiers, and that no source files call each other in
a circle. Data is exempt, since a tier reaches those above it through their tables of hooks.
The object of lib/x/y.c is OBJECT_FOLDER/lib/x/y.c.o. Run it at the top of the tree.
"""

import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

# From the top down. The folders of one tier do not use each other.
TIERS = [
    ["tools"],
    ["lib/apr"],
    ["lib/inspect"],
    ["lib/check", "lib/profile"],
    ["lib/text", "lib/object", "lib/attach"],
    ["lib/pool"],
    ["lib/allocator"],
    ["lib/thread"],
    ["lib/heap"],
    ["lib/os"],
]
DEPTHS = {folder: depth for depth, folders in enumerate(TIERS) for folder in folders}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)

# The letters of nm.
UNDEFINED_KINDS = "Uvw"
FUNCTION_KINDS = "TW"

# For each file, the files that it calls, each with one of the functions called.
Calls = dict[Path, dict[Path, str]]


def folder_of(file: Path) -> str | None:
    return next((folder for folder in DEPTHS if file.is_relative_to(folder)), None)


def may_use(user: Path, used: Path) -> bool:
    upper, lower = folder_of(user), folder_of(used)
    return upper is None or lower is None or upper == lower or DEPTHS[upper] < DEPTHS[lower]


def include_faults(sources: list[Path]) -> Iterator[str]:
    for source in sources:
        if folder_of(source) is None:
            yield f"{source} is in no tier"
        for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
            places = (Path(os.path.normpath(base / name)) for base in (source.parent, Path("lib")))
            header = next((place for place in places if place.exists()), None)
            if header and not may_use(source, header):
                yield f"{source} includes {header}, which is not below it"


def symbols(object_file: Path) -> dict[str, str]:
    """Maps each external name to nm's letter for its kind."""
    command = ["nm", "--extern-only", "--portability", str(object_file)]
    lines = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    return {name: kind for name, kind, *_ in map(str.split, lines.splitlines())}


def shortest_circle(calls: Calls, start: Path) -> list[Path]:
    """Returns the files on the way from `start` back to it, or none."""
    routes = deque([[start]])
    seen = set()
    while routes:
        route = routes.popleft()
        for callee in calls[route[-1]]:
            if callee == start:
                return route
            if callee not in seen:
                seen.add(callee)
                routes.append([*route, callee])
    return []


def circle_faults(calls: Calls) -> Iterator[str]:
    reported: set[Path] = set()
    for start in calls:
        circle = [] if start in reported else shortest_circle(calls, start)
        if circle:
            reported.update(circle)
            steps = zip(circle, [*circle[1:], start])
            yield f"a circle: {start}" + "".join(f" -> {b} ({calls[a][b]})" for a, b in steps)


def call_faults(objects: Path, sources: list[Path]) -> Iterator[str]:
    tables = {file: symbols(objects / f"{file}.o") for file in sources if file.suffix == ".c"}
    homes = {
        name: file
        for file, table in tables.items()
        for name, kind in table.items()
        # The drop-in also replaces libc's _exit, which every tier may call.
        if kind in FUNCTION_KINDS and name != "_exit"
    }
    calls: Calls = {file: {} for file in tables}
    for file, table in tables.items():
        for name, kind in table.items():
            if kind not in UNDEFINED_KINDS or name not in homes:
                continue
            home = homes[name]
            if not may_use(file, home):
                yield f"{file} calls {name} of {home}, which is not below it"
            calls[file].setdefault(home, name)
    yield from circle_faults(calls)


def main() -> int:
    objects, *sources = map(Path, sys.argv[1:])
    faults = [*include_faults(sources), *call_faults(objects, sources)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
