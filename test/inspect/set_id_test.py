"""Set-uid and set-gid programs ignore the environment's settings. The copy that gets the bit lies
in a private folder, and gains no right that the tester lacks."""

import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["top_builddir"]) / "test/inspect/set_id"
SETTINGS = {"TARN_MAX_FREE": "0", "TARN_CHECK": "1", "TARN_LEAKS": "1", "TARN_PROFILE": "heap"}
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
OTHER_GROUPS = [NOBODY] if IS_ROOT else [group for group in os.getgroups() if group != os.getgid()]
EXIT_SKIPPED = 77


class SetId(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.program = Path(shutil.copy(PROGRAM, self.folder))

    def run_program(self, settings):
        done = subprocess.run(
            self.program, env=settings, cwd=self.folder, capture_output=True, text=True, check=True
        )
        return json.loads(done.stdout), done.stderr

    def check_ignored(self, user, group, bit):
        state, said = self.run_program(SETTINGS)
        self.assertEqual(state, {"secure": 0, "max_free": 0, "checking": 1, "profiling": 1})
        self.assertIn("1 pool is still alive", said)
        (self.folder / "heap").unlink()

        defaults, _ = self.run_program({})
        os.chown(self.program, user, group)
        self.program.chmod(0o755 | bit)
        state, said = self.run_program(SETTINGS)
        if not state["secure"]:
            self.skipTest("the bit has no effect here")
        self.assertEqual((state, said), (defaults | {"secure": 1}, ""))
        self.assertFalse((self.folder / "heap").exists())

    @unittest.skipUnless(IS_ROOT, "only root can give a file away")
    def test_set_uid(self):
        self.check_ignored(NOBODY, -1, stat.S_ISUID)

    @unittest.skipUnless(OTHER_GROUPS, "the user is in one group only")
    def test_set_gid(self):
        self.check_ignored(-1, OTHER_GROUPS[0], stat.S_ISGID)


if __name__ == "__main__":
    result = unittest.main(verbosity=2, exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(EXIT_SKIPPED if len(result.skipped) == result.testsRun else 0)
