# The examples see only the public headers, as they would outside this tree.
EXAMPLE_CPPFLAGS = -I$(srcdir)/include

noinst_PROGRAMS += examples/first
examples_first_CPPFLAGS = $(EXAMPLE_CPPFLAGS)
examples_first_LDADD = lib/libtarn.la
TESTS += test/examples/first.sh
