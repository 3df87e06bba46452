# Tests of each tier alone.
check_LTLIBRARIES += test/tiers/libfixture.la
test_tiers_libfixture_la_LDFLAGS =
test_tiers_libfixture_la_SOURCES = test/tiers/fixture.c test/tiers/runs.c

TIER_SUITE_LIBS = test/tiers/libfixture.la test/api/libhelpers.la $(TIER_TEST_LIBS)

SUITES += test/tiers/allocators
test_tiers_allocators_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/budget
test_tiers_budget_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/cache
test_tiers_cache_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/central
test_tiers_central_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/cut_off
test_tiers_cut_off_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/eviction
test_tiers_eviction_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/last_block
test_tiers_last_block_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/lock
test_tiers_lock_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/lookup
test_tiers_lookup_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/meta
test_tiers_meta_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/os
test_tiers_os_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/page_heap
test_tiers_page_heap_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/page_map
test_tiers_page_map_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/page_resize
test_tiers_page_resize_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/pools
test_tiers_pools_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/samples
test_tiers_samples_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/span_set
test_tiers_span_set_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/thread_cache
test_tiers_thread_cache_LDADD = $(TIER_SUITE_LIBS)

SUITES += test/tiers/verify
test_tiers_verify_LDADD = $(TIER_SUITE_LIBS)
