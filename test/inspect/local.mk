# Statistics, dumps, the profiler and the reports at exit.
check_LTLIBRARIES += test/inspect/libcapture.la
test_inspect_libcapture_la_LDFLAGS =
test_inspect_libcapture_la_SOURCES = test/inspect/capture.c

INSPECT_SUITE_LIBS = test/inspect/libcapture.la test/api/libhelpers.la

SUITES += test/inspect/dumps
test_inspect_dumps_LDADD = $(INSPECT_SUITE_LIBS) $(TIER_TEST_LIBS)

SUITES += test/inspect/figures
test_inspect_figures_CPPFLAGS = $(AM_CPPFLAGS) $(UUID_CFLAGS)
test_inspect_figures_LDADD = test/api/libhelpers.la $(API_TEST_LIBS) $(UUID_LIBS)

SUITES += test/inspect/walks
test_inspect_walks_LDADD = $(INSPECT_SUITE_LIBS) $(TIER_TEST_LIBS)

SUITES += test/inspect/sampling
test_inspect_sampling_LDADD = $(INSPECT_SUITE_LIBS) $(TIER_TEST_LIBS)

check_PROGRAMS += test/inspect/subject
# Go's pprof names no function without debugging information.
test_inspect_subject_CFLAGS = $(AM_CFLAGS) -g
test_inspect_subject_LDADD = lib/libtarn.la

# It holds the library's code, since its new user may not be able to read the build folder.
check_PROGRAMS += test/inspect/set_id
test_inspect_set_id_LDADD = lib/libcore.la
test_inspect_set_id_LDFLAGS = $(AM_LDFLAGS) -Wl,--undefined=tn_inspect_start

TESTS += test/inspect/reports.py test/inspect/set_id_test.py
