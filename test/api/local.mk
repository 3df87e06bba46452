# Tests of the public interface.
check_LTLIBRARIES += test/api/libhelpers.la
test_api_libhelpers_la_LDFLAGS =
test_api_libhelpers_la_SOURCES = test/api/harness.c test/api/helpers.c

API_SUITE_LIBS = test/api/libhelpers.la $(API_TEST_LIBS)

SUITES += test/api/allocators
test_api_allocators_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/attachments
test_api_attachments_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/cleanups
test_api_cleanups_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/failure
test_api_failure_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/footprint
test_api_footprint_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/holes
test_api_holes_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/limits
test_api_limits_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/loans
test_api_loans_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/memory
test_api_memory_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/processes
test_api_processes_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/slips
test_api_slips_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/tags
test_api_tags_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/teardown
test_api_teardown_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/threads
test_api_threads_LDADD = $(API_SUITE_LIBS)

SUITES += test/api/tree
test_api_tree_LDADD = $(API_SUITE_LIBS)
