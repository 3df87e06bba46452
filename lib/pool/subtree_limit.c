#include "pool/subtree_limit.h"

#include "pool/nodes.h"
#include "pool/walk.h"

/* The bytes of a subtree. One with a limit of its own knows them already. */
static size_t subtree_held_bytes(tarn_pool *top)
{
    size_t bytes = 0;
    for (struct tn_walk walk = tn_walk_from(top); walk.pool;) {
        const bool is_counted = tn_pool_has_own_limit(walk.pool);
        bytes += is_counted ? walk.pool->limit->held_bytes : tn_pool_held_bytes(walk.pool);
        tn_walk_step(&walk, !is_counted);
    }
    return bytes;
}

/* Puts a subtree under `limit`, in place of the nearest one above it. */
static void redirect(tarn_pool *top, struct tn_limit *limit)
{
    for (struct tn_walk walk = tn_walk_from(top); walk.pool;) {
        tarn_pool *const pool = walk.pool;
        const bool has_own = tn_pool_has_own_limit(pool);
        *(has_own ? &pool->limit->outer : &pool->limit) = limit;
        tn_pool_set_flags(pool, TN_POOL_LIMITED, pool->limit != NULL);
        tn_walk_step(&walk, !has_own);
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
        extra->limit.outer = pool->limit;
        TN_STORE(extra->limit.held_bytes, subtree_held_bytes(pool));
        redirect(pool, &extra->limit);
    }
    extra->limit.max_bytes = bytes;
    tn_thread_leave(self);
    return 0;
}

size_t tarn_pool_limit(const tarn_pool *pool)
{
    tn_pool_check_use(pool);
    return tn_pool_has_own_limit(pool) ? pool->limit->max_bytes : TARN_UNLIMITED;
}

static size_t depth_of(const struct tn_limit *limit)
{
    size_t depth = 0;
    for (; limit; limit = limit->outer)
        depth++;
    return depth;
}

static const struct tn_limit *nearest_shared(const struct tn_limit *a, const struct tn_limit *b)
{
    size_t a_depth = depth_of(a);
    size_t b_depth = depth_of(b);
    while (a && b && a != b) {
        if (a_depth > b_depth) {
            a = a->outer;
            a_depth--;
        } else {
            b = b->outer;
            b_depth--;
        }
    }
    return a == b ? a : NULL;
}

bool tn_limit_move(tarn_pool *pool, const tarn_pool *new_parent)
{
    struct tn_limit *const old = pool->parent->limit;
    struct tn_limit *const new = new_parent->limit;
    if (old == new)
        return true;
    const struct tn_limit *const shared = nearest_shared(old, new);
    const size_t bytes = subtree_held_bytes(pool);
    if (!tn_limit_charge(new, shared, bytes))
        return false;
    tn_limit_refund(old, shared, bytes);
    redirect(pool, new);
    return true;
}
