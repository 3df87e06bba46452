"""tarn-inspect on core files, whole and damaged."""

import json
import os
import random
import resource
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from common import FORMATS, MAGIC, SUBJECT, TOOL, Case, dumps_of, inspect


def allow_cores():
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


class Cores(Case):
    def kernel_core(self, program=SUBJECT):
        pattern = Path("/proc/sys/kernel/core_pattern").read_text()
        if "/" in pattern or pattern[0] == "|" or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
            self.skipTest("this system puts no core file in the working folder")
        before = set(self.folder.iterdir())
        subject = self.start(program, preexec_fn=allow_cores)
        subject.do("crowd 100")
        dumps = dumps_of(subject)
        subject.send("abort")
        subject.wait()
        (core,) = set(self.folder.iterdir()) - before
        return core, dumps

    def gdb_core(self, subject):
        if not shutil.which("gcore"):
            self.skipTest("gcore is not installed")
        command = ["gcore", str(subject.pid)]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return self.folder / f"core.{subject.pid}"

    def any_core(self):
        try:
            return self.kernel_core()[0]
        except unittest.SkipTest:
            subject = self.start()
            subject.do("crowd 100")
            return self.gdb_core(subject)

    def test_from_the_kernel(self):
        core, dumps = self.kernel_core()
        self.assert_same_tree(core, dumps)
        self.assertRegex(self.output(core), r"^the process had 108 pools(?s:.*) MiB refused 1")
        self.assertEqual(inspect(core).stderr, "")

    def test_of_a_stripped_static_program(self):
        program = self.link_with_archive("subject.c", "-static", "-DIS_STATIC")
        self.assert_same_tree(*self.kernel_core(program))

    def test_from_gcore(self):
        subject = self.start()
        self.assert_same_tree(self.gdb_core(subject), dumps_of(subject))

    def test_threads_caught_in_the_middle(self):
        subject = self.start()
        subject.do("churn")
        for _ in range(3):
            tree = self.tree(self.gdb_core(subject))
            self.assertNotIn("cut_lists", tree)
            self.assertEqual(sum("lasting" in (pool["tag"] or "") for pool in tree["pools"]), 1280)

    def test_other_files(self):
        (self.folder / "empty").touch()
        os.mkfifo(self.folder / "pipe")
        for path, message in [
            (self.folder / "absent\033", r'absent\\x1b" is not a process id, and cannot be opened'),
            (self.folder / "empty", "is empty"),
            (self.folder / "pipe", "not a regular file"),
            (self.folder, "not a regular file"),
            (__file__, "is not a core file"),
            (TOOL, "is a program"),
        ]:
            self.assert_fails(inspect(path), message)

    def test_another_tarn(self):
        core = self.any_core()
        contents = core.read_bytes()
        anchor = contents.index(MAGIC)
        with open(core, "r+b", buffering=0) as file:
            for offset, patch, message in [
                (4, bytes([3 - contents[4]]), "another word size"),
                (anchor + 16, b"\1", "found no tarn"),
                (anchor + 24, struct.pack("I", 999), "layout version 999"),
                (anchor + 28, struct.pack("I", 16), "128-bit words"),
                (anchor + 32, bytes(8), "another layout"),
            ]:
                os.pwrite(file.fileno(), patch, offset)
                self.assert_fails(inspect(core), message)
                os.pwrite(file.fileno(), contents[offset:offset + len(patch)], offset)

    def test_a_cut_is_told_and_what_remains_is_shown(self):
        core = self.any_core()
        size = core.stat().st_size
        whole = self.tree(core)["pools"]
        statuses = set()
        for length in [size - 1, *range(size - 4096, 0, -size // 40), 100, 40, 3]:
            os.truncate(core, length)
            done = inspect("--format", "json", core)
            statuses.add(done.returncode)
            if done.returncode == 0:
                is_whole = json.loads(done.stdout)["pools"] == whole
                self.assertTrue(is_whole or "pools may be missing" in done.stderr)
            else:
                self.assert_fails(done, "(cut short|not a core)")
        self.assertEqual(statuses, {0, 1})

    def test_damage_never_crashes_it(self):
        """Words near the file's tables, the anchor and the pools' headers are overwritten."""
        core = self.any_core()
        contents = core.read_bytes()
        places = [0, 256, 512, contents.index(MAGIC)]
        place = -1
        while (place := contents.find(b"connection\0", place + 1)) >= 0:
            places.append(max(place - 160, 0) // 8 * 8)
        draw = random.Random(1)

        def some_word():
            return draw.choice(places) + 8 * draw.randrange(24)

        warned = 0
        with open(core, "r+b", buffering=0) as file:
            for turn in range(200):
                offsets = [some_word() for _ in range(6)]
                for offset in offsets:
                    other = draw.choice(places) + offset % 256
                    word = draw.choice([draw.randbytes(8), bytes(8), contents[other:other + 8]])
                    os.pwrite(file.fileno(), word, offset)
                done = inspect("--format", FORMATS[turn % 4], core)
                self.assertIn(done.returncode, (0, 1), done.stderr)
                self.assertNotRegex(done.stdout + done.stderr, "[\0-\t\v-\x1f]")
                warned += "pools may be missing" in done.stderr
                for offset in offsets:
                    os.pwrite(file.fileno(), contents[offset:offset + 8], offset)
        self.assertGreater(warned, 0)


if __name__ == "__main__":
    unittest.main(verbosity=2)
