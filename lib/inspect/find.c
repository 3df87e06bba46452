/* From an address to its pool. */
#include "inspect/sighting.h"

/* The pool's user may be changing the chain beside the node, and each look can then miss it. */
enum { MAX_LOOKS = 32 };

static bool read_node(uintptr_t address, tarn_memnode *node)
{
    return tn_own_source.read(&tn_own_source, address, node, sizeof *node);
}

static bool sight_living(uintptr_t address, struct tn_sighting *seen)
{
    return tn_sight(&tn_own_source, address, seen) && tn_sighting_is_alive(seen);
}

/* The node's link back answers at once, unless that is just being changed. */
static bool is_on_chain(const struct tn_sighting *pool, uintptr_t block, const tarn_memnode *node)
{
    tarn_memnode newer;
    if (read_node((uintptr_t)node->back, &newer) && (uintptr_t)newer.block.next == block &&
        (uintptr_t)newer.block.owner == pool->address)
        return true;
    for (struct tn_node_cursor cursor = tn_sighting_nodes(pool);
         tn_node_cursor_step(&tn_own_source, &cursor);)
        if (cursor.node == block)
            return true;
    return false;
}

/* In a node that the program has, the owner's word may be the program's own, as apr_memnode_t.ref
 * is. So the pool that it names must know the block too. */
static bool find_owner(const void *address, struct tn_sighting *pool)
{
    const uintptr_t block = (uintptr_t)tn_pages_block_of(address);
    for (unsigned looks = 0; looks < MAX_LOOKS; looks++) {
        tarn_memnode node;
        if (!read_node(block, &node) || !sight_living((uintptr_t)node.block.owner, pool))
            return false;
        if (block == pool->address || block == (uintptr_t)pool->header.head.extra)
            return true;
        tn_sight_details(&tn_own_source, pool);
        if (block == tn_sighting_lanes(pool) || is_on_chain(pool, block, &node))
            return true;
    }
    return false;
}

static bool climbs_to(const tarn_pool *top, struct tn_sighting *pool)
{
    for (struct tn_loop_guard guard = {}; pool->address != (uintptr_t)top;)
        if (tn_loop_is_closed(&guard, pool->address) ||
            !sight_living((uintptr_t)pool->header.parent, pool))
            return false;
    return true;
}

tarn_pool *tarn_pool_find(const void *address)
{
    struct tn_sighting pool;
    tn_pages_pin();
    const bool is_found = find_owner(address, &pool);
    tn_pages_unpin();
    return is_found ? (tarn_pool *)pool.address : nullptr;
}

bool tarn_pool_covers(const tarn_pool *pool, const void *address)
{
    struct tn_sighting owner;
    tn_pages_pin();
    const bool is_covered = find_owner(address, &owner) && (!pool || climbs_to(pool, &owner));
    tn_pages_unpin();
    return is_covered;
}
