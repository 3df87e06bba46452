# The examples see only the public headers, as they would outside this tree.
EXAMPLE_CPPFLAGS = -I$(srcdir)/include

noinst_PROGRAMS += examples/first
examples_first_CPPFLAGS = $(EXAMPLE_CPPFLAGS)
examples_first_LDADD = lib/libtarn.la
TESTS += test/examples/first.sh

noinst_PROGRAMS += examples/server/server
examples_server_server_CPPFLAGS = $(EXAMPLE_CPPFLAGS) -D_DEFAULT_SOURCE
examples_server_server_LDADD = lib/libtarn.la
examples_server_server_SOURCES = \
    examples/server/connection.c \
    examples/server/descriptor.c \
    examples/server/http.c \
    examples/server/main.c \
    examples/server/options.c \
    examples/server/routes.c \
    examples/server/worker.c
TESTS += test/examples/server.py

if HAVE_LIBUV
noinst_PROGRAMS += examples/relay
examples_relay_CPPFLAGS = $(EXAMPLE_CPPFLAGS) -D_DEFAULT_SOURCE $(LIBUV_CFLAGS)
examples_relay_LDADD = lib/libtarn.la $(LIBUV_LIBS)
endif
TESTS += test/examples/relay.py
