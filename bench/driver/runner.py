"""Gets one figure from one process."""

import lzma
import os
import resource
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from .contenders import Contender, Program
from .rows import Row

EXIT_UNSUPPORTED = 77
TIME_LIMIT_SECONDS = 20
# Stops a peer that hoards before it takes the machine down.
MEMORY_LIMIT_BYTES = 8 << 30


class NoFigure(Exception):
    """The contender crashed, or ran out of time or memory."""


class Unsupported(NoFigure):
    """The contender has no way to do the workload."""


@cache
def trace_text(path: Path) -> str:
    return lzma.decompress(path.read_bytes()).decode()


def limit_memory() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > MEMORY_LIMIT_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, hard))


class Runner:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed
        self.binaries: dict[Program, Path] = {}
        limit_memory()

    def prepare(self, contenders: Iterable[Contender]) -> None:
        """Compile whichever programs are new."""
        programs = list({contender.program for contender in contenders} - self.binaries.keys())
        for program in programs:
            self.binaries[program] = self.folder / f"{program.backend}-{len(self.binaries)}"
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(Program.compile, programs, [self.binaries[each] for each in programs]))

    def measure(self, contender: Contender, row: Row) -> float:
        binary = str(self.binaries[contender.program])
        preload = (binary, *contender.preload) if contender.host else contender.preload
        workload = "replay" if row.trace else row.base
        try:
            done = subprocess.run(
                [contender.host or binary, workload, str(self.seed), str(contender.block_bytes)],
                env=os.environ | {"LD_PRELOAD": ":".join(preload)},
                input=trace_text(row.trace) if row.trace else "",
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise NoFigure(f"no result in {TIME_LIMIT_SECONDS} s") from error
        if done.returncode == EXIT_UNSUPPORTED:
            raise Unsupported("unsupported")
        # The loader only warns when it cannot preload, and the figure is then another library's.
        if done.returncode != 0 or "LD_PRELOAD" in done.stderr:
            raise NoFigure(done.stderr.strip() or f"exit status {done.returncode}")
        return float(done.stdout)
