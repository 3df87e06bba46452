"""Random sequences of pool calls give the same callbacks on libapr's own pools and on the drop-in.
SEED and SEEDS choose the first seed and their number."""

import os
import subprocess
import unittest
from itertools import zip_longest

import preload

PROGRAM = f"{preload.build_folder()}/test/apr/sequences"
FIRST = int(os.environ.get("SEED", 1))
COUNT = int(os.environ.get("SEEDS", 1000))
SEEDS_PER_RUN = 100


def trace(program, first, count, **settings):
    # APR leaks the children that a destroy's cleanups make.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0", **settings}
    return subprocess.check_output([program, str(first), str(count)], env=environment, text=True)


class Differential(unittest.TestCase):
    def compare(self, first, count, **settings):
        expected = trace(PROGRAM + "_stock", first, count)
        actual = trace(PROGRAM, first, count, **settings)
        self.assertIn("\nbusy ", expected)
        if expected == actual:
            return
        for wanted, got in zip_longest(expected.splitlines(), actual.splitlines(), fillvalue=""):
            if wanted.startswith("seed"):
                seed = wanted
            self.assertEqual(got, wanted, seed)

    def test_callbacks_come_in_the_same_order(self):
        for first in range(FIRST, FIRST + COUNT, SEEDS_PER_RUN):
            self.compare(first, min(SEEDS_PER_RUN, FIRST + COUNT - first))

    def test_in_checked_mode(self):
        self.compare(FIRST, SEEDS_PER_RUN, TARN_CHECK="1")

    def test_with_nothing_cached(self):
        self.compare(FIRST, SEEDS_PER_RUN, TARN_MAX_FREE="0")


preload.skip_if_libapr_is_symbolic()
unittest.main()
