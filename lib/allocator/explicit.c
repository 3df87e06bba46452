#include "allocator/explicit.h"

#include "heap/meta.h"
#include "os/lock.h"

tarn_allocator tn_default_allocator;

/* Taken after an allocator's own lock. */
static struct tn_lock lists_lock;

/* Under lists_lock. */
static struct tn_meta allocator_records = {.record_bytes = sizeof(tarn_allocator),
                                           .lock = &lists_lock};
static struct tn_link *stocked_allocators;

/* The guests' counterpart of tn_thread_cache.allocator_bytes. Any thread adds to it. */
static _Atomic size_t guests_allocator_bytes;

/* `bytes` has wrapped if the allocators have lost memory. */
TN_FAST void count_cached(struct tn_thread *self, size_t bytes)
{
    if (TN_LIKELY(!tn_thread_is_guest(self)))
        TN_ADD(tn_thread_cache_of(self)->allocator_bytes, bytes);
    else
        guests_allocator_bytes += bytes;
}

const _Atomic size_t *tn_explicit_guests_counter(void)
{
    return &guests_allocator_bytes;
}

tarn_allocator *tn_explicit_create(struct tn_thread *self)
{
    if (tn_thread_is_cut_off(self))
        return nullptr;
    tn_lock(&lists_lock);
    tarn_allocator *const allocator = tn_meta_take(&allocator_records);
    tn_unlock(&lists_lock);
    if (allocator) {
        allocator->references = 1;
        TN_STORE(allocator->max_free, TARN_UNLIMITED);
    }
    return allocator;
}

/* Takes a link off its list, and returns how many references that frees: one or none. */
static size_t delist_locked(struct tn_link *link)
{
    if (!link->back)
        return 0;
    tn_list_remove(link);
    *link = (struct tn_link){};
    return 1;
}

/* Moves one of the allocator's links to `list`, or to none. The caller has both locks, and a
 * reference of its own. */
static void relist_locked(tarn_allocator *allocator, struct tn_link *link, struct tn_link **list)
{
    allocator->references -= delist_locked(link);
    if (list) {
        tn_list_push(list, link);
        allocator->references++;
    }
}

TN_SLOW static void free_record(tarn_allocator *allocator)
{
    tn_lock(&lists_lock);
    tn_meta_give(&allocator_records, allocator);
    /* One idle slab is kept, for programs that make and destroy one allocator at a time. */
    if (allocator_records.idle_slabs > 1)
        tn_meta_shrink(&allocator_records);
    tn_unlock(&lists_lock);
}

/* Unlocks the allocator, and frees it if these were its last references. */
TN_FAST void drop_and_unlock(tarn_allocator *allocator, size_t references)
{
    TN_ASSERT(allocator->references >= references);
    const bool is_last = (allocator->references -= references) == 0;
    tn_spin_unlock(&allocator->lock);
    if (TN_UNLIKELY(is_last))
        free_record(allocator);
}

/* Returns the nodes that no longer fit. */
static struct tn_block *narrow_locked(struct tn_thread *self, tarn_allocator *allocator,
                                      size_t quota_bytes)
{
    struct tn_block *evicted = nullptr;
    const size_t old_bytes = tn_cache_free_bytes(&allocator->cache);
    tn_cache_narrow(&allocator->cache, quota_bytes, &evicted);
    count_cached(self, tn_cache_free_bytes(&allocator->cache) - old_bytes);
    return evicted;
}

static void destroy_and_drop(struct tn_thread *self, tarn_allocator *allocator, size_t references)
{
    tn_spin_lock(&allocator->lock);
    references += !allocator->is_destroyed;
    allocator->is_destroyed = true;
    TN_STORE(allocator->max_free, 0);
    struct tn_block *const evicted = narrow_locked(self, allocator, 0);
    tn_lock(&lists_lock);
    references += delist_locked(&allocator->stocked_link) + delist_locked(&allocator->owner_link);
    tn_unlock(&lists_lock);
    drop_and_unlock(allocator, references);
    if (evicted)
        tn_thread_cache_give(self, evicted);
}

void tn_explicit_destroy(struct tn_thread *self, tarn_allocator *allocator)
{
    if (!tn_thread_is_cut_off(self))
        destroy_and_drop(self, allocator, 0);
}

void tn_explicit_set_max_free(struct tn_thread *self, tarn_allocator *allocator, size_t bytes)
{
    if (tn_thread_is_cut_off(self))
        return;
    tn_spin_lock(&allocator->lock);
    TN_STORE(allocator->max_free, allocator->is_destroyed ? 0 : bytes);
    struct tn_block *const evicted = narrow_locked(self, allocator, bytes);
    tn_spin_unlock(&allocator->lock);
    tn_chain_give_to_heap(evicted);
}

void tn_explicit_hold(struct tn_thread *self, tarn_allocator *allocator)
{
    if (tn_thread_is_cut_off(self))
        return;
    tn_spin_lock(&allocator->lock);
    allocator->references++;
    tn_spin_unlock(&allocator->lock);
}

void tn_explicit_drop(struct tn_thread *self, tarn_allocator *allocator)
{
    tn_explicit_give(self, allocator, nullptr, 1);
}

void tn_explicit_set_owner(struct tn_thread *self, tarn_allocator *allocator, struct tn_link **list,
                           const void *owner)
{
    if (tn_thread_is_cut_off(self))
        return;
    tn_spin_lock(&allocator->lock);
    tn_lock(&lists_lock);
    allocator->owner = owner;
    relist_locked(allocator, &allocator->owner_link,
                  owner && !allocator->is_destroyed ? list : nullptr);
    tn_unlock(&lists_lock);
    tn_spin_unlock(&allocator->lock);
}

