/* Clearing and destroying pools: the order of the callbacks. */
#include "pool/cleanup.h"
#include "pool/process.h"
#include "pool/release.h"
#include "pool/watch.h"

/* Whether running the cleanups is all that the pool's teardown has to do first. With pre-cleanups
 * to run, other threads may still be changing the lists; but then there is an extra. */
TN_FAST bool is_plain(const tarn_pool *pool)
{
    return TN_LIKELY(!((uintptr_t)pool->extra | (uintptr_t)TN_LOAD(pool->first_child) |
                       (uintptr_t)TN_LOAD(pool->annexes)));
}

/* Runs the cleanups of a plain pool, and tells whether it is still plain. */
TN_FAST bool run_plain_cleanups(tarn_pool *pool, bool is_foreign)
{
    if (!pool->head.cleanups)
        return true;
    do
        tn_cleanups_run_newest(pool, &pool->head.cleanups, pool->head.cleanups, is_foreign);
    while (TN_UNLIKELY(pool->head.cleanups));
    return is_plain(pool);
}

/* The newest child that is left, or NULL. A visitor may be freeing the dead ones, so the list is
 * read inside the gate. */
TN_FAST tarn_pool *next_child(tarn_pool *pool)
{
    if (!TN_LOAD(pool->first_child) && !TN_LOAD(pool->annexes))
        return NULL;
    struct tn_thread *const self = tn_thread_enter();
    const struct tn_thread *const owner = TN_LOAD(pool->list_owner);
    if (TN_UNLIKELY(TN_LOAD(pool->annexes) || tn_thread_is_cut_off(self) ||
                    tn_siblings_have_dead(pool) || (owner && owner != self)))
        tn_siblings_gather(self, pool);
    tarn_pool *const child = TN_LOAD(pool->first_child);
    tn_thread_leave(self);
    return child;
}

/* Runs the cleanups and reaps. Returns false if they have added to the earlier steps' work. */
TN_FAST bool end_teardown(tarn_pool *pool, bool is_foreign)
{
    tn_cleanups_run(pool, &pool->head.cleanups, is_foreign);
    if (!is_foreign && (TN_LOAD(pool->first_child) || TN_LOAD(pool->annexes) ||
                        (pool->extra && pool->extra->pre_cleanups)))
        return false;
    if (pool->extra && pool->extra->processes)
        tn_processes_reap(pool->extra);
    return true;
}

TN_FAST void tell_layer(tarn_pool *pool, bool is_destroyed)
{
    if (pool->extra && pool->extra->foreign_state)
        pool->extra->foreign_state->finish(pool, is_destroyed);
}

/* Takes a pool that is being destroyed towards plainness, and tells whether it got there. */
static bool shed_extra(tarn_pool *pool)
{
    tell_layer(pool, true);
    if (pool->extra && !tn_pool_has(pool, TN_POOL_ENTANGLED_FLAGS)) {
        struct tn_thread *const self = tn_thread_enter();
        tn_extra_release(self, pool);
        tn_thread_leave(self);
    }
    return is_plain(pool);
}

/* Frees a pool whose callbacks have all run. */
TN_FAST void finish(tarn_pool *pool, bool is_foreign)
{
    if (TN_LIKELY(is_plain(pool)) || shed_extra(pool))
        tn_release_plain_pool(pool, is_foreign);
    else
        tn_release_pool(pool);
}

/* Runs every callback of the subtree, and frees all of it but `top`. The tree is its own stack. */
TN_FAST void tear_down_as(tarn_pool *top, bool is_foreign)
{
    const bool is_interrupted = tn_thread_is_interrupted();
    bool is_first_visit = true;
    for (tarn_pool *pool = top;;) {
        /* The interrupted call may have set half of a new window. */
        if (TN_UNLIKELY(is_interrupted) && is_first_visit)
            tn_pool_set_window(pool, pool->head.end, pool->head.end, 0);
        if (pool->extra && (is_first_visit || !is_foreign))
            tn_cleanups_run(pool, &pool->extra->pre_cleanups, is_foreign);
        tarn_pool *const child = next_child(pool);
        is_first_visit = child != NULL;
        if (child) {
            TN_STORE(child->state, TN_POOL_DYING);
            pool = child;
        } else if (end_teardown(pool, is_foreign)) {
            if (pool == top)
                return;
            tarn_pool *const parent = tn_pool_above(pool);
            finish(pool, is_foreign);
            pool = parent;
        }
    }
}

static void tear_down(tarn_pool *top)
{
    if (tn_pool_has(top, TN_POOL_FOREIGN))
        tear_down_as(top, true);
    else
        tear_down_as(top, false);
}

TN_SLOW static void destroy_generally(tarn_pool *pool)
{
    tn_watch_check_destroy(pool);
    tear_down(pool);
    finish(pool, tn_pool_has(pool, TN_POOL_FOREIGN));
}

void tarn_pool_destroy(tarn_pool *pool)
{
    if (TN_UNLIKELY(!pool))
        return;
    if (is_plain(pool) && run_plain_cleanups(pool, false))
        tn_release_plain_pool(pool, false);
    else
        destroy_generally(pool);
}

void tn_foreign_destroy(tarn_pool *pool)
{
    if (!is_plain(pool) || TN_UNLIKELY(tn_thread_is_interrupted())) {
        destroy_generally(pool);
    } else {
        run_plain_cleanups(pool, true);
        finish(pool, true);
    }
}

TN_SLOW static void clear_generally(tarn_pool *pool)
{
    if (!is_plain(pool) || tn_pool_has(pool, TN_POOL_FOREIGN) || !run_plain_cleanups(pool, false)) {
        tn_watch_check_use(pool);
        tear_down(pool);
        tell_layer(pool, false);
    }
    if (pool->extra)
        tn_release_contents(pool);
    else
        tn_release_plain_contents(pool);
}

void tarn_pool_clear(tarn_pool *pool)
{
    if (is_plain(pool) && !pool->head.cleanups)
        tn_release_plain_contents(pool);
    else
        clear_generally(pool);
}
