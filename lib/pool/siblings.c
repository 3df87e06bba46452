#include "pool/siblings.h"

#include "pool/quarantine.h"
#include "pool/sizing.h"
#include "pool/walk.h"
#include "pool/watch.h"

enum {
    /* A guest that adds this many children in a row gets an annex. */
    ANNEX_STREAK = 32,
    /* The owner of a list with CROWD_CHILDREN or more lets LONG_PATIENCE dead ones gather, so that
     * the queue's cache line seldom changes hands. On a shorter list the first is mail. */
    CROWD_CHILDREN = 8,
    LONG_PATIENCE = 32,
    /* This many dead headers, of 2 KiB at most, are worth the microseconds of a visit. */
    MAX_BACKLOG = 384
};

/* Static, so that a pool can always become a root. */
static struct tn_annex world_guests = {
    .header.pool = {.holder = &tn_world.pool, .flags = TN_POOL_ANNEX | TN_POOL_ORDERED}};

struct tn_first_block tn_world = {
    .pool = {.annexes = &world_guests.header.pool, .flags = TN_POOL_WATCHED}};

/* Set by any thread, and cleared with all of them stopped. */
static atomic_bool may_have_dead;

static void note_possible_dead(void)
{
    if (!TN_LOAD(may_have_dead))
        TN_STORE(may_have_dead, true);
}

static void free_header(struct tn_thread *self, tarn_pool *pool)
{
    if (tn_is_watched(pool))
        tn_quarantine_header(self, pool);
    else
        tn_cache_free_small(&self->cache, pool->size_class, tn_pool_block(pool));
}

static tarn_pool *make_annex(struct tn_thread *self, tarn_pool *parent, struct tn_thread *owner)
{
    struct tn_annex *const annex = (struct tn_annex *)tn_cache_take_small(&self->cache, 0);
    if (!annex)
        return NULL;
    *annex = (struct tn_annex){
        .header.pool = {.holder = parent,
                        .list_owner = owner,
                        .flags = owner ? TN_POOL_ANNEX : TN_POOL_ANNEX | TN_POOL_ORDERED}};
    return &annex->header.pool;
}

static tarn_pool *guest_list(struct tn_thread *self, tarn_pool *parent)
{
    tarn_pool *guests = parent->annexes;
    if (guests) {
        tn_race_note_acquire((void *)&parent->annexes);
        return guests;
    }
    if (!TN_LOAD(parent->first_child))
        TN_STORE(tn_sizing_hint(self, parent)->travels, true);
    tarn_pool *const made = make_annex(self, parent, NULL);
    tn_race_note_release((void *)&parent->annexes);
    if (!made || atomic_compare_exchange_strong(&parent->annexes, &guests, made))
        return made;
    free_header(self, made);
    return guests;
}

static void publish_annex_locked(tarn_pool *guests, tarn_pool *annex, uint32_t digits)
{
    TN_STORE(annex->older_sibling, TN_LOAD(guests->older_sibling));
    TN_KEEP_ORDER();
    TN_STORE(guests->older_sibling, annex);
    for (tarn_pool *list = guests;; digits /= TN_ANNEX_BRANCH_COUNT) {
        tarn_pool *_Atomic *const branch =
            &tn_annex_of(list)->branches[digits % TN_ANNEX_BRANCH_COUNT];
        if (!(list = TN_LOAD(*branch))) {
            atomic_store_explicit(branch, annex, memory_order_release);
            return;
        }
    }
}

/* Returns a new annex if the guest has earned one, else the guest list. */
static tarn_pool *receive_guest(struct tn_thread *self, tarn_pool *guests)
{
    struct tn_annex *const record = tn_annex_of(guests);
    const bool is_contended = !tn_spin_try_lock(&guests->list_lock);
    if (is_contended)
        tn_spin_lock(&guests->list_lock);
    record->last_guest_streak = record->last_guest == self ? record->last_guest_streak + 1 : 1;
    record->last_guest = self;
    tarn_pool *annex = NULL;
    if ((is_contended || record->last_guest_streak >= ANNEX_STREAK) &&
        (annex = make_annex(self, TN_LOAD(guests->holder), self)))
        publish_annex_locked(guests, annex, self->number);
    tn_spin_unlock(&guests->list_lock);
    return annex ? annex : guests;
}

