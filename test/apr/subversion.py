"""Unmodified Subversion gives the same results on the drop-in as on stock APR."""

import hashlib
import random
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import preload

DROP_IN = preload.built_drop_in("svn", "svnadmin", "svnserve")
UUID = "00000000-0000-4000-8000-000000000001"
DATE = re.compile(rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\dZ]*( [+-]\d{4} \(.*?\))?")
CLIENTS = 4


def tree_digest(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".svn" not in path.parts]
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


class Session:
    """Runs commands in a new folder, and keeps what they print."""

    def __init__(self, test, drop_in, **settings):
        self.folder = preload.scratch_folder(test)
        self.drop_in = drop_in
        self.url = (self.folder / "repository").as_uri()
        self.environment = preload.environment(drop_in, HOME=str(self.folder), **settings)
        self.results = []

    def run(self, *command, stdin=b""):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            timeout=preload.PATIENCE_SECONDS,
        )
        assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stderr.decode()}"
        return done

    def record(self, *command, stdin=b""):
        """APR seeds its hash tables anew in each process, so the order of lines varies."""
        done = self.run(*command, stdin=stdin)
        text = (done.stdout + done.stderr).replace(bytes(self.folder), b"FOLDER")
        self.results.append((command[:2], sorted(DATE.sub(b"DATE", text).splitlines())))
        return done.stdout

    def svn(self, *arguments):
        return self.record("svn", *arguments, "--non-interactive", "--username=tester")

    def edit(self, name, line_number, text):
        path = self.folder / name
        lines = path.read_text().splitlines(keepends=True)
        lines[line_number] = text + "\n"
        path.write_text("".join(lines))

    def import_project(self):
        generator = random.Random(1)
        for number in range(60):
            path = self.folder / f"project/trunk/part{number % 5}/file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"{generator.random()}\n" for _ in range(20 + 10 * number)))
        (self.folder / "project/trunk/large.bin").write_bytes(generator.randbytes(1 << 20))
        self.record("svnadmin", "create", "repository")
        self.record("svnadmin", "setuuid", "repository", UUID)
        self.svn("import", "project", self.url, "-m", "Import")

    def branch_and_merge(self):
        self.svn("copy", f"{self.url}/trunk", f"{self.url}/branch", "-m", "Branch")
        for name in "trunk", "branch":
            self.svn("checkout", f"{self.url}/{name}", name)
        for number in range(3):
            for offset, name in enumerate(["trunk", "branch"]):
                self.edit(f"{name}/part0/file10.txt", 20 * number + 10 * offset, name)
                self.svn("commit", name, "-m", f"Edit {number}")
        self.svn("move", "branch/part1/file1.txt", "branch/moved.txt")
        self.svn("commit", "branch", "-m", "Move")
        self.svn("update", "trunk")
        self.svn("merge", "^/branch", "trunk")
        self.svn("commit", "trunk", "-m", "Merge")
        blame = self.svn("blame", "--use-merge-history", f"{self.url}/trunk/part0/file10.txt")
        assert blame.count(b" branch\n") == blame.count(b" trunk\n") == 3, blame
        self.svn("log", "--verbose", self.url)
        self.results.append(tree_digest(self.folder / "trunk"))

    def dump_and_load(self):
        dump = self.record("svnadmin", "dump", "repository")
        self.record("svnadmin", "create", "copy")
        self.record("svnadmin", "load", "copy", stdin=dump)
        self.record("svnadmin", "verify", "copy")
        assert self.run("svnadmin", "dump", "copy").stdout == dump

    @contextmanager
    def svnserve(self):
        (self.folder / "repository/conf/svnserve.conf").write_text("[general]\nanon-access=write\n")
        (port,) = preload.free_ports(1)
        command = "svnserve --daemon --foreground --threads --listen-host=127.0.0.1".split()
        command += [f"--listen-port={port}", f"--root={self.folder}"]
        with subprocess.Popen(command, env=self.environment) as server:
            try:
                preload.wait_for_port(server, port)
                assert preload.has_drop_in(server.pid) == bool(self.drop_in)
                yield f"svn://127.0.0.1:{port}/repository/trunk"
                assert server.poll() is None, f"svnserve ended with status {server.returncode}"
            finally:
                server.kill()

    def share_over_the_network(self):
        def work(number):
            self.run("svn", "checkout", url, f"client{number}")
            for line_number in range(3):
                self.edit(f"client{number}/part{number}/file{20 + number}.txt", line_number, "new")
                self.run("svn", "commit", f"client{number}", "-m", "Edit")
                self.run("svn", "blame", f"{url}/part0/file10.txt")

        with self.svnserve() as url, ThreadPoolExecutor(CLIENTS) as threads:
            list(threads.map(work, range(CLIENTS)))
            self.svn("export", url, "exported")
        self.record("svnadmin", "verify", "repository")
        self.results.append(tree_digest(self.folder / "exported"))

    def do_everything(self):
        self.import_project()
        self.branch_and_merge()
        self.dump_and_load()
        self.share_over_the_network()
        return self.results


class Subversion(unittest.TestCase):
    def test_results_are_those_of_stock_apr(self):
        expected = Session(self, None).do_everything()
        for settings in {}, {"TARN_CHECK": "1"}, {"TARN_MAX_FREE": "0"}:
            with self.subTest(**settings):
                actual = Session(self, DROP_IN, **settings).do_everything()
                for got, wanted in zip(actual, expected, strict=True):
                    self.assertEqual(got, wanted)

    def test_an_error_is_reported_as_on_stock_apr(self):
        def failure(drop_in):
            with self.assertRaisesRegex(AssertionError, "status 1\nsvn: E") as caught:
                Session(self, drop_in).run("svn", "log", "file:///no/such/repository")
            return str(caught.exception)

        self.assertEqual(failure(DROP_IN), failure(None))


if __name__ == "__main__":
    unittest.main()
