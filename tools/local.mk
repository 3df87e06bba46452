# tarn-inspect holds the library's walker and writers, and so needs no libtarn.so.
TOOL_READER_SOURCES = \
    tools/core.c \
    tools/growth.c \
    tools/image.c \
    tools/inspect.c \
    tools/look.c \
    tools/process.c \
    tools/tree.c

bin_PROGRAMS = tools/tarn-inspect
tools_tarn_inspect_SOURCES = tools/main.c $(TOOL_READER_SOURCES)
tools_tarn_inspect_CPPFLAGS = $(LIBRARY_CPPFLAGS) -D_FILE_OFFSET_BITS=64
tools_tarn_inspect_LDFLAGS =
tools_tarn_inspect_LDADD = lib/libcore.la

man1_MANS = tools/tarn-inspect.1
