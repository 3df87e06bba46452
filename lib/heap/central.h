/* The central cache: sub-page blocks for every thread, one lock for each size class. Batches pass
 * whole through transfer slots where they can, and otherwise to and from their spans. A block here
 * has no owner. */
#ifndef TN_HEAP_CENTRAL_H
#define TN_HEAP_CENTRAL_H

#include "heap/block.h"

/* How many blocks of a class move at once: 16 KiB of them, but no more than 32. More would pin
 * pages; fewer would take the lock too often. */
static inline unsigned tn_central_batch_count(unsigned size_class)
{
    const size_t batch_bytes = 16 * TN_KIB;
    const size_t max_count = 32;
    return (unsigned)tn_min(batch_bytes / tn_class_bytes[size_class], max_count);
}

/* Returns from one to `count` blocks, or none if memory is exhausted. */
struct tn_batch tn_central_take(unsigned size_class, unsigned count);

/* A block that is not from the heap is dropped in the end. */
void tn_central_give(unsigned size_class, struct tn_batch batch);

/* Empties the transfer slots and repays their credit. */
void tn_central_flush(void);

struct tn_central_totals {
    size_t slot_bytes;
    size_t credit_bytes;
    size_t fragment_bytes; /* of cut spans: unused blocks, and the ends that fit none */
};

struct tn_central_totals tn_central_totals(void);

/* Returns NULL, or the invariant that is broken. Every thread is stopped. */
const char *tn_central_verify(void);

#endif
