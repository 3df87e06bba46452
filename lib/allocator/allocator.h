/* Taking nodes from any allocator, and giving them back. NULL is the default allocator. */
#ifndef TN_ALLOCATOR_ALLOCATOR_H
#define TN_ALLOCATOR_ALLOCATOR_H

#include "allocator/explicit.h"
#include "allocator/reclaim.h"

/* Returns a node with only its size set, after a trim if need be; or NULL. The caller has entered
 * as `*self`, and afterwards has again, perhaps as another. */
tarn_memnode *tn_node_take(struct tn_thread **self, tarn_allocator *allocator,
                           struct tn_node_request *request);

/* Takes a chain of nodes. The caller has entered. */
TN_FAST void tn_node_give(struct tn_thread *self, tarn_allocator *allocator, struct tn_block *chain)
{
    if (allocator)
        tn_explicit_give(self, allocator, chain, 0);
    else if ((chain = tn_cache_push_chain(tn_cache_of(self), chain)))
        tn_thread_cache_give(self, chain);
}

/* The fast paths of the default allocator's raw nodes, which fail if there is more to do than to
 * pop or push. Checking is off, and the caller is outside its gate. Neither reads nor sets a node's
 * size. */
TN_FAST tarn_memnode *tn_raw_node_try_take(size_t bytes)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_UNLIKELY(bytes > TN_INDEXED_BYTES || !tn_gate_try_enter(self)))
        return nullptr;
    struct tn_block *const block = tn_cache_pop(tn_cache_of(self), bytes);
    tn_gate_leave(self);
    return tn_node_of(block);
}

TN_FAST bool tn_raw_node_try_give(tarn_memnode *node, size_t bytes)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_UNLIKELY(bytes > TN_INDEXED_BYTES || !tn_gate_try_enter(self)))
        return false;
    if (TN_UNLIKELY(!tn_cache_push(tn_cache_of(self), &node->block, bytes))) {
        tn_gate_leave(self);
        return false;
    }
    tn_reclaim_leave_quickly(self);
    return true;
}

#endif
