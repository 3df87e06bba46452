#include "pool/limit.h"

#include "pool/extra.h"
#include "pool/walk.h"

size_t tn_limit_room(const struct tn_limit *limit)
{
    size_t room = SIZE_MAX;
    for (; limit; limit = limit->outer)
        room = tn_min(room, tn_excess(limit->max_bytes, TN_LOAD(limit->held_bytes)));
    return room;
}

static bool charge_one(struct tn_limit *limit, size_t bytes)
{
    size_t held = TN_LOAD(limit->held_bytes);
    do {
        if (bytes > tn_excess(limit->max_bytes, held))
            return false;
    } while (!atomic_compare_exchange_weak(&limit->held_bytes, &held, held + bytes));
    return true;
}

bool tn_limit_charge(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (struct tn_limit *next = limit; next != shared; next = next->outer) {
        if (!charge_one(next, bytes)) {
            tn_limit_refund(limit, next, bytes);
            return false;
        }
    }
    return true;
}

void tn_limit_refund(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (; limit != shared; limit = limit->outer)
        limit->held_bytes -= bytes;
}

static bool has_own_limit(const tarn_pool *pool)
{
    return pool->extra && pool->limit == &pool->extra->limit;
}

static size_t subtree_held_bytes(tarn_pool *top)
{
    size_t bytes = 0;
    for (struct tn_walk walk = tn_walk_from(top); walk.pool; tn_walk_next(&walk))
        bytes += TN_LOAD(walk.pool->held_bytes);
    return bytes;
}

/* Makes all in the subtree that pointed to `old` point to `new`. */
static void redirect(tarn_pool *top, const struct tn_limit *old, struct tn_limit *new)
{
    for (struct tn_walk walk = tn_walk_from(top); walk.pool; tn_walk_next(&walk)) {
        tarn_pool *const pool = walk.pool;
        struct tn_limit **const link = has_own_limit(pool) ? &pool->limit->outer : &pool->limit;
        if (*link == old)
            *link = new;
        tn_pool_set_flags(pool, TN_POOL_LIMITED, pool->limit != NULL);
    }
}

int tarn_pool_set_limit(tarn_pool *pool, size_t bytes)
{
    if (bytes == TARN_UNLIMITED && !has_own_limit(pool))
        return 0;
    struct tn_extra *const extra = tn_extra_get(pool);
    if (!extra)
        return -1;
    struct tn_thread *const self = tn_thread_enter();
    if (!has_own_limit(pool)) {
        struct tn_limit *const outer = pool->limit;
        TN_STORE(extra->limit.held_bytes, subtree_held_bytes(pool));
        redirect(pool, outer, &extra->limit);
        extra->limit.outer = outer;
    }
    extra->limit.max_bytes = bytes;
    tn_thread_leave(self);
    return 0;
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
    struct tn_limit *const old = has_own_limit(pool) ? pool->limit->outer : pool->limit;
    struct tn_limit *const new = new_parent->limit;
    if (old == new)
        return true;
    const struct tn_limit *const shared = nearest_shared(old, new);
    const size_t bytes = has_own_limit(pool) ? pool->limit->held_bytes : subtree_held_bytes(pool);
    if (!tn_limit_charge(new, shared, bytes))
        return false;
    tn_limit_refund(old, shared, bytes);
    if (has_own_limit(pool))
        pool->limit->outer = new;
    else
        redirect(pool, old, new);
    return true;
}
