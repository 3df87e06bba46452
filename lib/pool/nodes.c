#include "pool/nodes.h"

#include "pool/hooks.h"
#include "pool/limit.h"
#include "pool/wipe.h"

/* Under a limit a block takes this share of the room at most, which leaves some for other pools. */
enum { BLOCKS_PER_ROOM = 4 };

static bool charge(struct tn_limit *limit, struct tn_node_request *request)
{
    if (request->least_bytes > 0 && request->least_bytes < request->bytes) {
        const size_t room_bytes = tn_limit_leeway(limit).room_bytes;
        const size_t share_bytes = (size_t)1 << tn_log2(room_bytes / BLOCKS_PER_ROOM | 1);
        /* A block that holds few such requests may waste more than one that just fits. */
        if (request->bytes > share_bytes)
            request->bytes =
                share_bytes / 2 >= request->least_bytes ? share_bytes : request->least_bytes;
    }
    request->is_exact = true;
    return tn_limit_charge(limit, request->bytes);
}

tarn_memnode *tn_nodes_take(struct tn_thread **self, struct tn_limit *limit,
                            tarn_allocator *allocator, struct tn_node_request *request)
{
    TN_ASSERT_ENTERED();
    if (!limit)
        return tn_node_take(self, allocator, request);
    if (!charge(limit, request))
        return nullptr;
    const size_t charged_bytes = request->bytes;
    tarn_memnode *const node = tn_node_take(self, allocator, request);
    const size_t unused_bytes = charged_bytes - (node ? tn_node_bytes(node) : 0);
    if (unused_bytes > 0)
        tn_limit_refund(limit, unused_bytes);
    return node;
}

void tn_nodes_detach(tarn_pool *pool, tarn_memnode *node)
{
    struct tn_block *const older = node->block.next;
    *node->back = older;
    if (older)
        tn_node_of(older)->back = node->back;
    node->block.next = nullptr;
    TN_SUBTRACT(pool->block_bytes, tn_node_bytes(node));
}

static void give(struct tn_thread *self, tarn_pool *pool, struct tn_block *chain, size_t bytes)
{
    TN_ASSERT_ENTERED();
    if (pool->limit)
        tn_limit_refund(pool->limit, bytes);
    if (tn_pool_wipes_unchecked(pool))
        tn_wipe_nodes(chain);
    if (tn_pool_is_checked(pool))
        tn_checker.take_nodes(self, pool, chain);
    else
        tn_node_give(self, tn_pool_explicit_allocator(pool), chain);
}

void tn_nodes_release_one(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node)
{
    if (tn_thread_is_cut_off(self))
        return;
    tn_nodes_detach(pool, node);
    give(self, pool, &node->block, tn_node_bytes(node));
}

void tn_nodes_release_all(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_block *const chain = pool->block.next;
    if (!chain)
        return;
    const size_t bytes = TN_LOAD(pool->block_bytes) - pool->head.first_bytes;
    pool->block.next = nullptr;
    TN_STORE(pool->block_bytes, pool->head.first_bytes);
    give(self, pool, chain, bytes);
}

tarn_memnode *tn_nodes_resize(struct tn_thread *self, tarn_pool *pool, tarn_memnode *node,
                              size_t bytes, size_t least_bytes)
{
    const size_t old_bytes = tn_node_bytes(node);
    const size_t room_bytes = tn_limit_leeway(pool->limit).room_bytes;
    if (tn_excess(bytes, old_bytes) > room_bytes / BLOCKS_PER_ROOM)
        bytes = least_bytes;
    const size_t added_bytes = tn_excess(bytes, old_bytes);
    if (tn_thread_is_cut_off(self) || added_bytes > room_bytes ||
        !tn_limit_charge(pool->limit, added_bytes))
        return nullptr;
    tn_nodes_detach(pool, node);
    tarn_memnode *const resized = tn_pages_resize(node, bytes >> TN_PAGE_SHIFT);
    const size_t new_bytes = resized ? bytes : old_bytes;
    tn_nodes_attach(pool, resized ? resized : node, new_bytes, true);
    tn_limit_refund(pool->limit, old_bytes + added_bytes - new_bytes);
    return resized;
}

/* Ends the first block, and the window, after `bytes`. */
static void cut_first_block(tarn_pool *pool, size_t bytes)
{
    tn_pool_set_window(pool, pool->head.cursor, (char *)pool + bytes, tn_pool_used_bytes(pool));
    TN_SUBTRACT(pool->block_bytes, pool->head.first_bytes - bytes);
    pool->head.first_bytes = (uint16_t)bytes;
}

void tn_nodes_shrink_first_block(struct tn_thread *self, tarn_pool *pool, size_t kept_bytes)
{
    char *const start = (char *)pool;
    if (pool->head.first_bytes <= kept_bytes || pool->block.next ||
        tn_pool_has(pool, TN_POOL_GREW) || tn_thread_is_cut_off(self))
        return;
    const size_t bytes =
        tn_round_up(tn_max((size_t)(pool->head.cursor - start), kept_bytes), TN_PAGE_BYTES);
    tn_wipe_if_asked(pool, pool->head.cursor, tarn_head_room(&pool->head));
    const size_t end_bytes = (size_t)(pool->head.end - start);
    if (end_bytes < pool->head.first_bytes) {
        const size_t top = tn_round_down(tn_excess(end_bytes, sizeof(tarn_memnode)), TN_PAGE_BYTES);
        if (bytes >= top || !tn_pages_split(pool, top >> TN_PAGE_SHIFT))
            return;
        const size_t node_bytes = pool->head.first_bytes - top;
        tn_pool_set_flags(pool, TN_POOL_GREW, true);
        cut_first_block(pool, top);
        tn_nodes_attach(pool, (void *)(start + top), node_bytes, false);
    }
    if (bytes >= pool->head.first_bytes || !tn_pages_resize(pool, bytes >> TN_PAGE_SHIFT))
        return;
    tn_limit_refund(pool->limit, pool->head.first_bytes - bytes);
    cut_first_block(pool, bytes);
}
