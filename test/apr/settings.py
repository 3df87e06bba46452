"""The TARN_* settings and Valgrind serve unmodified APR programs."""

import re
import signal
import unittest

import httpd
import loading
import preload
import subversion

MEMCHECK = "valgrind --quiet --error-exitcode=9 --fair-sched=yes".split()
CHECKED_REQUESTS = 1000
BURST_BYTES = 32 * httpd.MIB

needs_valgrind = unittest.skipUnless(
    preload.find_program("valgrind")
    and "-DHAVE_VALGRIND_MEMCHECK_H" in (preload.build_folder() / "Makefile").read_text(),
    "Valgrind is missing, or the library is built without its headers",
)


class SmallProgram(loading.WithClient):
    def setUp(self):
        super().setUp()
        self.program = self.client(*loading.LINK_APR)

    def test_checked_mode_names_the_fault_and_the_pool(self):
        self.assertEqual(loading.run(self.program, TARN_CHECK="1").stderr, "")
        for fault, name in ("overrun", "overrun"), ("stale", "after"):
            done = loading.run(self.program, fault, TARN_CHECK="1")
            self.assertEqual(done.returncode, -signal.SIGABRT)
            self.assertRegex(done.stderr, f'^tarn: .*{name}.*\n  in pool "client"')

    @needs_valgrind
    def test_valgrind_sees_into_pools(self):
        done = loading.run(*MEMCHECK, "--leak-check=full", self.program)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        for fault in "overrun", "stale":
            done = loading.run(*MEMCHECK, self.program, fault)
            self.assertRegex(done.stderr, r"Invalid write of size 1\n.*main \(client.c")

    def test_max_free_decides_what_a_clear_keeps(self):
        def kept_bytes(max_free):
            done = loading.run(self.program, "burst", TARN_MAX_FREE=max_free)
            return int(done.stdout.split()[-1])

        self.assertLess(kept_bytes("0"), BURST_BYTES / 8)
        self.assertGreater(kept_bytes("1G"), BURST_BYTES / 2)

    def test_the_leak_report_shows_what_was_never_destroyed(self):
        self.assertIn("0 pools are still alive", loading.run(self.program, TARN_LEAKS="1").stderr)
        report = loading.run(self.program, "leak", TARN_LEAKS="1").stderr
        self.assertRegex(report, r"(?s)[1-9] pools are still alive.*apr_global_pool.*client")


class Reports(loading.WithClient):
    STATUS = 7

    def setUp(self):
        super().setUp()
        self.profiles = self.folder / "profiles"
        self.profiles.mkdir()
        self.settings = {"TARN_LEAKS": "1", "TARN_PROFILE": f"{self.profiles}/heap"}

    def exit_by(self, *way):
        program = self.folder / "exits"
        if not program.exists():
            self.build("exits.c", "exits", "-pthread", *loading.LINK_APR)
        done = loading.run(program, *way, **self.settings)
        self.assertEqual(done.returncode, self.STATUS)
        return done.stderr

    def written(self):
        return {path.name: path.read_text() for path in self.profiles.iterdir()}

    def test_a_program_that_never_uses_tarn_is_silent(self):
        mistakes = {"TARN_LEAKS": "maybe", "TARN_PROFILE": "/absent/heap"}
        for settings in self.settings, mistakes, self.settings | {"TARN_PROFILE_INTERVAL": "often"}:
            done = loading.run("sh", "-c", "env true; (exit 3)", **settings)
            self.assertEqual((done.returncode, done.stderr, self.written()), (3, "", {}))
        said = loading.run(self.client(*loading.LINK_APR), **mistakes).stderr
        self.assertRegex(said, "ignoring TARN_LEAKS.*\n.*ignoring TARN_PROFILE")

    def test_a_native_program_reports_under_the_preload(self):
        top = loading.HERE.parent.parent
        flags = [f"-I{top}/include", f"-I{preload.build_folder()}/include", *loading.LINK_DROP_IN]
        program = self.build(top / "examples/first.c", "first", *flags, "-ltarn")
        self.assertIn("0 pools are still alive", loading.run(program, **self.settings).stderr)
        self.assertRegex(self.written()["heap"], "^heap profile: ")

    def test_a_subprocess_leaves_the_profile_to_its_parent(self):
        self.exit_by("run", self.client(*loading.LINK_APR))
        profiles = self.written()
        self.assertIn(f"{self.folder}/exits", profiles.pop("heap"))
        ((name, profile),) = profiles.items()
        self.assertRegex(name, r"^heap\.\d+$")
        self.assertIn(f"{self.folder}/client", profile)

    def test_the_profiles_of_earlier_runs_are_kept(self):
        for name in "one", "two", "three":
            loading.run(self.build("client.c", name, *loading.LINK_APR), **self.settings)
        for file, name in ("heap.old", "one"), ("heap.old.1", "two"), ("heap", "three"):
            self.assertIn(f"{self.folder}/{name}", self.written()[file])

    def test_exit_reports_without_malloc_or_streams(self):
        self.assertIn("502 pools are still alive", self.exit_by("locked"))
        self.assertIn("MAPPED_LIBRARIES", self.written()["heap"])

    def test_exit_may_interrupt_a_pool_call(self):
        for _ in range(20):
            self.assertRegex(self.exit_by("busy"), "still alive|a signal interrupted tarn")

    def test_exit_keeps_its_status_when_nobody_reads(self):
        for pipe in "broken", "full":
            self.exit_by(pipe)

    def test_exit_writes_nothing_on_a_signal_stack(self):
        self.assertEqual(self.exit_by("stack"), "")

    def test_the_child_of_vfork_writes_nothing(self):
        self.assertEqual(self.exit_by("vfork").count("still alive"), 1)
        self.assertEqual(list(self.written()), ["heap"])


