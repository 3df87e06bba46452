/* Taking nodes from any allocator, and giving them back. NULL is the default allocator. */
#ifndef TN_ALLOCATOR_ALLOCATOR_H
#define TN_ALLOCATOR_ALLOCATOR_H

#include "allocator/explicit.h"
#include "allocator/reclaim.h"

/* Returns a node with only its size set, after a trim if need be; or NULL. The caller has entered
 * as
 * `*self`, and afterwards has again, perhaps as another. */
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

#endif
