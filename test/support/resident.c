#include "support/resident.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Rss is the file's second line, so its start is enough. */
enum { ROLLUP_START_BYTES = 512, KIB = 1024 };

/* smaps_rollup walks the page tables, whereas statm reads counters that may lag. */
size_t resident_bytes(void)
{
    static const char label[] = "\nRss:";
    char text[ROLLUP_START_BYTES] = {};
    const int file = open("/proc/self/smaps_rollup", O_RDONLY | O_CLOEXEC);
    const char *const line =
        file >= 0 && read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : nullptr;
    if (!line) {
        perror("no Rss from /proc/self/smaps_rollup");
        abort();
    }
    close(file);
    return strtoul(line + strlen(label), nullptr, 10) * KIB;
}

size_t faulted_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_minflt * (size_t)getpagesize();
}
