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
    return subprocess.run(command, env=environment, capture_output=True, text=True,
                          timeout=preload.PATIENCE_SECONDS)


class WithClient(unittest.TestCase):
    def setUp(self):
        self.folder = preload.scratch_folder(self)

    def build(self, source, output, *flags):
        compiler = [*shlex.split(os.environ["CC"]), "-gdwarf-4", *preload.apr_config("--cflags")]
        path = self.folder / output
        arguments = ["-D_GNU_SOURCE", source, "-o", path, *flags, "-ldl"]
        subprocess.check_call(compiler + arguments, cwd=HERE)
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

    def test_a_libapr_that_inlines_some_pool_functions_is_refused(self):
        done = run(self.client(self.mock("-DINLINE_SOME"), *LINK_APR))
        self.assert_refused(done, "libmock.so", "link-time optimisation")

    def test_apr_2_is_refused(self):
        mock = self.mock("-Wl,--defsym=apr_pool_get_tag=apr_vformatter")
        self.assert_refused(run(self.client(mock, *LINK_APR)), "libmock.so", "APR 2")

    def test_the_wrong_link_order_is_refused(self):
        client = self.client("-Wl,--no-as-needed", *LINK_APR, *LINK_DROP_IN)
        self.assert_refused(run(client, drop_in=None), "libapr-1.so", "loaded first")

    def test_a_static_libapr_is_refused_if_it_shows(self):
        client = self.client(HERE / "mock_apr.c", "-rdynamic", *LINK_APR)
        self.assert_refused(run(client), "client", "statically")

    def host(self, *flags):
        return self.build("host.c", "host", "-Wl,--no-as-needed", *flags)

    def plugin(self, *flags):
        return self.build("plugin.c", "plugin.so", "-shared", "-fPIC", *flags)

    def private_libapr(self, soname):
        """Copies the installed libapr, and gives the copy that name."""
        image = preload.installed_libapr().read_bytes()
        copy = self.folder / "private" / soname
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(image.replace(b"libapr-1.so.0\0", f"{soname}\0".encode()))
        return copy

    def test_a_plugin_runs_on_tarn_however_it_binds(self):
        plugin = self.plugin(*LINK_APR)
        for host_libraries in [], LINK_APR:
            host = self.host(*host_libraries)
            for binding in "plain", "deep":
                self.assert_on_tarn(run(host, binding, plugin))

    def test_the_handle_of_libapr_leads_to_tarn(self):
        names = sorted(exported(DROP_IN) - {"_exit"})
        done = run(self.host(), "find", preload.installed_libapr(), *names)
        self.assertEqual(done.stdout.split()[1::2], [str(DROP_IN)] * len(names))

    def test_a_private_libapr_is_never_replaced_in_silence(self):
        host = self.host()
        for soname in "libapr-1.so.0", "libapr-x.so.0":
            copy = self.private_libapr(soname)
            for tags in "--enable-new-dtags", "--disable-new-dtags":
                plugin = self.plugin(copy, f"-Wl,{tags},-rpath,/absent:$ORIGIN/private")
                self.assertIn(str(copy), run(host, "plain", plugin, drop_in=None).stdout)
                self.assert_refused(run(host, "plain", plugin), copy, "add this one to LD_PRELOAD")
                done = run(host, "plain", plugin, drop_in=f"{DROP_IN} {copy}")
                self.assert_on_tarn(done)
                self.assertIn(str(copy), done.stdout)

    def test_a_private_libapr_yields_to_the_hosts_as_it_does_without_tarn(self):
        plugin = self.plugin(self.private_libapr("libapr-1.so.0"), "-Wl,-rpath,$ORIGIN/private")
        self.assert_on_tarn(run(self.host(*LINK_APR), "plain", plugin))

    def test_a_program_keeps_its_own_libapr(self):
        copy = self.private_libapr("libapr-1.so.0")
        host = self.host(copy, f"-Wl,-rpath,{copy.parent}")
        done = run(host, "deep", self.plugin(*LINK_APR))
        self.assert_on_tarn(done)
        self.assertIn(str(copy), done.stdout)


if __name__ == "__main__":
    unittest.main()
