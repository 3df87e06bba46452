# One non-recursive build. Each folder's local.mk adds to the variables below.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir)/test -D_GNU_SOURCE $(CHECK_CFLAGS)
AM_CFLAGS = -std=c23 -pthread $(WARNING_CFLAGS)
# A program that is not installed is a real executable that debuggers can run, not a wrapper.
AM_LDFLAGS = -no-install

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
noinst_HEADERS =
check_LTLIBRARIES =
check_PROGRAMS =
check_SCRIPTS =
EXTRA_PROGRAMS =
TESTS =
SUITES =
BUILT_SOURCES =
CLEANFILES =

# Whole folders, so that the tarball cannot miss a header, a script or a page. The dots keep
# make from taking a folder for the target of the same name, such as `bench`.
EXTRA_DIST = bootstrap .clang-format bench/. docs/. examples/. include/. lib/. test/. tools/.

# After a build in the source tree, those folders hold its products too.
dist-hook:
	chmod -R u+w '$(distdir)'
	cd '$(distdir)' && rm -f lib/tarn.pc $(CLEANFILES) $(noinst_PROGRAMS) $(check_PROGRAMS) \
	    $(EXTRA_PROGRAMS) $(bin_PROGRAMS)
	find '$(distdir)' \( -name .deps -o -name .libs -o -name __pycache__ -o -name .dirstamp \
	    -o -name '*.o' -o -name '*.l[oa]' -o -name '*.log' -o -name '*.trs' \) \
	    -prune -exec rm -rf {} +

include lib/local.mk
include lib/inspect/local.mk
include lib/apr/local.mk
include tools/local.mk
include test/local.mk
include test/api/local.mk
include test/objects/local.mk
include test/text/local.mk
include test/tiers/local.mk
include test/stress/local.mk
include test/races/local.mk
include test/spin/local.mk
include test/checked/local.mk
include test/inspect/local.mk
include test/tools/local.mk
include test/apr/local.mk
include test/fuzz/local.mk
include bench/local.mk
include examples/local.mk
include docs/local.mk
