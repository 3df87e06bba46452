/* The record by which tarn-inspect finds tarn in a process or a core file, with no symbols.
 *
 * Each copy of tarn has one in its initialised data, where the tool searches. It is written once,
 * as that copy is loaded. So its page is never the file's own, and core files include it. */
#ifndef TN_INSPECT_ANCHOR_H
#define TN_INSPECT_ANCHOR_H

#include "os/base.h"

/* Raise this whenever anything changes in what tarn-inspect reads. `shape` catches most such
 * changes. */
constexpr unsigned TN_LAYOUT_VERSION = 1;

#define TN_ANCHOR_MAGIC "\x89tarn's anchor\x1a"
constexpr unsigned TN_ANCHOR_ALIGNMENT_BYTES = 64;

/* The first five fields are the same in every release, and for every word size. */
struct tn_anchor {
    alignas(TN_ANCHOR_ALIGNMENT_BYTES) char magic[sizeof TN_ANCHOR_MAGIC];
    uint64_t self; /* its address, which tells it from a mere copy of its bytes */
    uint32_t layout_version;
    uint32_t word_bytes;
    uint64_t shape; /* tn_anchor_shape() */

    /* Addresses. */
    uintptr_t world;
    uintptr_t shelves;
    uintptr_t central_books;
    uintptr_t records_table;
    uintptr_t guests_counter;
    uintptr_t metadata_counter;
    uintptr_t quarantine_counter;
};

/* A hash of the sizes and offsets that a reader relies on. */
uint64_t tn_anchor_shape(void);

#endif
