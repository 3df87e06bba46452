/* The free[] index: the cached memnodes of one explicit allocator or one thread.
 *
 *     bytes = the sum of the nodes' sizes <= credit_bytes
 *
 * The credit comes from the heap's budget. Zeroed, an index is empty. The caller locks. */
#ifndef TN_ALLOCATOR_NODE_INDEX_H
#define TN_ALLOCATOR_NODE_INDEX_H

#include "allocator/memnode.h"

/* Nodes up to 512 KiB of data have a list for their size. Each further list costs every allocator
 * a word. */
#define TN_INDEXED_PAGES 129U
#define TN_INDEXED_BYTES (TN_INDEXED_PAGES * TN_PAGE_BYTES)

struct tn_node_index {
    size_t bytes;
    size_t credit_bytes;
    struct tn_block *free[TN_INDEXED_PAGES + 1]; /* by pages; free[0] has the larger nodes */
    unsigned next_victim;                        /* the list that eviction visits next */
};

/* A node of exactly `bytes`, which is at most TN_INDEXED_BYTES, or NULL. */
TN_FAST tarn_memnode *tn_index_pop(struct tn_node_index *index, size_t bytes)
{
    struct tn_block **const list = &index->free[bytes >> TN_PAGE_SHIFT];
    struct tn_block *const block = *list;
    if (TN_UNLIKELY(!block))
        return NULL;
    *list = block->next;
    index->bytes -= bytes;
    return tn_node_of(block);
}

/* Fails if the credit does not cover the node. */
TN_FAST bool tn_index_push(struct tn_node_index *index, tarn_memnode *node)
{
    const size_t bytes = tn_node_bytes(node);
    if (TN_UNLIKELY(index->bytes + bytes > index->credit_bytes))
        return false;
    index->bytes += bytes;
    tn_chain_push(&index->free[bytes <= TN_INDEXED_BYTES ? bytes >> TN_PAGE_SHIFT : 0],
                  &node->block);
    return true;
}

/* A node for a request of any size, or NULL. It is never more than a quarter too large. */
tarn_memnode *tn_index_take(struct tn_node_index *index, const struct tn_node_request *request);

/* Gets enough credit for `bytes` more, if that leaves it at `max_free` or less. */
bool tn_index_afford(struct tn_node_index *index, size_t bytes, size_t max_free);

/* Repays the credit that no node is using, if there is more than `tolerated_bytes`. */
void tn_index_repay_unused(struct tn_node_index *index, size_t tolerated_bytes);

/* Moves nodes of each size in turn to `evicted`, until `kept_bytes` or less remain. */
void tn_index_evict(struct tn_node_index *index, size_t kept_bytes, struct tn_block **evicted);

/* Gives the heap all but `kept_bytes` at most, and all unused credit. */
void tn_index_shed(struct tn_node_index *index, size_t kept_bytes);

/* Returns NULL, or the invariant that is broken. */
const char *tn_index_verify(const struct tn_node_index *index);

#endif
