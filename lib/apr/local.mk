if HAVE_APR
# $ORIGIN finds the libtarn.so beside it, wherever the two are moved. The symbols carry no version,
# like libapr's. nodelete: pools keep pointers to its code. apr_palloc is a fifth slower if it
# straddles a cache line.
lib_LTLIBRARIES += lib/libtarn-apr.la
lib_libtarn_apr_la_CPPFLAGS = $(LIBRARY_CPPFLAGS) $(APR_CFLAGS)
lib_libtarn_apr_la_CFLAGS = $(LIBRARY_CFLAGS) -fno-plt -falign-functions=64 -shared
lib_libtarn_apr_la_LDFLAGS = -shared -version-info 0:0:0 -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN'
lib_libtarn_apr_la_LIBADD = lib/libtarn.la $(APR_LIBS) -ldl
lib_libtarn_apr_la_SOURCES = \
    lib/apr/allocator.c \
    lib/apr/attributes.c \
    lib/apr/cleanup.c \
    lib/apr/cleanup_index.c \
    lib/apr/exit.c \
    lib/apr/interposition.c \
    lib/apr/lifetime.c \
    lib/apr/loaded.c \
    lib/apr/max_free.c \
    lib/apr/memory.c \
    lib/apr/private_copy.c \
    lib/apr/state.c \
    lib/apr/subprocess.c \
    lib/apr/teardown.c
endif
