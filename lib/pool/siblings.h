/* A parent's lists of children, newest first. A list can be walked forward after every store.
 *
 * The parent's own list belongs to the first thread that links a child there, which then needs no
 * atomic instruction. Other threads share the guest list, under its lock; one that keeps coming, or
 * meets another there, gets an annex: a list of its own. So a connection that moves between many
 * workers pays for one further list, and a server's root gives each worker its own.
 *
 * A list with an owner is changed only inside the owner's gate, on a visit to it, or by the
 * parent's teardown. Another thread that destroys a child there does all but the unlinking, and
 * pushes the dead header on the list's queue. The owner drains that when it next adds a child; if
 * it stays away, whoever finds the backlog too long visits it.
 *
 * A loop that makes and destroys one child after another heats its list. The destroyed child then
 * *rests*: it stays linked at the head, rewound, until the next create revives it or a drain frees
 * it.
 *
 * Callers have entered as `self`, unless noted. */
#ifndef TN_POOL_SIBLINGS_H
#define TN_POOL_SIBLINGS_H

#include "pool/foreign.h"

#define TN_ANNEX_BRANCH_COUNT 4U

/* The guest list is the first annex. The others follow it through older_sibling, and hang below it
 * in a trie by the digits of their owners' numbers. All are added under the guest list's lock. */
struct tn_annex {
    struct tn_first_block header;
    tarn_pool *_Atomic branches[TN_ANNEX_BRANCH_COUNT];
    const struct tn_thread *last_guest;
    unsigned last_guest_streak;
};

_Static_assert(sizeof(struct tn_annex) <= TN_SMALLEST_CLASS_BYTES, "it fits its block");

static inline struct tn_annex *tn_annex_of(const tarn_pool *list)
{
    return (struct tn_annex *)tn_pool_block(list);
}

/* Pools that travel tend to arrive in the order they were made, so the next one's header and first
 * objects can start crossing from their maker's cache now. A wrong or stale address does no harm.
 */
TN_FAST void tn_siblings_prefetch_newer(const tarn_pool *pool)
{
    const uintptr_t start =
        (uintptr_t)TN_LOAD(pool->back) - offsetof(struct tn_first_block, pool.older_sibling);
#pragma GCC unroll 8
    for (size_t offset = 0; offset <= TN_SMALLEST_CLASS_BYTES; offset += TN_CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)(start + offset));
}

/* The list of `parent` that the caller owns, claimed now if it was nobody's; or NULL. */
TN_FAST tarn_pool *tn_siblings_own_list(struct tn_thread *self, tarn_pool *parent)
{
    struct tn_thread *owner = TN_LOAD(parent->list_owner);
    if (TN_LIKELY(owner == self))
        return parent;
    if (!owner) {
        tn_siblings_prefetch_newer(parent);
        if (atomic_compare_exchange_strong(&parent->list_owner, &owner, self))
            return parent;
    }
    tarn_pool *list = atomic_load_explicit(&parent->annexes, memory_order_acquire);
    for (uint32_t digits = self->number; list && TN_LOAD(list->list_owner) != self;
         digits /= TN_ANNEX_BRANCH_COUNT)
        list = atomic_load_explicit(&tn_annex_of(list)->branches[digits % TN_ANNEX_BRANCH_COUNT],
                                    memory_order_acquire);
    return list;
}

/* These two need the right to change the list. `older` is its first child. */
TN_FAST void tn_siblings_link_before(tarn_pool *list, tarn_pool *pool, tarn_pool *older)
{
    TN_STORE(pool->holder, list);
    TN_STORE(pool->older_sibling, older);
    TN_STORE(pool->back, &list->first_child);
    if (older)
        TN_STORE(older->back, &pool->older_sibling);
    TN_KEEP_ORDER();
    TN_STORE(list->first_child, pool);
}

TN_FAST void tn_siblings_unlink(tarn_pool *pool)
{
    tarn_pool *const older = TN_LOAD(pool->older_sibling);
    tarn_pool *_Atomic *const back = TN_LOAD(pool->back);
    TN_STORE(*back, older);
    if (older)
        TN_STORE(older->back, back);
    TN_KEEP_ORDER();
}

/* The resting child of a list, or NULL. */
TN_FAST tarn_pool *tn_siblings_resting(const tarn_pool *list)
{
    tarn_pool *const newest = TN_LOAD(list->first_child);
    return newest && TN_LOAD(newest->state) == TN_POOL_RESTING ? newest : NULL;
}

/* Whether tn_siblings_drain has anything to free. */
static inline bool tn_siblings_have_dead(const tarn_pool *list)
{
    return TN_LOAD(list->first_child) && (TN_LOAD(list->queue) || tn_siblings_resting(list));
}

/* Whether changing a list with no owner takes its lock. */
TN_FAST bool tn_siblings_need_lock(const tarn_pool *list)
{
    return !tn_pool_has(list, TN_POOL_FOREIGN) || tn_foreign_is_shared(list);
}

/* Finds or makes the list that the caller's next child of `parent` goes on, ready to be linked to.
 * Returns NULL if memory is exhausted. */
__attribute__((nonnull)) tarn_pool *tn_siblings_choose_list(struct tn_thread *self,
                                                            tarn_pool *parent);

/* Links a pool into a list that tn_siblings_choose_list gave. It fails only for a caller that is
 * cut off. */
bool tn_siblings_add(struct tn_thread *self, tarn_pool *list, tarn_pool *pool);

/* Reviews the newest child of such a list for the caller's size hint, if it is of that kind and the
 * list is not busy. */
void tn_siblings_review_newest(struct tn_thread *self, tarn_pool *list, size_t hint_key);

/* Unlinks a pool whose list has no owner, or one that the caller is or is visiting. */
void tn_siblings_remove(tarn_pool *pool);

/* Unlinks and frees the header of a destroyed pool, or queues it. Returns NULL, or a list to pass
 * to tn_siblings_relieve once outside the gate. */
tarn_pool *tn_siblings_bury(struct tn_thread *self, tarn_pool *pool);
void tn_siblings_relieve(tarn_pool *list);

/* Called at a tick, by the list's owner. Two in a row on one list make it hot. */
void tn_siblings_note_tick(struct tn_thread *self, tarn_pool *list);

/* Frees the dead and the resting on a list that the caller may change. */
void tn_siblings_drain(struct tn_thread *self, tarn_pool *list);

/* For teardown: moves all children to the parent's own list, which becomes the caller's, and drops
 * the dead. Each thread's children keep their order. */
void tn_siblings_gather(struct tn_thread *self, tarn_pool *parent);

/* Makes roots of the children on the parent's own list. It needs no memory. */
void tn_siblings_orphan(struct tn_thread *self, tarn_pool *parent);

/* Drains every list in the process. Every thread is stopped. */
void tn_siblings_drain_all(struct tn_thread *self);

#endif
