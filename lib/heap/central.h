/* The central cache: sub-page blocks for every thread, one lock for each size class. Batches pass
 * whole through transfer slots where they can, and otherwise to and from their spans. A block here
 * has no owner. */
#ifndef TN_HEAP_CENTRAL_H
#define TN_HEAP_CENTRAL_H

#include "heap/block.h"

/* The most blocks that move at once. More would pin pages; fewer would take the lock too often. */
constexpr unsigned TN_BATCH_BLOCKS = 32;

/* Returns from one to `count` blocks, or none if memory is exhausted. */
struct tn_batch tn_central_take(unsigned size_class, unsigned count);

/* The batch has from one to TN_BATCH_BLOCKS blocks. */
void tn_central_give(unsigned size_class, struct tn_batch batch);

/* Empties the transfer slots and gives up their quota. */
void tn_central_shed(void);

struct tn_central_totals {
    size_t slot_bytes;
    size_t quota_bytes;
    size_t fragment_bytes; /* of cut spans: unused blocks, and the ends that fit none */
};

/* Reads counters, and takes no lock. */
struct tn_central_totals tn_central_totals(void);

/* Where those counters are, and the totals in some process's copy, which begins on a cache line. */
const void *tn_central_books(size_t *bytes);
struct tn_central_totals tn_central_totals_in(const void *books);

/* Returns NULL, or the invariant that is broken. Every thread is stopped. */
const char *tn_central_verify(void);

#endif
