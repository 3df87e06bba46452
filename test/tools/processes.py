"""tarn-inspect on running processes."""

import collections
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from common import BUILD, FORMATS, MIB, PATIENCE_SECONDS, SOURCES, TOOL, Case, dumps_of, inspect

NOBODY = 65534
LASTING_POOLS = 2 * 64 * 10


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.002)


def status_of(pid, field):
    return re.search(rf"(?m)^{field}:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]


class Trees(Case):
    def test_it_shows_what_the_library_does(self):
        subject = self.start()
        subject.do("leak")
        subject.do("crowd 1000")
        self.assert_same_tree(subject.pid, dumps_of(subject))

    def test_a_stripped_static_program(self):
        subject = self.start(self.link_with_archive("subject.c", "-static", "-DIS_STATIC"))
        self.assert_same_tree(subject.pid, dumps_of(subject))

    def test_resident_memory_is_placed(self):
        subject = self.start()
        subject.do("leak")
        resident = self.tree(subject.pid)["resident"]
        self.assertAlmostEqual(resident["pools_bytes"] / MIB, 22, delta=2.5)
        self.assertAlmostEqual(resident["outside_bytes"] / MIB, 43, delta=4)
        self.assertLess(resident["free_bytes"], 4 * MIB)
        kernel_bytes = int(status_of(subject.pid, "VmRSS")) * 1024
        self.assertAlmostEqual(resident["total_bytes"], kernel_bytes, delta=2 * MIB)
        self.assertRegex(self.output(subject.pid), r"\n +2\d\.\d MiB inside pools\n")
        self.assertIn("inside pools", inspect("--format", "folded", subject.pid).stderr)

    def test_the_process_is_never_woken(self):
        subject = self.start()
        wait_until(lambda: status_of(subject.pid, "State") == "S")
        switches = status_of(subject.pid, "voluntary_ctxt_switches")
        self.output("--growth", 0.01, subject.pid)
        self.assertEqual(status_of(subject.pid, "voluntary_ctxt_switches"), switches)

    def test_tags_stay_text(self):
        subject = self.start()
        for form in FORMATS:
            self.assertNotRegex(self.output("--format", form, subject.pid), "[\0-\t\v-\x1f]")

    def test_checked_mode_gives_sites(self):
        subject = self.start(settings={"TARN_CHECK": "1"})
        ours, theirs = self.tree(subject.pid)["pools"], json.loads(subject.dump("json"))["pools"]
        self.assertEqual(*([Path(pool["site"]).name for pool in pools] for pools in (ours, theirs)))

    def test_the_first_thread_may_have_exited(self):
        subject = self.start()
        subject.do("leave")
        wait_until(lambda: status_of(subject.pid, "State") == "Z")
        self.assertIn('"sessions"', self.output(subject.pid))

    def test_several_copies_are_shown_together(self):
        subject = self.start()
        plugin = self.link_with_archive("plugin.c", "-shared", "-fPIC", "-Wl,--exclude-libs,ALL")
        subject.do(f"load {plugin}")
        done = inspect("--format", "json", subject.pid)
        self.assertIn("has 2 copies of tarn", done.stderr)
        roots = [pool["tag"] for pool in json.loads(done.stdout)["pools"] if not pool["parent"]]
        self.assertCountEqual(roots, ["server", "plugin"])

    def test_lasting_pools_are_listed_once_under_churn(self):
        subject = self.start()
        subject.do("churn")
        expected = {f"lasting {number}": 1 for number in range(LASTING_POOLS)}
        for _ in range(int(os.environ.get("CHURN_LOOKS", 100))):
            done = inspect("--format", "json", subject.pid)
            tree = json.loads(done.stdout)
            tags = (pool["tag"] or "" for pool in tree["pools"])
            self.assertEqual(collections.Counter(tag for tag in tags if tag in expected), expected)
            self.assertEqual("skipped" in tree, "skipped" in done.stderr)
            self.assertNotIn("cut_lists", tree)

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_promtool_accepts_the_metrics(self):
        subject = self.start()
        subject.do("churn")
        for text in [
            subject.dump("prometheus"),
            self.output("--format", "prometheus", subject.pid),
            self.output("--format", "prometheus", "--growth", 0.01, subject.pid),
        ]:
            done = subprocess.run(
                ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
            )
            self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
            series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if line[0] != "#"]
            self.assertEqual(len(series), len(set(series)))
            self.assertLess(len(series), 450)

    def test_a_child_of_httpd(self):
        sys.path.append(str(SOURCES / "test/apr"))
        import apache
        import preload

        if os.geteuid() != 0 or not (BUILD / "lib/libtarn-apr.la").exists():
            self.skipTest("it needs root, and the drop-in")
        try:
            drop_in = preload.built_drop_in("apache2", "h2load")
        except SystemExit:
            self.skipTest("the drop-in cannot run httpd here")
        with apache.one_event_process(preload.environment(drop_in)) as httpd:
            httpd.load_page(200)
            stacks = self.output("--format", "folded", httpd.children()[0])
        self.assertRegex(stacks, r"(?m)^apr_global_pool;process;pconf;pchild \d+$")


