tarnincludedir = $(includedir)/tarn
tarninclude_HEADERS = \
    include/tarn/allocator.h \
    include/tarn/base.h \
    include/tarn/cleanup.h \
    include/tarn/heap.h \
    include/tarn/inspect.h \
    include/tarn/memory.h \
    include/tarn/object.h \
    include/tarn/pool.h \
    include/tarn/tarn.h \
    include/tarn/tarn.hpp

tarninlinedir = $(tarnincludedir)/inline
tarninline_HEADERS = \
    include/tarn/inline/cleanup.h \
    include/tarn/inline/head.h \
    include/tarn/inline/join.h \
    include/tarn/inline/memory.h \
    include/tarn/inline/object.h \
    include/tarn/inline/pool.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/tarn.pc

# These are filled in by make, since configure leaves the folders' names unexpanded.
cmakedir = $(libdir)/cmake/tarn
cmake_DATA = lib/tarn-config.cmake lib/tarn-config-version.cmake
CLEANFILES += $(cmake_DATA)
lib/%.cmake: lib/%.cmake.in Makefile
	$(AM_V_GEN)sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
	    -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]POINTER_BYTES@|$(POINTER_BYTES)|' \
	    -e 's|[@]ABI_VERSION@|$(ABI_VERSION)|' -e 's|[@]UUID_LIBS@|$(strip $(UUID_LIBS))|' $< >$@

LIBRARY_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/lib -D_GNU_SOURCE $(UUID_CFLAGS)
# Packing pairs of pointers into vector stores delays the loads that follow on the fast paths.
# -fPIC lets a plugin link libtarn.a, and -fexceptions lets a C++ callback throw through tarn.
LIBRARY_CFLAGS = $(AM_CFLAGS) -fPIC -fexceptions -fvisibility=hidden -fno-tree-slp-vectorize

# All of the library's code. Tier tests link it directly, to reach hidden symbols.
noinst_LTLIBRARIES += lib/libcore.la
lib_libcore_la_CPPFLAGS = $(LIBRARY_CPPFLAGS) -DTN_BUILDING_CORE
lib_libcore_la_CFLAGS = $(LIBRARY_CFLAGS)
lib_libcore_la_LDFLAGS =
lib_libcore_la_LIBADD = $(UUID_LIBS) -ldl -lm
lib_libcore_la_SOURCES = \
    lib/os/checking.c \
    lib/os/lock.c \
    lib/os/message.c \
    lib/os/os.c \
    lib/os/own_code.c \
    lib/os/peek.c \
    lib/os/pin.c \
    lib/os/poison.c \
    lib/os/process.c \
    lib/os/settings.c \
    lib/os/site.c \
    lib/os/streams.c \
    lib/os/unwind.c \
    lib/os/version.c \
    lib/heap/block.c \
    lib/heap/budget.c \
    lib/heap/central.c \
    lib/heap/eviction.c \
    lib/heap/lookup.c \
    lib/heap/meta.c \
    lib/heap/page_heap.c \
    lib/heap/page_map.c \
    lib/heap/page_resize.c \
    lib/heap/regions.c \
    lib/heap/shelves.c \
    lib/heap/span_set.c \
    lib/heap/zeroing.c \
    lib/thread/hold.c \
    lib/thread/record.c \
    lib/thread/thread.c \
    lib/thread/visit.c \
    lib/allocator/allocator.c \
    lib/allocator/cache.c \
    lib/allocator/explicit.c \
    lib/allocator/reclaim.c \
    lib/allocator/thread_cache.c \
    lib/pool/attributes.c \
    lib/pool/backlog.c \
    lib/pool/cleanup.c \
    lib/pool/create.c \
    lib/pool/deep_limit.c \
    lib/pool/extra.c \
    lib/pool/failure.c \
    lib/pool/holes.c \
    lib/pool/layer.c \
    lib/pool/limit.c \
    lib/pool/nodes.c \
    lib/pool/owner.c \
    lib/pool/record.c \
    lib/pool/refill.c \
    lib/pool/release.c \
    lib/pool/reparent.c \
    lib/pool/resize.c \
    lib/pool/siblings.c \
    lib/pool/sizing.c \
    lib/pool/subtree_limit.c \
    lib/pool/teardown.c \
    lib/pool/verify.c \
    lib/pool/walk.c \
    lib/pool/warm.c \
    lib/pool/wipe.c \
    lib/pool/world.c \
    lib/text/format.c \
    lib/text/report.c \
    lib/text/scratch.c \
    lib/text/strings.c \
    lib/object/arena.c \
    lib/object/large.c \
    lib/object/object.c \
    lib/attach/data.c \
    lib/attach/process.c \
    lib/check/checker.c \
    lib/check/pattern.c \
    lib/check/quarantine.c \
    lib/check/watch.c \
    lib/check/watch_cleanup.c \
    lib/check/watch_memory.c \
    lib/check/watch_objects.c \
    lib/check/watch_report.c \
    lib/check/watch_strip.c \
    lib/profile/control.c \
    lib/profile/file.c \
    lib/profile/output.c \
    lib/profile/sampler.c \
    lib/profile/samples.c \
    lib/profile/sampling.c

# The number in the soname. It rises whenever programs must be compiled again.
ABI_VERSION = 1

# Given the objects rather than libcore.la, libtool puts in each library those compiled for it.
# nodelete: thread destructors and fork handlers point into the library after a dlclose.
# Sorting is for TN_TABLE.
lib_LTLIBRARIES += lib/libtarn.la
lib_libtarn_la_SOURCES =
lib_libtarn_la_LIBADD = $(lib_libcore_la_OBJECTS) $(lib_libcore_la_LIBADD)
lib_libtarn_la_DEPENDENCIES = $(lib_libcore_la_OBJECTS) lib/libtarn.sym
lib_libtarn_la_LDFLAGS = -version-info $(ABI_VERSION):0:0 -Wl,-z,nodelete \
    -Wl,--sort-section=name -Wl,--version-script=$(srcdir)/lib/libtarn.sym

if BUILD_STATIC
# A linker takes from an archive only the members that are called, and would miss those that work
# from a constructor, such as the reports at exit. So libtarn.a is packed again with its objects
# merged into one. Only the user of libuuid stays apart, so that most programs need no -luuid.
archive_objects = $(lib_libcore_la_OBJECTS:.lo=.o)
all-local: lib/merged.o
CLEANFILES += lib/merged.o
lib/merged.o: lib/libtarn.la
	$(AM_V_GEN)$(CC) $(filter-out -fsanitize%,$(CFLAGS)) -r -nostdlib -o $@ \
	    $(filter-out %uuid.o,$(archive_objects))
	$(AM_V_at)$(AR) crs lib/merged.a $@ $(filter %uuid.o,$(archive_objects))
	$(AM_V_at)mv lib/merged.a lib/.libs/libtarn.a
endif
