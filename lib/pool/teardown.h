/* Clearing and destroying pools: the order of the callbacks. These are inline, so that a layer can
 * have the same loop in a manner of its own. The caller is outside its gate. */
#ifndef TN_POOL_TEARDOWN_H
#define TN_POOL_TEARDOWN_H

#include "pool/release.h"

/* Pass a constant one, which the compiler folds into the loop. */
struct tn_manner {
    void (*call)(void (*callback)(void *data), void *data);
    /* Whether children and pre-cleanups that come too late for their step are torn down too. */
    bool repeats_steps;
    /* Called after a pool's last cleanup, before its attachments end. It may be NULL. */
    void (*finish)(tarn_pool *pool, bool is_destroyed);
    void (*release)(tarn_pool *pool);
};

/* Whether the cleanups are the first step of the pool's teardown that has any work. With
 * pre-cleanups to run, other threads may still be changing the list; but then there is an extra. */
TN_FAST bool tn_teardown_is_leaf(const tarn_pool *pool)
{
    return TN_LIKELY(!tn_extra_of(pool) && tn_children_are_none(&pool->head.children));
}

/* NULL if the pool has no such list. A layer's callback may clear its own pool, and so end its
 * extra. */
TN_FAST tarn_cleanup **tn_teardown_list(tarn_pool *pool, bool is_pre)
{
    if (!is_pre)
        return &pool->head.cleanups;
    struct tn_extra *const extra = tn_extra_of(pool);
    return extra ? &extra->pre_cleanups : nullptr;
}

/* Drains one of the pool's lists, with whatever the callbacks add to it. A record leaves the list
 * and is blanked before its call, and is not used again in this teardown: so it runs once, and
 * cancelling it later is harmless. The counts are left too high, until the pool is rewound. */
TN_FAST void tn_teardown_run(tarn_pool *pool, bool is_pre, const struct tn_manner *manner)
{
    tarn_cleanup **list = tn_teardown_list(pool, is_pre);
    if (!list || !*list)
        return;
    do {
        tarn_cleanup *const record = *list;
        void (*const callback)(void *) = record->callback;
        *list = record->next;
        record->callback = nullptr;
        if (TN_LIKELY(callback))
            manner->call(callback, record->data);
        /* All that are left may be blank. The counts cannot have wrapped in so small a pool. */
        else if (pool->head.cleanups_cancelled == pool->head.cleanups_listed &&
                 TN_LOAD(pool->block_bytes) <= UINT32_MAX)
            *list = nullptr;
        list = tn_teardown_list(pool, is_pre);
    } while (TN_UNLIKELY(list && *list));
}

/* Whether a callback has added a pre-cleanup or a child. */
TN_FAST bool tn_teardown_has_late_work(tarn_pool *pool)
{
    const struct tn_extra *const extra = tn_extra_of(pool);
    return (extra && extra->pre_cleanups) || tn_siblings_next_to_die(pool);
}

TN_FAST void tn_teardown_finish(tarn_pool *pool, bool is_destroyed, const struct tn_manner *manner)
{
    if (manner->finish)
        manner->finish(pool, is_destroyed);
    struct tn_extra *const extra = tn_extra_of(pool);
    for (struct tn_attachment *attachment; extra && (attachment = extra->attachments);) {
        extra->attachments = attachment->next;
        if (attachment->type->finish)
            attachment->type->finish(pool, attachment);
    }
}

/* The call that a signal handler interrupted may have set half of a new window. */
TN_FAST void tn_teardown_shut_window(tarn_pool *pool)
{
    tn_pool_set_flags(pool, TN_POOL_GREW, true);
    tn_pool_set_window(pool, pool->head.end, pool->head.end, 0);
}

/* Runs every callback of the subtree, and frees all of it but `top`. The tree is its own stack. */
TN_FAST void tn_tear_down(tarn_pool *top, bool is_destroyed, const struct tn_manner *manner)
{
    const bool is_interrupted = tn_thread_is_interrupted();
    bool is_first_visit = true;
    for (tarn_pool *pool = top;;) {
        if (TN_UNLIKELY(is_interrupted) && is_first_visit)
            tn_teardown_shut_window(pool);
        if (is_first_visit || manner->repeats_steps)
            tn_teardown_run(pool, true, manner);
        tarn_pool *const child = TN_UNLIKELY(is_interrupted) ? tn_siblings_next_to_die_slowly(pool)
                                                             : tn_siblings_next_to_die(pool);
        is_first_visit = child != nullptr;
        if (child) {
            TN_STORE(child->state, TN_POOL_DYING);
            pool = child;
            continue;
        }
        tn_teardown_run(pool, false, manner);
        if (manner->repeats_steps && !tn_teardown_is_leaf(pool) && tn_teardown_has_late_work(pool))
            continue;
        tn_teardown_finish(pool, is_destroyed || pool != top, manner);
        if (pool == top)
            return;
        tarn_pool *const parent = pool->parent;
        manner->release(pool);
        pool = parent;
    }
}

/* The fast path of tn_tear_down, for a pool with only cleanups. Returns false if that is still to
 * be called. */
TN_FAST bool tn_tear_down_leaf(tarn_pool *pool, bool is_destroyed, const struct tn_manner *manner)
{
    if (!tn_teardown_is_leaf(pool))
        return false;
    tn_teardown_run(pool, false, manner);
    if (manner->repeats_steps)
        return tn_teardown_is_leaf(pool);
    tn_teardown_finish(pool, is_destroyed, manner);
    return true;
}

#endif
