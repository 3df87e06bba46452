#include "pool/nodes.h"

#include "pool/limit.h"
#include "pool/trim.h"
#include "pool/watch.h"

/* Under a limit a block takes this share of the room at most, which leaves some for other pools. */
enum { BLOCKS_PER_ROOM = 4 };

static bool charge(struct tn_limit *limit, struct tn_node_request *request, size_t least_bytes)
{
    const size_t share_bytes = tn_limit_room(limit) / BLOCKS_PER_ROOM;
    if (request->bytes > share_bytes)
        request->bytes = tn_max(least_bytes, (size_t)1 << tn_log2(share_bytes | 1));
    request->is_exact = true;
    return tn_limit_charge(limit, NULL, request->bytes);
}

tarn_memnode *tn_nodes_take(struct tn_thread **self, tarn_pool *pool,
                            struct tn_node_request *request, size_t least_bytes)
{
    for (bool has_trimmed = false;; has_trimmed = true) {
        const bool is_within_limit = !pool->limit || charge(pool->limit, request, least_bytes);
        if (is_within_limit) {
            tarn_memnode *const node =
                tn_node_take(*self, tn_pool_explicit_allocator(pool), request, 0);
            if (node)
                return node;
            tn_limit_refund(pool->limit, NULL, request->bytes);
        }
        tn_thread_leave(*self);
        if (has_trimmed || !is_within_limit)
            return NULL;
        tn_trim();
        *request = (struct tn_node_request){.bytes = least_bytes};
        *self = tn_thread_enter();
    }
}

void tn_nodes_give(struct tn_thread *self, tarn_pool *pool, struct tn_block *chain, size_t bytes)
{
    tn_limit_refund(pool->limit, NULL, bytes);
    if (tn_is_watched(pool))
        tn_watch_release_nodes(self, pool, chain);
    else
        tn_node_give(self, tn_pool_explicit_allocator(pool), chain, 0);
}

void tn_nodes_release_one(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node)
{
    struct tn_block *const older = node->block.next;
    *node->back = older;
    if (older)
        tn_node_of(older)->back = node->back;
    node->block.next = NULL;
    struct tn_block *chain = &node->block;
    tn_nodes_release(self, pool, &chain, TN_LOAD(pool->held_bytes) - tn_node_bytes(node));
}