tarn_pool *tn_siblings_choose_list(struct tn_thread *self, tarn_pool *parent)
{
    if (tn_pool_has(parent, TN_POOL_ORDERED))
        return parent;
    if (tn_thread_is_cut_off(self))
        return guest_list(self, parent);
    tarn_pool *const list = tn_siblings_own_list(self, parent);
    if (list) {
        if (TN_LOAD(list->has_mail) || tn_siblings_resting(list))
            tn_siblings_drain(self, list);
        return list;
    }
    tarn_pool *const guests = guest_list(self, parent);
    return guests ? receive_guest(self, guests) : NULL;
}

TN_FAST bool needs_lock(const tarn_pool *list)
{
    return tn_pool_has(list, TN_POOL_ORDERED) && tn_siblings_need_lock(list);
}

bool tn_siblings_add(struct tn_thread *self, tarn_pool *list, tarn_pool *pool)
{
    const bool is_locked = needs_lock(list);
    if (is_locked && !tn_spin_try_lock(&list->list_lock)) {
        if (tn_thread_is_cut_off(self))
            return false; /* the interrupted call may be the one that holds it */
        tn_spin_lock(&list->list_lock);
    }
    tn_siblings_link_before(list, pool, TN_LOAD(list->first_child));
    if (is_locked)
        tn_spin_unlock(&list->list_lock);
    return true;
}

void tn_siblings_review_newest(struct tn_thread *self, tarn_pool *list, size_t hint_key)
{
    const bool is_locked = needs_lock(list);
    if (is_locked && !tn_spin_try_lock(&list->list_lock))
        return;
    const tarn_pool *const newest = TN_LOAD(list->first_child);
    if (newest && newest->hint_key == hint_key)
        tn_sizing_review(&self->size_hints[hint_key], newest, 1);
    if (is_locked)
        tn_spin_unlock(&list->list_lock);
}

void tn_siblings_remove(tarn_pool *pool)
{
    tarn_pool *const list = TN_LOAD(pool->holder);
    const bool is_locked = needs_lock(list);
    if (is_locked)
        tn_spin_lock(&list->list_lock);
    tn_siblings_unlink(pool);
    if (is_locked)
        tn_spin_unlock(&list->list_lock);
}

/* Returns the backlog. Once the header is queued, the list's owner may free it at any moment. */
static unsigned enqueue(tarn_pool *list, tarn_pool *pool)
{
    struct tn_block *const block = tn_pool_block(pool);
    note_possible_dead();
    TN_STORE(pool->state, TN_POOL_DEAD);
    *block = (struct tn_block){.next = TN_LOAD(list->queue)};
    tn_race_note_release((void *)&list->queue);
    struct tn_block *older = block->next;
    while (!atomic_compare_exchange_weak(&list->queue, &older, block))
        block->next = older;

    const unsigned backlog = older ? (unsigned)tn_min(TN_LOAD(list->backlog) + 1U, MAX_BACKLOG) : 1;
    TN_STORE(list->backlog, (uint16_t)backlog);
    if (backlog >= TN_LOAD(list->patience) && !TN_LOAD(list->has_mail))
        TN_STORE(list->has_mail, true);
    return backlog;
}

tarn_pool *tn_siblings_bury(struct tn_thread *self, tarn_pool *pool)
{
    tarn_pool *const list = TN_LOAD(pool->holder);
    const struct tn_thread *const owner = TN_LOAD(list->list_owner);
    if (tn_thread_is_cut_off(self)) {
        enqueue(list, pool);
    } else if (owner && owner != self) {
        if (enqueue(list, pool) == MAX_BACKLOG)
            return list;
    } else {
        tn_siblings_remove(pool);
        free_header(self, pool);
    }
    return NULL;
}

void tn_siblings_relieve(tarn_pool *list)
{
    struct tn_thread *const self = tn_visit_begin(TN_LOAD(list->list_owner));
    if (self) {
        tn_siblings_drain(self, list);
        tn_visit_end();
    }
}

void tn_siblings_note_tick(struct tn_thread *self, tarn_pool *list)
{
    /* The mark tells a list from a new one at the same address. A cache that may keep no blocks
     * must not keep them this way either. */
    const bool is_hot =
        self->ticked_list == list && list->was_ticked && self->cache.bin_credit_bytes > 0;
    self->hot_list = is_hot ? list : NULL;
    self->ticked_list = list;
    if (!list->was_ticked)
        list->was_ticked = true;
    if (is_hot)
        note_possible_dead();
}

