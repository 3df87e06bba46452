# Interleavings that chance would seldom produce, each arranged step by step.
SUITES += test/races/teardown
test_races_teardown_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/races/handlers
test_races_handlers_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/races/epochs
test_races_epochs_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/races/visits
test_races_visits_LDADD = test/tiers/libfixture.la $(STRESS_SUITE_LIBS)
