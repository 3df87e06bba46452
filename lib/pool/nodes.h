/* A pool's blocks: taking them within its limits, chaining them, and giving them back. Callers have
 * entered. Where they pass `*self`, they have afterwards entered again, perhaps as another. */
#ifndef TN_POOL_NODES_H
#define TN_POOL_NODES_H

#include "pool/pool.h"

/* Returns a node that is counted against `limit`, or NULL with nothing reported. */
tarn_memnode *tn_nodes_take(struct tn_thread **self, struct tn_limit *limit,
                            tarn_allocator *allocator, struct tn_node_request *request);

/* Makes a node the pool's newest. */
TN_FAST void tn_nodes_attach(tarn_pool *pool, tarn_memnode *node, size_t bytes, bool is_solo)
{
    struct tn_block **const chain = &pool->block.next;
    struct tn_block *const older = *chain;
    node->block = (struct tn_block){older, pool};
    node->back = chain;
    node->marked_bytes = bytes | (is_solo ? TN_NODE_SOLO : 0);
    if (older)
        tn_node_of(older)->back = &node->block.next;
    *chain = &node->block;
    TN_ADD(pool->block_bytes, bytes);
}

void tn_nodes_detach(tarn_pool *pool, tarn_memnode *node);

/* Give back one node of the pool, or all. */
void tn_nodes_release_one(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node);
void tn_nodes_release_all(struct tn_thread *self, tarn_pool *pool);

/* Makes a solo node of whole pages `bytes` long with no copy, or at least `least_bytes`. Returns it
 * at its new place, or NULL with nothing changed. */
tarn_memnode *tn_nodes_resize(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node,
                              size_t bytes, size_t least_bytes);

/* Gives back the pages of the first block past `kept_bytes`, as far as the pool has not used them.
 * Those at its top that hold strings become a node. */
void tn_nodes_shrink_first_block(struct tn_thread *self, tarn_pool *pool, size_t kept_bytes);

#endif
