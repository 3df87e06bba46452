/* A pool's chain of memnodes: taking them, within its limits, and giving them back. */
#ifndef TN_POOL_NODES_H
#define TN_POOL_NODES_H

#include "pool/pool.h"

/* Pools with none of these flags deal with their thread's cache directly. */
#define TN_POOL_INDIRECT_FLAGS (TN_POOL_EXPLICIT | TN_POOL_LIMITED | TN_POOL_WATCHED)

/* Takes a node of the size requested, or as little as `least_bytes` if a limit or the kernel is
 * tight. The caller has entered as `*self`, and on success has again, perhaps as another. On
 * failure it is outside, and nothing has been reported. */
tarn_memnode *tn_nodes_take(struct tn_thread **self, tarn_pool *pool,
                            struct tn_node_request *request, size_t least_bytes);

/* The rest are called inside the gate. */

TN_FAST void tn_nodes_attach(tarn_pool *pool, tarn_memnode *node, size_t bytes, bool is_solo)
{
    struct tn_block **const chain = &tn_pool_block(pool)->next;
    node->block = (struct tn_block){*chain, pool};
    node->back = chain;
    node->marked_bytes = bytes | (is_solo ? TN_NODE_SOLO : 0);
    if (*chain)
        tn_node_of(*chain)->back = &node->block.next;
    *chain = &node->block;
    TN_ADD(pool->held_bytes, bytes);
}

/* Gives back one node of the pool. */
void tn_nodes_release_one(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node);

void tn_nodes_give(struct tn_thread *self, tarn_pool *pool, struct tn_block *chain, size_t bytes);

/* Cuts off the nodes from `*link` on, which leaves the pool holding `kept_bytes`. */
TN_FAST struct tn_block *tn_nodes_detach(tarn_pool *pool, struct tn_block **link, size_t kept_bytes)
{
    struct tn_block *const chain = *link;
    *link = NULL;
    TN_STORE(pool->held_bytes, kept_bytes);
    return chain;
}

/* The same, and gives them back. */
TN_FAST void tn_nodes_release(struct tn_thread *self, tarn_pool *pool, struct tn_block **link,
                              size_t kept_bytes)
{
    const size_t bytes = TN_LOAD(pool->held_bytes) - kept_bytes;
    struct tn_block *chain = tn_nodes_detach(pool, link, kept_bytes);
    if (TN_LIKELY(!tn_pool_has(pool, TN_POOL_INDIRECT_FLAGS)))
        chain = tn_cache_push_chain(&self->cache, chain);
    if (TN_UNLIKELY(chain))
        tn_nodes_give(self, pool, chain, bytes);
}

#endif
