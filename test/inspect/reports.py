"""Reads tarn's reports with the tools that users have: pprof, a JSON parser and addr2line."""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SUBJECT = Path(os.environ["top_builddir"]) / "test/inspect/subject"
MIB = 1 << 20
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MIB}


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_subject(self, *arguments, **settings):
        others = {name: value for name, value in os.environ.items() if not name.startswith("TARN_")}
        return subprocess.run(
            [SUBJECT, *arguments], env=others | settings, cwd=self.folder,
            capture_output=True, encoding="utf-8", check=True, timeout=100,
        )

    def live_bytes(self, name):
        return int(re.match(r"heap profile: \d+: (\d+) ", (self.folder / name).read_text())[1])


class Profiles(Case):
    def shares(self, command):
        """Each site's percentage, with its callees, in a pprof table."""
        table = subprocess.check_output([*command, SUBJECT, "heap"], cwd=self.folder, text=True)
        rows = (line.split() for line in table.splitlines() if "%" in line)
        return {row[5]: float(row[4].rstrip("%")) for row in rows if row[-1].endswith("_site")}

    def check_shares(self, command, cumulative_option):
        self.run_subject("sites", TARN_PROFILE="heap")
        self.assertAlmostEqual(self.live_bytes("heap") / MIB, 400, delta=90)
        live = self.shares(command)
        self.assertAlmostEqual(live["large_site"], 90, delta=6)

        self.run_subject("sites", TARN_PROFILE="heap", TARN_PROFILE_INTERVAL="64 KiB")
        live = self.shares(command)
        self.assertAlmostEqual(live["large_site"], 90, delta=2.5)
        self.assertAlmostEqual(live["small_site"], 10, delta=2.5)
        self.assertEqual(live.get("passing_site", 0), 0)
        cumulative = self.shares([*command, cumulative_option])
        self.assertAlmostEqual(cumulative["large_site"], 45, delta=3)
        self.assertAlmostEqual(cumulative["passing_site"], 50, delta=3)
        if b"libtarn.so" in (self.folder / "heap").read_bytes():
            self.assertNotRegex(
                subprocess.check_output([*command, SUBJECT, "heap"], cwd=self.folder, text=True),
                r"\btn_|_slow|libtarn",
            )

    @unittest.skipUnless(shutil.which("google-pprof"), "gperftools' pprof is not installed")
    def test_gperftools_pprof(self):
        self.check_shares(["google-pprof", "--text"], "--alloc_space")

    @unittest.skipUnless(shutil.which("go"), "Go, with its pprof, is not installed")
    def test_go_pprof(self):
        self.check_shares(["go", "tool", "pprof", "-top"], "-alloc_space")

    @unittest.skipUnless(shutil.which("go"), "Go, with its pprof, is not installed")
    def test_go_pprof_has_both_views_when_nothing_was_freed(self):
        self.run_subject("daemon", TARN_PROFILE="heap")
        for view in "-alloc_space", "-inuse_space":
            command = ["go", "tool", "pprof", "-top", view, SUBJECT, "heap"]
            table = subprocess.check_output(command, cwd=self.folder, text=True)
            self.assertIn("of 16MB total", table)

    def test_a_forked_child_writes_its_own(self):
        child = int(self.run_subject("daemon", TARN_PROFILE="heap").stdout)
        self.assertEqual(self.live_bytes("heap"), 16 * MIB)
        self.assertEqual(self.live_bytes(f"heap.{child}"), 48 * MIB)

    def test_a_switch_is_no_file_name(self):
        for word in ["0", "off", "False", "no"]:
            self.assertEqual(self.run_subject(TARN_PROFILE=word).stderr, "")
        for word in ["1", "ON", "true", "yes"]:
            self.assertIn("expected a file name", self.run_subject(TARN_PROFILE=word).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.run_subject(TARN_PROFILE="./1")
        self.assertEqual(self.live_bytes("1"), 0)

    def test_bad_settings_name_their_cause(self):
        for path, message in [
            ("no\n/heap", 'ignoring TARN_PROFILE="no\\x0a/heap": No such file or directory'),
            (".", 'ignoring TARN_PROFILE=".": Is a directory'),
            ("x" * 5000, f'ignoring TARN_PROFILE="{"x" * 5000}": File name too long'),
            ("/dev/full", 'cannot write the profile "/dev/full": No space left on device'),
        ]:
            self.assertEqual(self.run_subject(TARN_PROFILE=path).stderr, f"tarn: {message}\n")
        said = self.run_subject(TARN_PROFILE="heap", TARN_PROFILE_INTERVAL="often").stderr
        self.assertIn('ignoring TARN_PROFILE_INTERVAL="often"', said)
        self.assertEqual(self.live_bytes("heap"), 0)


class Leaks(Case):
    def test_memory_is_placed_inside_or_outside(self):
        report = self.run_subject("leak", TARN_LEAKS="on").stderr

        def mebibytes(place):
            number, unit = re.search(rf"([\d.]+) (\w+) {place}", report).groups()
            return float(number) * UNITS[unit] / MIB

        self.assertAlmostEqual(mebibytes("inside pools"), 20, delta=1)
        self.assertAlmostEqual(mebibytes("outside pools"), 44, delta=4)
        self.assertAlmostEqual(mebibytes("resident"), 64, delta=5)
        self.assertIn("tarn: 1 pool is still alive\n", report)
        self.assertRegex(report, r'120\.\d MiB .* "forgotten"')
        self.assertNotIn("tidied", report)

    def test_nothing_is_said_unless_asked(self):
        self.assertEqual(self.run_subject("leak").stderr, "")
        self.assertEqual(self.run_subject("leak", TARN_LEAKS="0", TARN_PROFILE="").stderr, "")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertIn("tarn: 0 pools are still alive\n", self.run_subject(TARN_LEAKS="1").stderr)


class Json(Case):
    def test_fields(self):
        done = self.run_subject("dump")
        dump = json.loads(done.stdout)
        root, first, leaf = dump["pools"]
        self.assertEqual(dump["version"], 1)
        self.assertEqual([pool["parent"] for pool in dump["pools"]], [None, root["id"], first["id"]])
        self.assertEqual(first, {
            "id": 2, "parent": 1, "tag": None, "uuid": done.stderr, "used_bytes": 1008,
            "held_bytes": first["subtree_held_bytes"] - leaf["held_bytes"],
            "subtree_held_bytes": root["subtree_held_bytes"] - root["held_bytes"],
            "cleanups": 0, "clears": 1, "limit_bytes": MIB, "refusals": 0,
        })
        self.assertEqual((leaf["uuid"], leaf["limit_bytes"]), (None, None))

    def test_checked_mode_adds_the_site_and_a_count(self):
        first = json.loads(self.run_subject("dump", TARN_CHECK="1").stdout)["pools"][1]
        self.assertEqual(first["allocations"], 1)
        file, offset = first["site"].rsplit("+", 1)
        function = subprocess.check_output(["addr2line", "-f", "-e", file, offset], text=True)
        self.assertIn(function.split()[0], ("dump", "main"))

    def test_any_tag_comes_back(self):
        draw = random.Random(1)
        tags = [bytes(draw.choices(range(1, 256), k=draw.randrange(9))) for _ in range(2000)]
        tags += [chr(point).encode() for point in [*range(1, 0x2100), 0xD7FF, 0xE000, 0x10FFFF]]
        tags += [b"\xf4\x90\x80\x80", b"\xe0\x9f\xbf", b"\xf0\x8f\xbf\xbf", b"\xed\xbf\xbf"]
        pools = json.loads(self.run_subject("dump", *tags).stdout)["pools"]
        expected = [
            re.sub("[\udc80-\udcff]", "\ufffd", tag.decode(errors="surrogateescape"))
            for tag in reversed(tags)
        ]
        self.assertEqual([pool["tag"] for pool in pools[1:-2]], expected)


if __name__ == "__main__":
    unittest.main(verbosity=2)
