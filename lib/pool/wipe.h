/* Zeroing what a pool with TN_POOL_WIPED lets go of. Such a pool takes the general path for every
 * release. A checked pool's memory is wiped by the checker, once that has looked it over. */
#ifndef TN_POOL_WIPE_H
#define TN_POOL_WIPE_H

#include "pool/pool.h"

/* Zeroes a range, with stores that no compiler removes, and lifts any poison from it. Pages that
 * were never written do not become resident. */
void tn_wipe(void *start, size_t bytes);

/* Wipes all but the headers of a chain of nodes. */
void tn_wipe_nodes(struct tn_block *chain);

/* Wipes the blocks that an unchecked pool keeps. */
void tn_wipe_at_clear(tarn_pool *pool);

/* Wipes the first block, with the tag. */
void tn_wipe_at_destroy(tarn_pool *pool);

static inline void tn_wipe_if_asked(const tarn_pool *pool, void *start, size_t bytes)
{
    if (TN_UNLIKELY(tn_pool_has(pool, TN_POOL_WIPED)))
        tn_wipe(start, bytes);
}

static inline bool tn_pool_wipes_unchecked(const tarn_pool *pool)
{
    return TN_UNLIKELY(tn_pool_has(pool, TN_POOL_WIPED)) && !tn_pool_has(pool, TN_POOL_CHECKED);
}

#endif
