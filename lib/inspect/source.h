/* The memory of a process that has tarn in it: this one, another, or a core file. Nothing that is
 * read from it is trusted, and its pointers are only ever used as addresses for further reads. */
#ifndef TN_INSPECT_SOURCE_H
#define TN_INSPECT_SOURCE_H

#include "os/site.h"

/* Part of a source's memory. */
struct tn_extent {
    uintptr_t start;
    size_t bytes;
};

struct tn_source {
    /* Copies whole, aligned words, or fails. Any address may be asked for. The copy is never older
     * than the one before it. */
    bool (*read)(struct tn_source *source, uintptr_t address, void *to, size_t bytes);

    /* Makes the next read look again, in a source that reads ahead. NULL in any other. */
    void (*refresh)(struct tn_source *source);

    /* Says that these two will now be read in turn, so many times. NULL if that is no help. */
    void (*foresee)(struct tn_source *source, const struct tn_extent pair[static 2],
                    unsigned times);

    /* How much of a range is resident; all of it, if that cannot be told. */
    size_t (*resident_bytes)(struct tn_source *source, uintptr_t start, size_t bytes);

    /* As tn_site_describe. */
    void (*describe_site)(struct tn_source *source, uintptr_t site,
                          char text[static TN_SITE_TEXT_BYTES]);

    bool is_frozen; /* nothing changes, so a second look is of no use */
};

/* This process. Reads succeed only in tn_world and in what the heap has handed out, and the caller
 * has pinned the heap (heap/lookup.h). It has no state, so threads share it. */
TN_SHARED struct tn_source tn_own_source;

#endif
