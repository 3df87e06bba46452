"""What the tests of tarn-inspect share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["top_builddir"])
SOURCES = Path(__file__).resolve().parents[2]
TOOL = BUILD / "tools/tarn-inspect"
SUBJECT = BUILD / "test/tools/subject"
ARCHIVE = BUILD / "lib/.libs/libtarn.a"
FORMATS = ["text", "json", "folded", "prometheus"]
MAGIC = b"\x89tarn's anchor\x1a\0"
MIB = 1 << 20
PATIENCE_SECONDS = 100


def inspect(*arguments, tool=TOOL, **options):
    return subprocess.run(
        [tool, *map(str, arguments)], capture_output=True, encoding="utf-8",
        timeout=PATIENCE_SECONDS, **options,
    )


class Subject(subprocess.Popen):
    """A running subject.c."""

    def __init__(self, program, settings, **options):
        others = {name: value for name, value in os.environ.items() if not name.startswith("TARN_")}
        super().__init__(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8",
            env=others | settings, **options,
        )
        self.answer()

    def answer(self):
        lines = []
        while (line := self.stdout.readline()) != "done\n":
            if not line:
                raise ChildProcessError("the subject has ended")
            lines.append(line)
        return "".join(lines)

    def send(self, command):
        print(command, file=self.stdin, flush=True)

    def do(self, command):
        self.send(command)
        return self.answer()

    def dump(self, form):
        return self.do(f"dump {FORMATS.index(form)}")

    def end(self):
        with self:
            self.kill()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, program=SUBJECT, settings=None, **options):
        subject = Subject(program, settings or {}, cwd=self.folder, **options)
        self.addCleanup(subject.end)
        return subject

    def link_with_archive(self, source, *flags):
        """Builds a stripped program or plugin."""
        if not ARCHIVE.exists():
            self.skipTest("libtarn.a was not built")
        product = self.folder / Path(source).stem
        subprocess.run([
            *os.environ.get("CC", "cc").split(), "-s", "-O2", "-D_GNU_SOURCE",
            f"-I{SOURCES}/include", SOURCES / "test/tools" / source, ARCHIVE, *flags,
            *os.environ.get("UUID_LIBS", "-luuid").split(), "-lm", "-ldl", "-pthread",
            "-Wl,--gc-sections", "-o", product,
        ], check=True, capture_output=True)
        return product

    def output(self, *arguments):
        done = inspect(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def tree(self, target):
        return json.loads(self.output("--format", "json", target))

    def assert_fails(self, done, message, status=1):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, f"(?m)^tarn-inspect: .*{message}")

    def assert_same_tree(self, target, dumps):
        self.assertTrue(self.output(target).endswith(dumps["text"]))
        self.assertEqual(self.tree(target)["pools"], json.loads(dumps["json"])["pools"])
        self.assertEqual(self.output("--format", "folded", target), dumps["folded"])
        self.assertTrue(self.output("--format", "prometheus", target).endswith(dumps["prometheus"]))


def dumps_of(subject):
    return {form: subject.dump(form) for form in FORMATS}
