/* A parent's children. They can be walked forward after every store: first the slot, then the list.
 *
 * The list is doubly linked, newest first. Its word is its newest child, with the lock in the
 * lowest bit. The slot holds the newest child of one thread, its owner. Only the owner fills it,
 * and empties it with no lock; to make another child it takes the lock, and moves the last one to
 * the list. Any other thread empties the slot only under the lock. So a child that dies before its
 * next sibling is made costs no atomic instruction. While it moves, a child is briefly in both
 * places.
 *
 * Children go in the parent's header until threads contend for the lock. From then on each goes on
 * its creator's lane, which is another slot and list.
 *
 * A destroyed child may still be linked, waiting in a backlog (backlog.h). Callers have entered,
 * unless noted. */
#ifndef TN_POOL_SIBLINGS_H
#define TN_POOL_SIBLINGS_H

#include "pool/extra.h"

constexpr uintptr_t TN_LIST_LOCKED = 1;

/* Lane 0 stands for the parent's header, and its line holds the block's. */
constexpr unsigned TN_LANE_COUNT = (unsigned)(TN_LANES_BYTES / TN_CACHE_LINE_BYTES);

struct tn_lanes {
    struct tn_lane {
        alignas(TN_CACHE_LINE_BYTES) struct tarn_children children;
        _Atomic uint16_t slot_owner; /* set once, under the lane's lock */
    } lanes[TN_LANE_COUNT];
};

/* A locked list that a child is about to join. */
struct tn_place {
    struct tarn_children *list;
    tarn_pool *newest; /* on the list */
    unsigned lane;
    bool owns_slot;
};

TN_FAST struct tn_lanes *tn_lanes_of(const tarn_pool *parent)
{
    const struct tn_extra *const extra = tn_extra_of(parent);
    return TN_LIKELY(!extra) ? nullptr : atomic_load_explicit(&extra->lanes, memory_order_acquire);
}

/* The lane for a child that the thread with this number adds now. Consecutive threads are two lines
 * apart, since processors fetch lines in pairs. */
TN_FAST unsigned tn_lane_for(const tarn_pool *parent, unsigned thread_number)
{
    return TN_LIKELY(!tn_lanes_of(parent)) ? 0 : 1 + 2 * thread_number % (TN_LANE_COUNT - 1);
}

TN_FAST struct tarn_children *tn_children_of(tarn_pool *parent, unsigned lane)
{
    return TN_LIKELY(lane == 0) ? &parent->head.children
                                : &tn_lanes_of(parent)->lanes[lane].children;
}

TN_FAST unsigned tn_slot_owner(const tarn_pool *parent, unsigned lane)
{
    return TN_LIKELY(lane == 0) ? parent->lender
                                : TN_LOAD(tn_lanes_of(parent)->lanes[lane].slot_owner);
}

