/* Moving a subtree. */
#include "pool/limit.h"
#include "pool/siblings.h"
#include "pool/trim.h"
#include "pool/watch.h"

#include <errno.h>

enum outcome { MOVED, OVER_LIMIT, EXHAUSTED, BUSY };

/* The caller may change the list that the pool is on. */
static enum outcome move(struct tn_thread *self, tarn_pool *pool, tarn_pool *parent)
{
    tarn_pool *const list = tn_siblings_choose_list(self, parent);
    if (!list)
        return EXHAUSTED;
    if (!tn_limit_move(pool, parent))
        return OVER_LIMIT;
    /* The ancestor whose reference it relied on may now die first. */
    if (tn_pool_has(pool, TN_POOL_EXPLICIT) && !tn_pool_has(pool, TN_POOL_HOLDS_ALLOCATOR)) {
        tn_explicit_hold(self, pool->allocator);
        tn_pool_set_flags(pool, TN_POOL_HOLDS_ALLOCATOR, true);
    }
    tn_siblings_remove(pool);
    tn_siblings_add(self, list, pool);
    return MOVED;
}

static enum outcome try_move(tarn_pool *pool, tarn_pool *parent)
{
    if (tn_thread_is_interrupted())
        return BUSY;
    struct tn_thread *const owner = TN_LOAD(TN_LOAD(pool->holder)->list_owner);
    struct tn_thread *const self = tn_thread_enter();
    if (!owner || owner == self) {
        const enum outcome outcome = move(self, pool, parent);
        tn_thread_leave(self);
        return outcome;
    }
    tn_thread_leave(self);
    const enum outcome outcome = move(tn_visit_begin(owner), pool, parent);
    tn_visit_end();
    return outcome;
}

static bool would_make_cycle(const tarn_pool *pool, const tarn_pool *parent)
{
    /* Only a pool with children can be above another, so moving a leaf costs no climb. */
    const bool has_lists = TN_LOAD(pool->first_child) || TN_LOAD(pool->annexes);
    return has_lists ? tarn_pool_is_ancestor(pool, parent) : pool == parent;
}

int tarn_pool_reparent(tarn_pool *pool, tarn_pool *parent)
{
    tn_watch_check_use(pool);
    tn_watch_check_use(tn_pool_or_world(parent));
    if (would_make_cycle(pool, parent)) {
        errno = EINVAL;
        return -1;
    }
    enum outcome outcome = BUSY;
    if (TN_LOAD(pool->state) == TN_POOL_ALIVE)
        outcome = try_move(pool, tn_pool_or_world(parent));
    if (outcome == EXHAUSTED) {
        tn_trim();
        outcome = try_move(pool, tn_pool_or_world(parent));
    }
    if (outcome == BUSY)
        errno = EBUSY;
    else if (outcome != MOVED)
        tn_pool_fail(pool, TN_LOAD(pool->held_bytes));
    return outcome == MOVED ? 0 : -1;
}
