/* One run of tarn-inspect, from an image to its output. */
#ifndef TOOLS_INSPECT_H
#define TOOLS_INSPECT_H

#include <stdio.h>
#include <tarn/inspect.h>

struct request {
    const char *name; /* a process id, or a core file's name */
    tarn_dump_format format;
    double growth_seconds; /* 0 for a single look */
    FILE *out;
};

/* These tell whether anything could be shown. They complain of whatever could not. */
bool inspect_process(const struct request *request);
bool inspect_core(const struct request *request, const void *file, size_t file_bytes);

#endif
