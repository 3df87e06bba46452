/* A parent's lists of children, newest first. A list can be walked forward after every store.
 *
 * A list is one word: its newest child, with the lock in the lowest bit. So a list that reads as 0
 * is empty, and nobody will touch it again. Children go on the parent's own list until threads
 * contend for that, and from then on each goes on its creator's lane.
 *
 * A destroyed child may still be on a list, waiting in a backlog (backlog.h). Locks are taken only
 * while entered. */
#ifndef TN_POOL_SIBLINGS_H
#define TN_POOL_SIBLINGS_H

#include "pool/extra.h"

#define TN_LIST_LOCKED ((uintptr_t)1)

/* Lane 0 stands for the parent's own list, and its line holds the block's header. */
#define TN_LANE_COUNT ((unsigned)(TN_LANES_BYTES / TN_CACHE_LINE_BYTES))

struct tn_lanes {
    struct tn_lane {
        _Alignas(TN_CACHE_LINE_BYTES) uintptr_t children;
    } lanes[TN_LANE_COUNT];
};

TN_FAST struct tn_lanes *tn_lanes_of(const tarn_pool *parent)
{
    const struct tn_extra *const extra = tn_extra_of(parent);
    return TN_LIKELY(!extra) ? NULL : atomic_load_explicit(&extra->lanes, memory_order_acquire);
}

/* The lane for a child that the thread with this number adds now. Consecutive threads are two lines
 * apart, since processors fetch lines in pairs. */
TN_FAST unsigned tn_lane_for(const tarn_pool *parent, unsigned thread_number)
{
    return TN_LIKELY(!tn_lanes_of(parent)) ? 0 : 1 + 2 * thread_number % (TN_LANE_COUNT - 1);
}

TN_FAST uintptr_t *tn_list_of(tarn_pool *parent, unsigned lane)
{
    return TN_LIKELY(lane == 0) ? &parent->head.children
                                : &tn_lanes_of(parent)->lanes[lane].children;
}

TN_FAST uintptr_t tn_list_load(const uintptr_t *list)
{
    return __atomic_load_n(list, __ATOMIC_ACQUIRE);
}

TN_FAST tarn_pool *tn_list_newest(const uintptr_t *list)
{
    return (tarn_pool *)(tn_list_load(list) & ~TN_LIST_LOCKED);
}

/* On success `*newest` is the list's newest child, or NULL. */
TN_FAST bool tn_list_try_lock(uintptr_t *list, tarn_pool **newest)
{
    uintptr_t word = __atomic_load_n(list, __ATOMIC_RELAXED) & ~TN_LIST_LOCKED;
    *newest = (tarn_pool *)word;
    return __atomic_compare_exchange_n(list, &word, word | TN_LIST_LOCKED, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* The same, but it waits. It fails only for a caller that is cut off, whose own thread may hold the
 * lock. */
bool tn_list_lock(const struct tn_thread *self, uintptr_t *list, tarn_pool **newest);

TN_FAST void tn_list_unlock(uintptr_t *list, const tarn_pool *newest)
{
    __atomic_store_n(list, (uintptr_t)newest, __ATOMIC_RELEASE);
}

/* These two change a locked list, and return the newest child to unlock it with. */
TN_FAST tarn_pool *tn_siblings_link(tarn_pool *newest, tarn_pool *pool)
{
    pool->older = newest;
    if (newest)
        newest->newer = pool;
    return pool;
}

TN_FAST tarn_pool *tn_siblings_unlink(tarn_pool *newest, const tarn_pool *pool)
{
    tarn_pool *const older = pool->older;
    if (pool == newest)
        return older;
    TN_ASSERT(pool->newer->older == pool);
    pool->newer->older = older;
    if (older)
        older->newer = pool->newer;
    return newest;
}

/* Unlinks a pool unless its list is locked. */
TN_FAST bool tn_siblings_try_remove(const tarn_pool *pool)
{
    uintptr_t *const list = tn_list_of(pool->parent, pool->lane);
    tarn_pool *newest;
    if (TN_UNLIKELY(!tn_list_try_lock(list, &newest)))
        return false;
    tn_list_unlock(list, tn_siblings_unlink(newest, pool));
    return true;
}

/* The same, but it waits, and fails as tn_list_lock does. */
bool tn_siblings_remove(const struct tn_thread *self, const tarn_pool *pool);

/* Locks the list for the caller's next child of `parent`, and sets `*lane`. If another thread has
 * it, the parent may get lanes; the caller has then entered again, perhaps as another. */
bool tn_siblings_lock_for_child(struct tn_thread **self, tarn_pool *parent, unsigned *lane,
                                tarn_pool **newest);

TN_LAYER_API tarn_pool *tn_siblings_next_to_die_slowly(tarn_pool *parent);

/* For a teardown: a child that is the newest of its creator's, or NULL if none is left. It unlinks
 * the destroyed children that it meets. The children are quiet, and the caller is outside its gate.
 */
TN_FAST tarn_pool *tn_siblings_next_to_die(tarn_pool *parent)
{
    const uintptr_t word = tn_list_load(&parent->head.children);
    if (TN_UNLIKELY(tn_lanes_of(parent) || (word & TN_LIST_LOCKED) || TN_LOAD(parent->has_queued)))
        return tn_siblings_next_to_die_slowly(parent);
    return (tarn_pool *)word;
}

#endif
