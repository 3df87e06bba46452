# Model-based, threaded and fault-injection tests.
check_LTLIBRARIES += test/stress/libstress.la
test_stress_libstress_la_LDFLAGS =
test_stress_libstress_la_SOURCES = test/stress/churn.c test/stress/kernel.c

STRESS_SUITE_LIBS = test/stress/libstress.la test/api/libhelpers.la $(TIER_TEST_LIBS)

SUITES += test/stress/comeback
test_stress_comeback_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/exhaustion
test_stress_exhaustion_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/families
test_stress_families_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/faults
test_stress_faults_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/forks
test_stress_forks_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/giving_back
test_stress_giving_back_LDADD = test/tiers/libfixture.la $(STRESS_SUITE_LIBS)

SUITES += test/stress/large_buffers
test_stress_large_buffers_LDADD = test/tiers/libfixture.la $(STRESS_SUITE_LIBS)

SUITES += test/stress/lifetime
test_stress_lifetime_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/scale
test_stress_scale_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/signals
test_stress_signals_LDADD = $(STRESS_SUITE_LIBS)

SUITES += test/stress/workers
test_stress_workers_LDADD = test/tiers/libfixture.la $(STRESS_SUITE_LIBS)

# Libtool builds a library that is never installed as a shared one only if it has an -rpath.
check_LTLIBRARIES += test/stress/plugin.la
test_stress_plugin_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
test_stress_plugin_la_LIBADD = lib/libtarn.la

SUITES += test/stress/unloading
test_stress_unloading_LDADD = test/api/libhelpers.la test/support/libsupport.la $(CHECK_LIBS) -ldl
EXTRA_test_stress_unloading_DEPENDENCIES = test/stress/plugin.la

SUITES += test/stress/model/run
test_stress_model_run_LDADD = $(STRESS_SUITE_LIBS)
test_stress_model_run_SOURCES = \
    test/stress/model/audit.c \
    test/stress/model/heap.c \
    test/stress/model/memory.c \
    test/stress/model/run.c \
    test/stress/model/step.c \
    test/stress/model/teardown.c \
    test/stress/model/tree.c \
    test/stress/model/world.c

# The model-based test, long and with a new seed: make soak [SOAK_OPERATIONS=N] [SOAK_SEED=N]
SOAK_OPERATIONS = 100000000
SOAK_SEED = $$(date +%s)
.PHONY: soak
soak: test/stress/model/run$(EXEEXT)
	SOAK_OPERATIONS=$(SOAK_OPERATIONS) SOAK_SEED=$(SOAK_SEED) CK_RUN_CASE=full \
	    test/stress/model/run$(EXEEXT)