class Httpd(httpd.Httpd):
    def serve_and_restart(self, server, mpm):
        self.serve_everything(server, mpm != "prefork", CHECKED_REQUESTS)
        server.restart_gracefully()
        httpd.exchange_all(server, is_secure=True)

    def test_checked_mode_finds_nothing(self):
        for mpm in "event", "worker", "prefork":
            with self.subTest(mpm), httpd.full_server(mpm, TARN_CHECK="1") as server:
                self.serve_and_restart(server, mpm)
                self.stop(server)

    def test_with_nothing_cached(self):
        with httpd.full_server("event", TARN_MAX_FREE="0") as server:
            self.serve_and_restart(server, "event")
            self.stop(server)

    @needs_valgrind
    def test_valgrind_finds_nothing(self):
        with httpd.full_server("event", MEMCHECK) as server:
            for is_secure in False, True:
                httpd.exchange_all(server, is_secure)
                httpd.vanish(server, is_secure)
            self.stop(server, signal.SIGWINCH)

    def test_each_process_reports_at_exit(self):
        """The restart unloads every module, with the tags and creation sites in them."""
        folder = preload.scratch_folder(self)
        folder.chmod(0o777)
        settings = {"TARN_PROFILE": f"{folder}/profile", "TARN_PROFILE_INTERVAL": "1K"}
        with httpd.full_server("event", TARN_LEAKS="1", **settings) as server:
            self.serve_and_restart(server, "event")
            children = server.children()
            self.assertEqual(server.stop(signal.SIGWINCH), 0)
            log = server.log()
        self.assertNotRegex(log, "exit signal|tarn: cannot")
        self.assertTrue(children)
        for pid in children:
            self.assertRegex(log, f"tarn: process {pid} at exit")
            self.assertRegex((folder / f"profile.{pid}").read_text(), r"^heap profile: +[1-9]")
        self.assertRegex(log, r"\bpconf\b")


class Subversion(unittest.TestCase):
    def setUp(self):
        self.session = subversion.Session(self, subversion.DROP_IN)
        self.session.import_project()

    def test_the_profile_has_the_stacks_of_its_libraries(self):
        self.session.environment |= {"TARN_PROFILE": "profile", "TARN_PROFILE_INTERVAL": "4K"}
        self.session.run("svn", "checkout", self.session.url, "copy")
        profile = (self.session.folder / "profile").read_text()
        frames = [int(frame, 16) for frame in re.findall(r" 0x([0-9a-f]+)", profile)]
        code = re.search(r"^(\w+)-(\w+) r-xp .*libsvn_wc", profile, re.MULTILINE)
        self.assertTrue(any(int(code[1], 16) <= frame < int(code[2], 16) for frame in frames))

    @needs_valgrind
    def test_valgrind_finds_nothing(self):
        done = self.session.run(*MEMCHECK, "svn", "checkout", self.session.url, "copy")
        self.assertEqual(done.stderr, b"")


if __name__ == "__main__":
    unittest.main()
