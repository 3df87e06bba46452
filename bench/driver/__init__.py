"""Builds the workloads for each library, runs them, and reports."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
SOURCE = BENCH.parent


class BenchError(Exception):
    """A fault that the user can act on, given its message."""
