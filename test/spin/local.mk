# Models of the protocols between threads, for the spin model checker.
TESTS += test/spin/models.sh
