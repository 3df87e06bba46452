# To add a Check suite, write test/FOLDER/NAME.c with a test_suite() (see support/suite.h), and:
#
#     SUITES += test/FOLDER/NAME
#     test_FOLDER_NAME_LDADD = $(API_TEST_LIBS)
#
# API_TEST_LIBS links libtarn.so, as a user would. TIER_TEST_LIBS links the library's objects, with
# their hidden symbols. A script goes in TESTS, ends in .sh or .py, and exits with 77 to be skipped.
API_TEST_LIBS = test/support/libsupport.la lib/libtarn.la $(CHECK_LIBS)
TIER_TEST_LIBS = test/support/libsupport.la lib/libcore.la $(CHECK_LIBS)

check_PROGRAMS += $(SUITES)
TESTS += $(SUITES) test/install/man.sh test/install/manual.py test/install/symbols.sh
TESTS += test/install/linking.sh test/install/system_calls.py

check_PROGRAMS += test/install/workload
test_install_workload_LDADD = lib/libtarn.la

TEST_EXTENSIONS = .sh .py
SH_LOG_COMPILER = $(SHELL)
PY_LOG_COMPILER = python3 -B
AM_TESTS_ENVIRONMENT = \
    export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)' \
        CC='$(CC) -std=gnu23' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' UUID_LIBS='$(UUID_LIBS)';

check_LTLIBRARIES += test/support/libsupport.la
test_support_libsupport_la_LDFLAGS =
test_support_libsupport_la_SOURCES = \
    test/support/main.c \
    test/support/resident.c

# Prints "N passed, N failed, N skipped" for the last `make check`.
RUN_STATUS = 0
.PHONY: totals check-is-missing
totals:
	@$(AWK) -v status=$(RUN_STATUS) -f $(srcdir)/test/support/totals.awk \
	    $(wildcard $(TEST_LOGS)) </dev/null

# Builds and tests again in .build/coverage, and prints the share of lib/'s lines that is reached.
.PHONY: coverage
coverage:
	python3 $(srcdir)/test/coverage.py --build .build/coverage --missed

# What a user of the installed library sees. `make distcheck` runs this too.
installcheck-local:
	@export CC='$(CC)' PKG_CONFIG_PATH='$(pkgconfigdir)'"$${PKG_CONFIG_PATH:+:$$PKG_CONFIG_PATH}"; \
	$(SHELL) $(srcdir)/test/install/headers.sh && $(SHELL) $(srcdir)/test/install/clients.sh

if !HAVE_CHECK
# Through a variable, the prerequisite joins Automake's rule instead of replacing it.
CHECK_ENTRY = check-am
$(CHECK_ENTRY): check-is-missing
check-is-missing:
	@echo 'The tests need the Check framework (Debian and Ubuntu: the package "check").' >&2
	@echo 'Install it and run configure again.' >&2
	@exit 1
endif
