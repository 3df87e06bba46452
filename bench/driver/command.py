"""The command line."""

import argparse
import sys
import tempfile
from pathlib import Path

from . import BenchError, page, table
from .contenders import drop_in_lineup, native_lineup
from .race import Result, race, rank_again
from .rows import ROWS, Build, Row
from .runner import Runner

DEFAULT_ROUNDS = 5


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Time tarn beside its peers in one run.")
    add = parser.add_argument
    add("build_tree", type=folder, help="where make was run")
    add("rows", nargs="*", help="of " + ", ".join(row.name for row in ROWS) + "; default: all")
    add("--peers", type=folder, metavar="PREFIX", help="newer libapr and gperftools, in PREFIX/lib")
    add("--drop-in", action="store_true", help="APR's calls under libtarn-apr.so, against APR")
    add("--write-docs", action="store_true", help="put the results in docs/performance.md")
    add("--heats", action="store_true", help="first rank every peer again, in finalists.json")
    add("--seed", type=int, default=0, help="draws other sizes")
    add("--rounds", type=int, default=DEFAULT_ROUNDS, help="processes for each figure")
    options = parser.parse_intermixed_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.write_docs and options.rows:
        parser.error("--write-docs needs every row, so name none")
    if options.drop_in and (options.heats or options.peers):
        parser.error("--drop-in has one peer, so it takes neither --heats nor --peers")
    return options


def chosen_rows(names: list[str], is_drop_in: bool) -> list[Row]:
    known = {row.name: row for row in ROWS if row.build is Build.DEFAULT or not is_drop_in}
    for name in names:
        if name not in known:
            raise BenchError(f"no row is named {name}; there are {', '.join(known)}")
    return [known[name] for name in names or known]


def run_rows(runner: Runner, rows: list[Row], options: argparse.Namespace) -> list[Result]:
    results = []
    for row in rows:
        if options.drop_in:
            lineup = drop_in_lineup(options.build_tree)
        elif native := native_lineup(options.build_tree, row, options.peers):
            lineup = native
        else:
            continue
        if options.heats:
            rank_again(runner, row, lineup)
        if result := race(runner, row, lineup, options.rounds):
            print(table.terminal_line(result), flush=True)
            results.append(result)
        else:
            print(f"skipping {row.name}, which this interface cannot do", file=sys.stderr)
    return results


def main() -> None:
    options = parse_arguments()
    try:
        rows = chosen_rows(options.rows, options.drop_in)
        print(table.TERMINAL_HEADING, flush=True)
        with tempfile.TemporaryDirectory(prefix="tarn-bench-") as work:
            results = run_rows(Runner(Path(work), options.seed), rows, options)
        print(*table.summary(results), sep="\n")
        if options.write_docs:
            (page.write_drop_in if options.drop_in else page.write_native)(results, options.rounds)
    except BenchError as error:
        sys.exit(f"bench: {error}")
