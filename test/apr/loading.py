"""The ways in which the drop-in gets into a process, and those that it must refuse."""

import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import preload

DROP_IN = preload.built_drop_in("nm")
HERE = Path(__file__).resolve().parent
LINK_DROP_IN = [f"-L{DROP_IN.parent}", f"-Wl,-rpath,{DROP_IN.parent}", "-ltarn-apr"]
LINK_APR = preload.apr_config("--libs")


def exported(library):
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def run(*command, drop_in=DROP_IN, **settings):
    environment = preload.environment(drop_in, **settings)
    return subprocess.run(command, env=environment, capture_output=True, text=True)


class WithClient(unittest.TestCase):
    def setUp(self):
        self.folder = preload.scratch_folder(self)

    def build(self, source, output, *flags):
        compiler = [*shlex.split(os.environ["CC"]), "-g", *preload.apr_config("--cflags")]
        path = self.folder / output
        arguments = ["-D_GNU_SOURCE", HERE / source, "-o", path, *flags, "-ldl"]
        subprocess.check_call(compiler + arguments)
        return path

    def client(self, *flags):
        return self.build("client.c", "client", *flags)


class Loading(WithClient):
    def mock(self, *flags):
        return self.build("mock_apr.c", "libmock.so", "-shared", "-fPIC", *flags)

    def assert_on_tarn(self, done):
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("libtarn-apr.so", done.stdout)

    def assert_refused(self, done, library, cause):
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, f"^libtarn-apr: .*{library}.*: .*{cause}")

    def test_it_exports_the_pool_functions_of_libapr_and_exit(self):
        pattern = re.compile(r"apr_(pool_|allocator_|pc?alloc|pv?sprintf)")
        # Since 1.8 libapr also has these, which do nothing.
        stubs = {"apr_pool_join", "apr_pool_lock", "apr_pool_find", "apr_pool_num_bytes"}
        theirs = set(filter(pattern.match, exported(preload.installed_libapr()))) - stubs
        self.assertEqual(exported(DROP_IN), theirs | {"_exit"})
        self.assertEqual(len(theirs), 45)

    def test_preloading(self):
        self.assertIn("libapr-1.so", run(self.client(*LINK_APR), drop_in=None).stdout)
        self.assert_on_tarn(run(self.client(*LINK_APR)))

    def test_preloading_into_a_program_at_a_fixed_address(self):
        self.assert_on_tarn(run(self.client("-fno-pie", "-no-pie", *LINK_APR)))

    def test_linking_ahead_of_libapr(self):
        self.assert_on_tarn(run(self.client(*LINK_DROP_IN, *LINK_APR), drop_in=None))

    def test_it_finds_the_libtarn_beside_it(self):
        for library in DROP_IN, DROP_IN.with_name("libtarn.so.1"):
            shutil.copy(library, self.folder)
        search = run("true", drop_in=self.folder / DROP_IN.name, LD_DEBUG="libs").stderr
        self.assertRegex(search, f"search path=.*{re.escape(str(self.folder))}")

    def test_a_program_without_apr_is_left_alone(self):
        for library in DROP_IN, f"{DROP_IN} {self.mock('-Wl,-Bsymbolic')}":
            done = run("sh", "-c", "echo one | cat; exit 3", drop_in=library)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "one\n", ""))

    def test_any_way_of_calling_through_the_loader_is_accepted(self):
        for flag in "-fplt", "-fno-plt":
            self.assert_on_tarn(run(self.client(self.mock(flag), *LINK_APR)))

    def test_a_symbolic_libapr_is_refused(self):
        for flag in "-Wl,-Bsymbolic", "-Wl,-Bsymbolic-functions":
            done = run(self.client(self.mock(flag), *LINK_APR))
            self.assert_refused(done, "libmock.so", "-Bsymbolic")

    def test_a_libapr_with_pool_debugging_is_refused(self):
        mock = self.mock("-DCALL_DEBUG_FORM")
        self.assert_refused(run(self.client(mock, *LINK_APR)), "libmock.so", "pool-debug")

    def test_apr_2_is_refused(self):
        mock = self.mock("-Wl,--defsym=apr_pool_get_tag=apr_vformatter")
        self.assert_refused(run(self.client(mock, *LINK_APR)), "libmock.so", "APR 2")

    def test_the_wrong_link_order_is_refused(self):
        client = self.client("-Wl,--no-as-needed", *LINK_APR, *LINK_DROP_IN)
        self.assert_refused(run(client, drop_in=None), "libapr-1.so", "loaded first")

    def test_a_static_libapr_is_refused_if_it_shows(self):
        client = self.client(HERE / "mock_apr.c", "-rdynamic", *LINK_APR)
        self.assert_refused(run(client), "client", "statically")


if __name__ == "__main__":
    unittest.main()
