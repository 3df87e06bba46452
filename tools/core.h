/* A core file, as the kernel or gcore writes it. Any bytes at all may be given. */
#ifndef TOOLS_CORE_H
#define TOOLS_CORE_H

#include "image.h"

struct segment {
    struct tn_extent range;
    size_t offset;       /* in the file */
    size_t dumped_bytes; /* the rest of the range reads as zero */
    size_t kept_bytes;   /* the part of those that the file really has */
    bool is_writable;
};

struct core {
    struct image image;
    const char *file;
    size_t file_bytes;
    struct segment *segments; /* by address */
    size_t segment_count;
};

/* Reads the file's tables. It complains, under `name`, of a failure and of a file that is cut
 * short. The bytes must last until the core is closed, which it must be either way. */
bool core_open(struct core *core, const char *name, const void *file, size_t file_bytes);
void core_close(struct core *core);

#endif
