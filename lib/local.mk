tarnincludedir = $(includedir)/tarn
tarninclude_HEADERS = \
    include/tarn/allocator.h \
    include/tarn/base.h \
    include/tarn/cleanup.h \
    include/tarn/heap.h \
    include/tarn/inspect.h \
    include/tarn/memory.h \
    include/tarn/pool.h \
    include/tarn/tarn.h

tarninlinedir = $(tarnincludedir)/inline
tarninline_HEADERS = \
    include/tarn/inline/cleanup.h \
    include/tarn/inline/head.h \
    include/tarn/inline/memory.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/tarn.pc

LIBRARY_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/lib -D_GNU_SOURCE $(UUID_CFLAGS)
# Packing pairs of pointers into vector stores delays the loads that follow on the fast paths.
LIBRARY_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-tree-slp-vectorize

# All of the library's code. Tier tests link it directly, to reach hidden symbols.
noinst_LTLIBRARIES += lib/libcore.la
lib_libcore_la_CPPFLAGS = $(LIBRARY_CPPFLAGS)
lib_libcore_la_CFLAGS = $(LIBRARY_CFLAGS)
lib_libcore_la_LDFLAGS =
lib_libcore_la_LIBADD = $(UUID_LIBS) -ldl -lm
lib_libcore_la_SOURCES = \
    lib/os/checking.c \
    lib/os/gate.c \
    lib/os/message.c \
    lib/os/os.c \
    lib/os/pin.c \
    lib/os/poison.c \
    lib/os/settings.c \
    lib/os/site.c \
    lib/os/unwind.c \
    lib/heap/block.c \
    lib/heap/budget.c \
    lib/heap/central.c \
    lib/heap/meta.c \
    lib/heap/page_heap.c \
    lib/heap/page_map.c \
    lib/heap/sampler.c \
    lib/heap/samples.c \
    lib/heap/span_set.c \
    lib/allocator/allocator.c \
    lib/allocator/cache.c \
    lib/allocator/explicit.c \
    lib/allocator/node_index.c \
    lib/allocator/reclaim.c \
    lib/allocator/thread.c \
    lib/allocator/totals.c \
    lib/pool/attributes.c \
    lib/pool/cleanup.c \
    lib/pool/create.c \
    lib/pool/data.c \
    lib/pool/exports.c \
    lib/pool/extra.c \
    lib/pool/foreign.c \
    lib/pool/format.c \
    lib/pool/limit.c \
    lib/pool/nodes.c \
    lib/pool/process.c \
    lib/pool/quarantine.c \
    lib/pool/refill.c \
    lib/pool/release.c \
    lib/pool/reparent.c \
    lib/pool/resize.c \
    lib/pool/sampling.c \
    lib/pool/siblings.c \
    lib/pool/sizing.c \
    lib/pool/strings.c \
    lib/pool/teardown.c \
    lib/pool/trim.c \
    lib/pool/verify.c \
    lib/pool/walk.c \
    lib/pool/watch.c \
    lib/pool/watch_cleanup.c \
    lib/pool/watch_memory.c \
    lib/pool/watch_report.c \
    lib/pool/watch_strip.c

# nodelete: thread destructors and fork handlers point into the library after a dlclose.
lib_LTLIBRARIES += lib/libtarn.la
lib_libtarn_la_SOURCES =
lib_libtarn_la_LIBADD = lib/libcore.la
lib_libtarn_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete \
    -Wl,--version-script=$(srcdir)/lib/libtarn.sym
EXTRA_lib_libtarn_la_DEPENDENCIES = lib/libtarn.sym