class Growth(Case):
    def watch(self, subject, command, *options):
        """Gives the command while the tool sleeps between its looks, which it is made to do long
        enough by stopping it."""
        with subprocess.Popen(
            [TOOL, "--growth", "0.5", *options, str(subject.pid)],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8",
        ) as tool:
            wait_until(lambda: "nanosleep" in Path(f"/proc/{tool.pid}/wchan").read_text())
            tool.send_signal(signal.SIGSTOP)
            try:
                command()
            finally:
                tool.send_signal(signal.SIGCONT)
            stdout, stderr = tool.communicate(timeout=PATIENCE_SECONDS)
        return subprocess.CompletedProcess(tool.args, tool.returncode, stdout, stderr)

    def leak(self, form):
        subject = self.start()
        return self.watch(subject, lambda: subject.do("leak"), "--format", form).stdout

    def test_only_changes_are_listed_the_fastest_first(self):
        growth = json.loads(self.leak("json"))
        paths = [(change["path"], round(change["held_bytes"] / MIB)) for change in growth["paths"]]
        self.assertEqual(
            [(re.sub("#..", "", path), mebibytes) for path, mebibytes in paths],
            [("server;(untagged)", 100), ("server;sessions", 20), ("server;(untagged)", 2),
             ("server;shrinking", -1)],
        )
        self.assertNotEqual(paths[0][0], paths[2][0])
        self.assertAlmostEqual(growth["resident"]["outside_bytes"] / MIB, 40, delta=3)

    def test_as_text(self):
        text = self.leak("text")
        self.assertRegex(text, r"\+(39|4\d)\.\d MiB outside pools")
        self.assertRegex(text, r"\+20\.0 MiB +\+20\.0 MiB +0 +20\.0 MiB  server;sessions\n")
        self.assertRegex(text, r"-1\.0 MiB .* server;shrinking\n$")

    def test_folded_stacks_have_only_what_grew(self):
        self.assertRegex(self.leak("folded"), r"^(server;\S+ \d+\n){3}$")

    def test_nothing_changed(self):
        self.assertIn("no pool changed", self.output("--growth", 0.01, self.start().pid))

    def test_the_process_ends_meanwhile(self):
        subject = self.start()
        self.assert_fails(self.watch(subject, subject.end), "ended")


class Refusals(Case):
    def test_no_such_process(self):
        for number in [1 << 30, 10**30, 0]:
            self.assert_fails(inspect(number), f"there is no process {number}")

    def test_a_process_that_has_ended(self):
        subject = self.start()
        subject.stdin.close()
        wait_until(lambda: status_of(subject.pid, "State") == "Z")
        self.assert_fails(inspect(subject.pid), "has ended")

    def test_no_tarn(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as cat:
            self.assert_fails(inspect(cat.pid), "(found no tarn|no permission)")

    def test_no_permission(self):
        subject = self.start()
        subject.do("hide")
        self.folder.chmod(0o755)
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        done = inspect(subject.pid, tool=shutil.copy(TOOL, self.folder), **user)
        self.assert_fails(done, "no permission.*root.*CAP_SYS_PTRACE.*ptrace_scope")

    def test_bad_command_lines(self):
        pid = self.start().pid
        bad_seconds = ["", "0", "-1", "nan", "1e99", "2s"]
        for arguments, message in [
            ([], "name one process"),
            ([pid, pid], "name one process"),
            (["--format", "\033x", pid], r'"\\x1bx" is not a format'),
            (["--colour", pid], '"--colour" is not an option'),
            ([pid, "--growth"], "needs a value"),
            (["--growth", 1, TOOL], "needs a running process"),
            *((["--growth", bad, pid], "not a number") for bad in bad_seconds),
        ]:
            self.assert_fails(inspect(*arguments), message, status=2)

    def test_a_full_disk(self):
        command = [TOOL, str(self.start().pid)]
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"No space left", done.stderr)

    @unittest.skipUnless(shutil.which("groff"), "groff is not installed")
    def test_the_man_page_has_every_option(self):
        page = subprocess.run(
            ["groff", "-man", "-ww", "-Tascii", "-P-cbou", SOURCES / "tools/tarn-inspect.1"],
            capture_output=True, text=True, check=True,
        )
        self.assertEqual(page.stderr, "")
        for option in re.findall(r"--\w+", self.output("--help")):
            self.assertIn(option, page.stdout)


if __name__ == "__main__":
    unittest.main(verbosity=2)
