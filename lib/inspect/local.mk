# Statistics, dumps and reports: more sources of lib/libcore.la.
lib_libcore_la_SOURCES += \
    lib/inspect/anchor.c \
    lib/inspect/at_exit.c \
    lib/inspect/counters.c \
    lib/inspect/dump.c \
    lib/inspect/dump_metrics.c \
    lib/inspect/dump_text.c \
    lib/inspect/exports.c \
    lib/inspect/find.c \
    lib/inspect/groups.c \
    lib/inspect/leaks.c \
    lib/inspect/links.c \
    lib/inspect/marks.c \
    lib/inspect/quote.c \
    lib/inspect/shares.c \
    lib/inspect/sighting.c \
    lib/inspect/snapshot.c \
    lib/inspect/source.c \
    lib/inspect/stats.c \
    lib/inspect/uuid.c \
    lib/inspect/walker.c
