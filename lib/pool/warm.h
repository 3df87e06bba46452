/* Destroyed pools that wait to be their kind's next.
 *
 * A loan that ends on its lender's thread keeps its header and stays a loan, so the next create
 * need neither find a block of the right size nor set most fields. Each is booked in the thread's
 * cache as free memory. Callers have entered as `self`. */
#ifndef TN_POOL_WARM_H
#define TN_POOL_WARM_H

#include "pool/sizing.h"

/* Takes a dead pool that is a loan from the caller, and whose blocks, sizes and limit are as in a
 * new one. It fails if the cache has no room. */
TN_FAST bool tn_warm_push(struct tn_thread *self, tarn_pool *pool)
{
    if (!tn_cache_book(tn_cache_of(self), TN_LOAD(pool->block_bytes)))
        return false;
    tn_chain_push(&tn_kind_of(self, pool->kind)->warm, &pool->block);
    return true;
}

/* Returns NULL if the kind has none. */
TN_FAST tarn_pool *tn_warm_pop(struct tn_thread *self, size_t kind)
{
    struct tn_block **const stack = &tn_kind_of(self, kind)->warm;
    tarn_pool *const pool = (tarn_pool *)*stack;
    if (TN_LIKELY(pool)) {
        *stack = pool->block.next;
        TN_ADD(tn_cache_of(self)->room_bytes, TN_LOAD(pool->block_bytes));
    }
    return pool;
}

/* Frees the first block of any dead, unlinked pool: it stays warm if it is still what its kind
 * needs.
 */
void tn_warm_retire(struct tn_thread *self, tarn_pool *pool);

/* Gives them all to the heap. The caller is the record's owner or its visitor. */
void tn_warm_shed(struct tn_thread *record);

#endif