static bool is_crowded(const tarn_pool *list)
{
    const tarn_pool *child = TN_LOAD(list->first_child);
    for (unsigned count = 1; child && count < CROWD_CHILDREN; count++)
        child = TN_LOAD(child->older_sibling);
    return child != NULL;
}

void tn_siblings_drain(struct tn_thread *self, tarn_pool *list)
{
    tarn_pool *const resting =
        tn_pool_has(list, TN_POOL_ORDERED) ? NULL : tn_siblings_resting(list);
    if (resting) {
        tn_siblings_unlink(resting);
        free_header(self, resting);
    }
    TN_STORE(list->has_mail, false);
    struct tn_block *block = atomic_exchange(&list->queue, NULL);
    tn_race_note_acquire((void *)&list->queue);
    while (block) {
        tarn_pool *const pool = tn_pool_in(block);
        block = block->next;
        tn_siblings_remove(pool);
        free_header(self, pool);
    }
    TN_STORE(list->patience, is_crowded(list) ? LONG_PATIENCE : 0);
}

/* Puts the children of `from` in front of those of `to`. It only follows links forward. */
static void splice(tarn_pool *from, tarn_pool *to)
{
    tarn_pool *const first = TN_LOAD(from->first_child);
    tarn_pool *const older = TN_LOAD(to->first_child);
    tarn_pool *last = NULL;
    for (tarn_pool *child = first; child; child = TN_LOAD(child->older_sibling)) {
        TN_STORE(child->holder, to);
        last = child;
    }
    if (!last)
        return;
    TN_STORE(from->first_child, NULL);
    TN_KEEP_ORDER();
    TN_STORE(last->older_sibling, older);
    if (older)
        TN_STORE(older->back, &last->older_sibling);
    TN_STORE(first->back, &to->first_child);
    TN_KEEP_ORDER();
    TN_STORE(to->first_child, first);
}

/* What a caller that is cut off does in place of draining: the dead leak. */
static void skip_dead(tarn_pool *parent)
{
    tarn_pool *child = TN_LOAD(parent->first_child);
    while (child && tn_pool_is_gone(child))
        child = TN_LOAD(child->older_sibling);
    TN_STORE(parent->queue, NULL);
    TN_STORE(parent->first_child, child);
    if (child)
        TN_STORE(child->back, &parent->first_child);
}

void tn_siblings_gather(struct tn_thread *self, tarn_pool *parent)
{
    const bool is_cut_off = tn_thread_is_cut_off(self);
    if (!is_cut_off && tn_siblings_have_dead(parent))
        tn_siblings_drain(self, parent);
    /* The guest list comes first, so a thread's later children, in its annex, end up ahead. */
    for (tarn_pool *annex; (annex = TN_LOAD(parent->annexes));) {
        if (!is_cut_off && tn_siblings_have_dead(annex))
            tn_siblings_drain(self, annex);
        splice(annex, parent);
        TN_STORE(parent->annexes, TN_LOAD(annex->older_sibling));
        TN_KEEP_ORDER();
        free_header(self, annex);
    }
    if (is_cut_off)
        skip_dead(parent);
    else if (!tn_pool_has(parent, TN_POOL_ORDERED))
        TN_STORE(parent->list_owner, self);
}

void tn_siblings_orphan(struct tn_thread *self, tarn_pool *parent)
{
    tarn_pool *const guests = &world_guests.header.pool;
    if (tn_thread_is_cut_off(self))
        return; /* the parent's header leaks, so they can stay */
    tn_siblings_drain(self, parent);
    tn_spin_lock(&guests->list_lock);
    splice(parent, guests);
    tn_spin_unlock(&guests->list_lock);
}

void tn_siblings_drain_all(struct tn_thread *self)
{
    if (!atomic_exchange(&may_have_dead, false))
        return;
    for (struct tn_thread *thread = tn_visit_first_thread(); thread; thread = thread->next)
        thread->hot_list = NULL;
    for (struct tn_walk walk = tn_walk_from(&tn_world.pool); walk.pool; tn_walk_next_header(&walk))
        if (tn_siblings_have_dead(walk.pool))
            tn_siblings_drain(self, walk.pool);
}
