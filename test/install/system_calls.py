"""Checks that docs/reference.md lists every system call that tarn makes.

A trace shows what libc does on tarn's behalf, and the library's imports show the rare paths that a
trace misses.
"""

import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["top_builddir"])
LIBRARY = BUILD / "lib" / ".libs" / "libtarn.so"
WORKLOAD = BUILD / "test" / "install" / "workload"
STATUS_SKIPPED = 77

# The functions of libc whose system call has another name.
WRAPPERS = {
    "fstat": "newfstatat",
    "getrlimit": "prlimit64",
    "lstat": "newfstatat",
    "nanosleep": "clock_nanosleep",
    "open": "openat",
    "pread": "pread64",
    "pthread_mutex_lock": "futex",
    "pthread_sigmask": "rt_sigprocmask",
    "pwrite": "pwrite64",
    "stat": "newfstatat",
    "waitpid": "wait4",
}


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def listed_calls():
    manual = (SOURCES / "docs" / "reference.md").read_text(encoding="utf-8")
    section = manual.split("## System calls\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\|[^|]*\|([^|]*)\|$", section, re.MULTILINE)
    return set(re.findall(r"`([a-z0-9_]+)`", "".join(cells)))


def kernel_calls():
    compiler = shlex.split(os.environ["CC"])
    macros = output_of(*compiler, "-E", "-dM", "-", input="#include <sys/syscall.h>")
    return set(re.findall(r"#define __NR_(\w+)", macros))


def trace(settings, *arguments):
    """Returns the workload's status, and the calls made with tarn on the stack."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["strace", "-qq", "-ff", "-k", "-e", "signal=none", "-o", "trace"]
        result = subprocess.run(
            [*command, WORKLOAD, *arguments],
            cwd=folder,
            env={**os.environ, **settings},
            stderr=subprocess.DEVNULL,
            timeout=300,
        )
        text = "".join(file.read_text(errors="replace") for file in Path(folder).glob("trace.*"))
    records = re.findall(r"^(\w+)\(.*\n((?: > .*\n)*)", text, re.MULTILINE)
    return result.returncode, {call for call, stack in records if "/libtarn.so" in stack}


def can_trace():
    probe = ["strace", "-k", "true"]
    return shutil.which("strace") and subprocess.run(probe, capture_output=True).returncode == 0


class SystemCalls(unittest.TestCase):
    def check_listed(self, calls):
        self.assertIn("mmap", calls)
        self.assertEqual(calls - listed_calls(), set())

    def check_traced(self, expected_status, settings, *arguments):
        if not can_trace():
            self.skipTest("strace cannot trace stacks here")
        status, calls = trace(settings, *arguments)
        self.assertEqual(status, expected_status)
        self.check_listed(calls)

    def test_the_list_names_only_system_calls(self):
        self.assertEqual(listed_calls() - kernel_calls(), set())

    def test_imports(self):
        symbols = output_of("nm", "--dynamic", "--undefined-only", LIBRARY)
        imports = re.findall(r" U _*(\w+?)(?:_chk|_2)?(?:@|$)", symbols, re.MULTILINE)
        code = "".join(file.read_text(encoding="utf-8") for file in SOURCES.glob("lib/os/*.[ch]"))
        direct = re.findall(r"\bSYS_(\w+)", code)
        self.check_listed({WRAPPERS.get(name, name) for name in imports + direct} & kernel_calls())

    def test_default_settings(self):
        self.check_traced(0, {})

    def test_reports_at_exit(self):
        self.check_traced(0, {"TARN_LEAKS": "1", "TARN_PROFILE": "profile", "TARN_MAX_FREE": "?"})

    def test_a_fault_in_checked_mode(self):
        self.check_traced(-signal.SIGABRT, {"TARN_CHECK": "1"}, "slip")


if __name__ == "__main__":
    # The list has the names of x86-64 and glibc. Instrumented code makes calls of its own.
    is_instrumented = re.search("-fsanitize|--coverage", os.environ.get("CFLAGS", ""))
    is_listed = platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc"
    if is_instrumented or not is_listed or not LIBRARY.exists():
        sys.exit(STATUS_SKIPPED)
    unittest.main()