/* Returns one of the owner's allocators with the reference that its link had, or NULL. */
static tarn_allocator *disown_one(struct tn_link **list, const void *owner)
{
    tn_lock(&lists_lock);
    struct tn_link *link = *list;
    while (link && TN_LINKED(link, tarn_allocator, owner_link)->owner != owner)
        link = link->next;
    if (link)
        delist_locked(link);
    tn_unlock(&lists_lock);
    return link ? TN_LINKED(link, tarn_allocator, owner_link) : nullptr;
}

void tn_explicit_destroy_owned(struct tn_thread *self, struct tn_link **list, const void *owner)
{
    TN_ASSERT(!tn_thread_is_cut_off(self));
    for (tarn_allocator *allocator; (allocator = disown_one(list, owner));)
        destroy_and_drop(self, allocator, 1);
}

tarn_memnode *tn_explicit_take(struct tn_thread *self, tarn_allocator *allocator,
                               const struct tn_node_request *request, size_t references)
{
    TN_ASSERT_ENTERED();
    if (tn_thread_is_cut_off(self))
        return nullptr;
    tn_spin_lock(&allocator->lock);
    allocator->references += references;
    struct tn_block *evicted = nullptr;
    tarn_memnode *const node = tn_cache_take(&allocator->cache, request, &evicted);
    tn_spin_unlock(&allocator->lock);
    if (node)
        count_cached(self, -tn_node_bytes(node));
    for (struct tn_block *block = evicted; block; block = block->next)
        count_cached(self, -tn_node_bytes(tn_node_of(block)));
    if (TN_UNLIKELY(evicted))
        tn_chain_give_to_heap(evicted);
    return node;
}

/* An allocator with a quota is listed, so that epochs and trims need not walk all the others. */
TN_SLOW static bool widen_locked(tarn_allocator *allocator, size_t bytes)
{
    const bool had_quota = TN_LOAD(allocator->cache.quota_bytes) > 0;
    if (!tn_cache_make_room(&allocator->cache, bytes, TN_LOAD(allocator->max_free)))
        return false;
    if (!had_quota) {
        tn_lock(&lists_lock);
        relist_locked(allocator, &allocator->stocked_link, &stocked_allocators);
        tn_unlock(&lists_lock);
    }
    return true;
}

void tn_explicit_give(struct tn_thread *self, tarn_allocator *allocator, struct tn_block *chain,
                      size_t references)
{
    TN_ASSERT_ENTERED();
    if (tn_thread_is_cut_off(self))
        return;
    struct tn_block *refused = nullptr;
    bool has_widened = false;
    tn_spin_lock(&allocator->lock);
    while (chain) {
        struct tn_block *const block = chain;
        const size_t bytes = tn_node_bytes(tn_node_of(block));
        const bool is_pages = bytes >= TN_PAGE_BYTES;
        if (is_pages && TN_UNLIKELY(bytes > TN_LOAD(allocator->cache.room_bytes)))
            has_widened |= widen_locked(allocator, bytes);
        chain = block->next;
        if (is_pages && tn_cache_push(&allocator->cache, block, bytes))
            count_cached(self, bytes);
        else
            tn_chain_push(&refused, block);
    }
    drop_and_unlock(allocator, references);
    if ((refused = tn_cache_push_chain(tn_cache_of(self), refused)) || has_widened)
        tn_thread_cache_give(self, refused);
}

/* Returns an allocator with the reference that its link had, or NULL. */
static tarn_allocator *unstock_one(struct tn_link **list)
{
    tn_lock(&lists_lock);
    struct tn_link *const link = *list;
    if (link)
        delist_locked(link);
    tn_unlock(&lists_lock);
    return (tarn_allocator *)link;
}

void tn_explicit_shed_all(struct tn_thread *self)
{
    /* Those that are stocked again meanwhile go on the shared list, so the loop ends. */
    tn_lock(&lists_lock);
    tn_meta_shrink(&allocator_records);
    struct tn_link *pending = stocked_allocators;
    if (pending)
        pending->back = &pending;
    stocked_allocators = nullptr;
    tn_unlock(&lists_lock);
    for (tarn_allocator *allocator; (allocator = unstock_one(&pending));) {
        tn_spin_lock(&allocator->lock);
        struct tn_block *const evicted = narrow_locked(self, allocator, 0);
        drop_and_unlock(allocator, 1);
        tn_chain_give_to_heap(evicted);
    }
}

const char *tn_explicit_verify_all(size_t *quota_bytes)
{
    size_t free_bytes = 0;
    for (const struct tn_link *link = stocked_allocators; link; link = link->next) {
        const tarn_allocator *const allocator = (const tarn_allocator *)link;
        const char *const fault = tn_cache_verify(&allocator->cache, 0);
        if (fault || allocator->cache.quota_bytes > allocator->max_free)
            return fault ? fault : "an allocator exceeds its max_free";
        *quota_bytes += allocator->cache.quota_bytes;
        free_bytes += tn_cache_free_bytes(&allocator->cache);
    }
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));)
        free_bytes -= TN_LOAD(tn_thread_cache_of(record)->allocator_bytes);
    return free_bytes == guests_allocator_bytes ? nullptr : "the allocators' total is wrong";
}
