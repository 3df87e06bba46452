/* Moving a subtree. */
#include "pool/siblings.h"
#include "pool/subtree_limit.h"
#include "pool/walk.h"

#include <errno.h>

/* A parent inside the subtree is fewer steps below its top than the subtree has pools. So the climb
 * and a walk of the subtree go side by side, and the shorter one decides. */
static bool would_make_cycle(tarn_pool *pool, const tarn_pool *parent)
{
    for (struct tn_walk walk = tn_walk_from(pool); walk.pool && parent != &tn_world;
         tn_walk_step(&walk, true), parent = parent->parent)
        if (parent == pool)
            return true;
    return false;
}

/* Returns 0, or an errno value. */
static int move(struct tn_thread **self, tarn_pool *pool, tarn_pool *parent)
{
    if (tn_thread_is_cut_off(*self))
        return EBUSY;
    if (would_make_cycle(pool, parent))
        return EINVAL;
    if (TN_LOAD(pool->state) != TN_POOL_ALIVE)
        return EBUSY;
    if (!tn_limit_move(pool, parent))
        return ENOMEM;
    /* The ancestor whose reference it relied on may now die first. */
    if (tn_pool_has(pool, TN_POOL_EXPLICIT) && !tn_pool_has(pool, TN_POOL_HOLDS_ALLOCATOR)) {
        tn_explicit_hold(*self, pool->allocator);
        tn_pool_set_flags(pool, TN_POOL_HOLDS_ALLOCATOR, true);
    }
    tn_siblings_remove(*self, pool);
    struct tn_place place;
    tn_siblings_lock_for_child(self, parent, &place);
    pool->parent = parent;
    tn_siblings_link_and_unlock(&place, pool);
    return 0;
}

int tarn_pool_reparent(tarn_pool *pool, tarn_pool *parent)
{
    tn_pool_check_use(pool);
    tn_pool_check_use(tn_pool_or_world(parent));
    struct tn_thread *self = tn_thread_enter();
    const int error = move(&self, pool, tn_pool_or_world(parent));
    tn_thread_leave(self);
    if (error == ENOMEM)
        tn_pool_fail(pool, tn_pool_held_bytes(pool));
    else if (error)
        errno = error;
    return error ? -1 : 0;
}
