if HAVE_APR
# Programs named _stock use libapr's own pools: they show that the tests expect what APR does.
APR_TEST_CPPFLAGS = $(AM_CPPFLAGS) $(APR_CFLAGS)
DROP_IN_LIBS = lib/libtarn-apr.la lib/libtarn.la $(APR_LIBS)

SUITES += test/apr/contract test/apr/drop_in test/apr/max_free
test_apr_contract_SOURCES = \
    test/apr/contract.c \
    test/apr/contract_cleanups.c \
    test/apr/contract_memory.c \
    test/apr/contract_processes.c \
    test/apr/fixture.c
test_apr_contract_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_contract_LDADD = test/support/libsupport.la $(DROP_IN_LIBS) $(CHECK_LIBS)
test_apr_drop_in_SOURCES = test/apr/drop_in.c test/apr/fixture.c
test_apr_drop_in_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_drop_in_LDADD = $(test_apr_contract_LDADD)
test_apr_max_free_SOURCES = test/apr/max_free.c test/apr/fixture.c
test_apr_max_free_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_max_free_LDADD = $(test_apr_contract_LDADD)

check_PROGRAMS += test/apr/contract_stock test/apr/sequences test/apr/sequences_stock
test_apr_contract_stock_SOURCES = $(test_apr_contract_SOURCES)
test_apr_contract_stock_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_contract_stock_LDADD = test/support/libsupport.la $(APR_LIBS) $(CHECK_LIBS)
test_apr_sequences_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_sequences_LDADD = $(DROP_IN_LIBS)
test_apr_sequences_stock_SOURCES = test/apr/sequences.c
test_apr_sequences_stock_CPPFLAGS = $(APR_TEST_CPPFLAGS)
test_apr_sequences_stock_LDADD = $(APR_LIBS)

TESTS += \
    test/apr/contract_stock \
    test/apr/differential.py \
    test/apr/loading.py \
    test/apr/httpd.py \
    test/apr/settings.py \
    test/apr/subversion.py
endif
