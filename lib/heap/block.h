/* Blocks, and the sizes they come in. */
#ifndef TN_HEAP_BLOCK_H
#define TN_HEAP_BLOCK_H

#include "os/base.h"

/* The heap's page, and the boundary of memnode sizes. The kernel's page may be a multiple of it. */
constexpr int TN_PAGE_SHIFT = 12;
constexpr size_t TN_PAGE_BYTES = (size_t)1 << TN_PAGE_SHIFT;

/* No larger block is tried for: none can be mapped, and sums of such sizes cannot overflow. */
constexpr size_t TN_MAX_BLOCK_BYTES = (size_t)PTRDIFF_MAX - 16 * TN_MIB;

/* How every block begins. Whoever has the block may touch it, inside their gate. */
struct tn_block {
    struct tn_block *next;
    void *owner; /* the pool that the block belongs to, else NULL */
};

/* A size class cuts one page into equal blocks of whole cache lines. One page is the span, so that
 * a lone survivor pins as little as it can. */
#define TN_CLASS_BYTES(blocks)                                                                     \
    (TN_PAGE_BYTES / (blocks) / TN_CACHE_LINE_BYTES * TN_CACHE_LINE_BYTES)
constexpr unsigned TN_CLASS_COUNT = 8;
constexpr size_t TN_SMALLEST_CLASS_BYTES = TN_CLASS_BYTES(16);
constexpr size_t TN_LARGEST_CLASS_BYTES = TN_CLASS_BYTES(2);

TN_SHARED const uint16_t tn_class_bytes[TN_CLASS_COUNT];
TN_SHARED const uint8_t tn_class_by_lines[TN_LARGEST_CLASS_BYTES / TN_CACHE_LINE_BYTES + 1];

/* The smallest class that holds `bytes`, which is at most TN_LARGEST_CLASS_BYTES. */
static inline unsigned tn_class_of(size_t bytes)
{
    return tn_class_by_lines[(bytes + TN_CACHE_LINE_BYTES - 1) / TN_CACHE_LINE_BYTES];
}

/* The smallest block that holds `bytes`, which is at most TN_MAX_BLOCK_BYTES. */
static inline size_t tn_block_bytes_for(size_t bytes)
{
    return bytes <= TN_LARGEST_CLASS_BYTES ? tn_class_bytes[tn_class_of(bytes)]
                                           : tn_round_up(bytes, TN_PAGE_BYTES);
}

/* Blocks of one class, linked through `next` and ending in NULL. */
struct tn_batch {
    struct tn_block *first;
    unsigned count;
};

/* Removes the first `count` blocks of a batch, or all if it has no more. `count` is not 0. */
struct tn_batch tn_batch_split(struct tn_batch *batch, unsigned count);

size_t tn_block_chain_length(const struct tn_block *chain);

#endif
