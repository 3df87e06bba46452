/* apr_allocator_max_free_set. All allocators draw on one heap, so their limits are added up: from
 * the first limit on, the process keeps as much free memory as its allocators have *shares*.
 *
 * A share is at most the allocator's limit. Below that the allocator is *metered*: the layer
 * follows what libapr would be caching in it, and its share covers the most that this has been. So
 * one that is barely used, like httpd's global allocator, does not undo the limits of the others;
 * and a busy one with no limit is not slowed by them. */
#ifndef TN_APR_MAX_FREE_H
#define TN_APR_MAX_FREE_H

#include "apr/layer.h"

/* Whether any limit has been set. Any thread reads and sets it. */
TN_SHARED atomic_bool tn_apr_has_limits;

void tn_apr_meter_slowly(apr_allocator_t *allocator, size_t old_bytes, size_t new_bytes);

/* Notes that memory from the allocator has gone, or is about to go, from one size to another. */
TN_FAST void tn_apr_meter(apr_allocator_t *allocator, size_t old_bytes, size_t new_bytes)
{
    if (TN_UNLIKELY(TN_LOAD(tn_apr_has_limits)) && TN_LOAD(allocator->metered) == allocator)
        tn_apr_meter_slowly(allocator, old_bytes, new_bytes);
}

/* The same for a pool whose block_bytes were `old_bytes`. */
TN_FAST void tn_apr_meter_pool(const tarn_pool *pool, size_t old_bytes)
{
    if (TN_UNLIKELY(TN_LOAD(tn_apr_has_limits)))
        tn_apr_meter(tn_apr_allocator_of(pool), old_bytes, TN_LOAD(pool->block_bytes));
}

/* Precedes the allocator's destruction. */
void tn_apr_give_up_share(apr_allocator_t *allocator);

#endif