TN_FAST uintptr_t tn_list_word(const uintptr_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

TN_FAST tarn_pool *tn_slot_of(const struct tarn_children *list)
{
    return (tarn_pool *)tn_list_word(&list->slot);
}

TN_FAST void tn_slot_set(struct tarn_children *list, const tarn_pool *pool)
{
    __atomic_store_n(&list->slot, (uintptr_t)pool, __ATOMIC_RELEASE);
}

TN_FAST tarn_pool *tn_list_newest(const struct tarn_children *list)
{
    return (tarn_pool *)(tn_list_word(&list->list) & ~TN_LIST_LOCKED);
}

/* Any thread may ask. The slot is read first, so a true answer also means that no thread that
 * unlinked a child will touch the lock again. */
TN_FAST bool tn_children_are_none(const struct tarn_children *list)
{
    const uintptr_t slot = tn_list_word(&list->slot);
    return (slot | tn_list_word(&list->list)) == 0;
}

/* Whether the program itself keeps other threads off the parent's list, which then needs no lock.
 */
TN_FAST bool tn_siblings_are_private_layered(const tarn_pool *parent)
{
    return TN_LIKELY(!TN_LOAD(parent->layer->is_shared)) && TN_LIKELY(!TN_LOAD(parent->has_queued));
}

TN_FAST bool tn_siblings_are_private(const tarn_pool *parent)
{
    return tn_pool_has(parent, TN_POOL_LAYERED) && tn_siblings_are_private_layered(parent);
}

/* On success `*newest` is the list's newest child, or NULL. */
TN_FAST bool tn_list_try_lock(struct tarn_children *list, tarn_pool **newest)
{
    uintptr_t word = __atomic_load_n(&list->list, __ATOMIC_RELAXED) & ~TN_LIST_LOCKED;
    *newest = (tarn_pool *)word;
    return __atomic_compare_exchange_n(&list->list, &word, word | TN_LIST_LOCKED, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* The same, but it waits. It fails only for a caller that is cut off, whose own thread may hold the
 * lock. */
bool tn_list_lock(const struct tn_thread *self, struct tarn_children *list, tarn_pool **newest);

TN_FAST void tn_list_unlock(struct tarn_children *list, const tarn_pool *newest)
{
    __atomic_store_n(&list->list, (uintptr_t)newest, __ATOMIC_RELEASE);
}

/* The sibling that a child is about to follow, or NULL. */
static inline tarn_pool *tn_siblings_newest(const struct tn_place *place)
{
    tarn_pool *const in_slot = place->owns_slot ? tn_slot_of(place->list) : nullptr;
    return in_slot ? in_slot : place->newest;
}

TN_FAST void tn_siblings_link_and_unlock(const struct tn_place *place, tarn_pool *pool)
{
    tarn_pool *const listed = place->owns_slot ? tn_slot_of(place->list) : pool;
    pool->lane = (uint8_t)place->lane;
    pool->older = nullptr;
    if (listed) {
        TARN_STORE(listed->older, place->newest);
        if (place->newest)
            TARN_STORE(place->newest->newer, listed);
    }
    tarn_pool *const newest = listed ? listed : place->newest;
    if (place->owns_slot) {
        __atomic_store_n(&place->list->list, (uintptr_t)newest | TN_LIST_LOCKED, __ATOMIC_RELEASE);
        tn_slot_set(place->list, pool);
    }
    tn_list_unlock(place->list, newest);
}

/* Changes a locked list, and returns the newest child to unlock it with. */
TN_FAST tarn_pool *tn_siblings_unlink(struct tarn_children *list, tarn_pool *newest,
                                      const tarn_pool *pool)
{
    tarn_pool *const older = pool->older;
    if (pool == tn_slot_of(list)) {
        tn_slot_set(list, nullptr);
        return newest;
    }
    if (pool == newest)
        return older;
    TN_ASSERT(pool->newer->older == pool);
    TARN_STORE(pool->newer->older, older);
    if (older)
        TARN_STORE(older->newer, pool->newer);
    return newest;
}

/* Links a new pool if it can go in an empty slot of the caller's. The caller is not a guest. */
TN_FAST bool tn_siblings_try_slot(const struct tn_thread *self, tarn_pool *parent, unsigned lane,
                                  tarn_pool *pool)
{
    struct tarn_children *const list = tn_children_of(parent, lane);
    if (TN_UNLIKELY(tn_slot_owner(parent, lane) != self->number || tn_slot_of(list) ||
                    tn_pool_has(parent, TN_POOL_LAYERED)))
        return false;
    pool->lane = (uint8_t)lane;
    pool->older = nullptr;
    tn_slot_set(list, pool);
    return true;
}

/* Locks the list for the caller's next child, unless another thread has it or the lane is new. The
 * caller is not a guest. */
TN_FAST bool tn_siblings_try_lock_for_child(const struct tn_thread *self, tarn_pool *parent,
                                            struct tn_place *place)
{
    place->lane = tn_lane_for(parent, self->number);
    place->list = tn_children_of(parent, place->lane);
    const unsigned owner = tn_slot_owner(parent, place->lane);
    place->owns_slot = owner == self->number && !tn_pool_has(parent, TN_POOL_LAYERED);
    if (!tn_siblings_are_private(parent))
        return TN_LIKELY(owner != 0 && tn_list_try_lock(place->list, &place->newest));
    place->newest = tn_list_newest(place->list);
    return true;
}

/* Links a new pool, on the same terms. */
TN_FAST bool tn_siblings_try_add(const struct tn_thread *self, tarn_pool *parent, tarn_pool *pool)
{
    if (TN_LIKELY(!tn_extra_of(parent))
            ? tn_siblings_try_slot(self, parent, 0, pool)
            : tn_siblings_try_slot(self, parent, tn_lane_for(parent, self->number), pool))
        return true;
    struct tn_place place;
    if (!tn_siblings_try_lock_for_child(self, parent, &place))
        return false;
    tn_siblings_link_and_unlock(&place, pool);
    return true;
}

/* Unlinks a pool unless its list is locked. */
TN_FAST bool tn_siblings_try_remove(const struct tn_thread *self, const tarn_pool *pool)
{
    tarn_pool *const parent = pool->parent;
    const unsigned lane = pool->lane;
    struct tarn_children *const list = tn_children_of(parent, lane);
    if (TN_LIKELY(tn_slot_of(list) == pool && tn_slot_owner(parent, lane) == self->number)) {
        tn_slot_set(list, nullptr);
        return true;
    }
    /* While the parent is torn down, only a backlog's thread can come. */
    const bool is_private =
        tn_pool_has(parent, TN_POOL_LAYERED)
            ? tn_siblings_are_private(parent)
            : TN_LOAD(pool->state) == TN_POOL_DYING && !TN_LOAD(parent->has_queued);
    tarn_pool *newest = tn_list_newest(list);
    if (!is_private && TN_UNLIKELY(!tn_list_try_lock(list, &newest)))
        return false;
    tn_list_unlock(list, tn_siblings_unlink(list, newest, pool));
    return true;
}

/* A layered pool has no slot and no lanes, so a layer's fast paths use these two. They fail unless
 * the list is private or its lock is free. */
TN_FAST bool tn_siblings_try_lock_layered(tarn_pool *parent, struct tn_place *place)
{
    *place =
        (struct tn_place){&parent->head.children, tn_list_newest(&parent->head.children), 0, false};
    return tn_siblings_are_private_layered(parent) || tn_list_try_lock(place->list, &place->newest);
}

TN_FAST bool tn_siblings_try_remove_layered(const tarn_pool *pool)
{
    struct tn_place place;
    if (TN_UNLIKELY(!tn_pool_has(pool->parent, TN_POOL_LAYERED) ||
                    !tn_siblings_try_lock_layered(pool->parent, &place)))
        return false;
    tn_list_unlock(place.list, tn_siblings_unlink(place.list, place.newest, pool));
    return true;
}

/* The same, but it waits, and fails as tn_list_lock does. */
bool tn_siblings_remove(const struct tn_thread *self, const tarn_pool *pool);

/* Locks the list for the caller's next child of `parent`, or fails as tn_list_lock does. If another
 * thread has it, the parent may get lanes; the caller has then entered again, perhaps as another.
 */
bool tn_siblings_lock_for_child(struct tn_thread **self, tarn_pool *parent, struct tn_place *place);

TN_LAYER_API tarn_pool *tn_siblings_next_to_die_slowly(tarn_pool *parent);

/* For a teardown: a child that is the newest of its creator's, or NULL if none is left. It unlinks
 * the destroyed children that it meets. The children are quiet, and the caller is outside its gate.
 */
TN_FAST tarn_pool *tn_siblings_next_to_die(tarn_pool *parent)
{
    if (TN_UNLIKELY(tn_lanes_of(parent) || TN_LOAD(parent->has_queued)))
        return tn_siblings_next_to_die_slowly(parent);
    tarn_pool *const in_slot = tn_slot_of(&parent->head.children);
    return in_slot ? in_slot : tn_list_newest(&parent->head.children);
}

#endif
