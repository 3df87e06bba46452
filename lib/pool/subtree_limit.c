#include "pool/subtree_limit.h"

#include "pool/nodes.h"
#include "pool/walk.h"

/* The bytes of a subtree. One with a limit of its own knows them already. */
static size_t subtree_held_bytes(tarn_pool *top)
{
    size_t bytes = 0;
    for (struct tn_walk walk = tn_walk_from(top); walk.pool;) {
        const bool is_counted = tn_pool_has_own_limit(walk.pool);
        bytes += is_counted ? tn_limit_held_bytes(walk.pool->limit) : tn_pool_held_bytes(walk.pool);
        tn_walk_step(&walk, !is_counted);
    }
    return bytes;
}

/* Puts a subtree under `limit`, in place of the nearest one above it. */
static void redirect(tarn_pool *top, struct tn_limit *limit)
{
    for (struct tn_walk walk = tn_walk_from(top); walk.pool;) {
        tarn_pool *const pool = walk.pool;
        struct tn_limit *const nearest = pool == top ? limit : pool->parent->limit;
        bool descends = true;
        if (tn_pool_has_own_limit(pool))
            descends = tn_limit_set_outer(pool->limit, nearest);
        else
            pool->limit = nearest;
        tn_pool_set_flags(pool, TN_POOL_LIMITED, pool->limit != nullptr);
        tn_walk_step(&walk, descends);
    }
}

int tarn_pool_set_limit(tarn_pool *pool, size_t bytes)
{
    if (bytes == TARN_UNLIMITED && !tn_pool_has_own_limit(pool))
        return 0;
    struct tn_extra *const extra = tn_extra_get(pool);
    if (!extra)
        return -1;
    struct tn_thread *const self = tn_thread_enter();
    tn_nodes_shrink_first_block(self, pool, bytes / TN_LIMIT_GENEROUS_PARTS);
    if (!tn_pool_has_own_limit(pool)) {
        TN_STORE(extra->limit.held_bytes, subtree_held_bytes(pool));
        tn_limit_set_outer(&extra->limit, pool->limit);
        redirect(pool, &extra->limit);
    }
    tn_limit_set_max(&extra->limit, bytes);
    tn_thread_leave(self);
    return 0;
}

size_t tarn_pool_limit(const tarn_pool *pool)
{
    tn_pool_check_use(pool);
    return tn_pool_has_own_limit(pool) ? pool->limit->max_bytes : TARN_UNLIMITED;
}

bool tn_limit_move(tarn_pool *pool, const tarn_pool *new_parent)
{
    struct tn_limit *const old = pool->parent->limit;
    struct tn_limit *const new = new_parent->limit;
    if (old == new)
        return true;
    if (!tn_limit_transfer(old, new, subtree_held_bytes(pool)))
        return false;
    redirect(pool, new);
    return true;
}
