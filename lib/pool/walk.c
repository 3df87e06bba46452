#include "pool/walk.h"

#include "pool/siblings.h"

/* The first living pool on a list after `previous`, which may be NULL. Even in a quiet subtree,
 * other threads may be unlinking the dead. */
static tarn_pool *next_on_list(const struct tn_walk *walk, tarn_pool *parent, unsigned lane,
                               const tarn_pool *previous)
{
    struct tarn_children *const list = tn_children_of(parent, lane);
    tarn_pool *newest = tn_list_newest(list);
    const bool is_locked = !walk->is_alone && TN_LOAD(parent->has_queued);
    if (is_locked)
        tn_list_lock(tn_own_thread, list, &newest);
    tarn_pool *const in_slot = tn_slot_of(list);
    tarn_pool *next = previous && previous != in_slot ? previous->older : newest;
    if (!previous && in_slot && !tn_pool_is_gone(in_slot))
        next = in_slot;
    while (next && tn_pool_is_gone(next))
        next = next->older;
    if (is_locked)
        tn_list_unlock(list, newest);
    return next;
}

static tarn_pool *next_child(const struct tn_walk *walk, tarn_pool *parent,
                             const tarn_pool *previous)
{
    unsigned lane = previous ? previous->lane : 0;
    tarn_pool *next = next_on_list(walk, parent, lane, previous);
    while (!next && tn_lanes_of(parent) && ++lane < TN_LANE_COUNT)
        next = next_on_list(walk, parent, lane, nullptr);
    return next;
}

void tn_walk_step(struct tn_walk *walk, bool descends)
{
    tarn_pool *pool = walk->pool;
    tarn_pool *next = descends ? next_child(walk, pool, nullptr) : nullptr;
    walk->depth += next != nullptr;
    for (; !next && pool != walk->top; pool = pool->parent) {
        next = next_child(walk, pool->parent, pool);
        walk->depth -= !next;
    }
    walk->pool = next;
}
