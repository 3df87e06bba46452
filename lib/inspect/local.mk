# Statistics, dumps, reports and the profiler: more sources of lib/libcore.la.
lib_libcore_la_SOURCES += \
    lib/inspect/at_exit.c \
    lib/inspect/dump.c \
    lib/inspect/dump_text.c \
    lib/inspect/exports.c \
    lib/inspect/figures.c \
    lib/inspect/find.c \
    lib/inspect/groups.c \
    lib/inspect/leaks.c \
    lib/inspect/profile.c \
    lib/inspect/profile_file.c \
    lib/inspect/quote.c \
    lib/inspect/report.c \
    lib/inspect/scratch.c \
    lib/inspect/snapshot.c \
    lib/inspect/stats.c \
    lib/inspect/uuid.c
