#include "allocator/explicit.h"

#include "heap/heap.h"
#include "heap/meta.h"
#include "os/checking.h"
#include "os/poison.h"

/* There may be an allocator for each connection, so each keeps little credit unused: this, and as
 * much as it has in use. */
#define TOLERATED_CREDIT_BYTES (128 * TN_KIB)

/* With an allocator for each of 100,000 connections, a bucket has two dozen. */
enum { OWNER_BUCKET_BITS = 12 };

tarn_allocator tn_default_allocator;

static struct tn_spin_lock list_lock;

/* Under list_lock. */
static struct tn_meta allocator_records = {.record_bytes = sizeof(tarn_allocator)};
static struct tn_link *all_allocators;
static struct tn_link *owner_buckets[1 << OWNER_BUCKET_BITS];

static struct tn_link **bucket_of(const void *owner)
{
    return &owner_buckets[tn_hash((uintptr_t)owner, OWNER_BUCKET_BITS)];
}

tarn_allocator *tn_explicit_create(struct tn_thread *self)
{
    if (tn_thread_is_cut_off(self))
        return NULL;
    tn_spin_lock(&list_lock);
    tarn_allocator *const allocator = tn_meta_take(&allocator_records);
    if (allocator) {
        allocator->references = 1;
        TN_STORE(allocator->max_free, TARN_UNLIMITED);
        tn_list_push(&all_allocators, &allocator->link);
    }
    tn_spin_unlock(&list_lock);
    return allocator;
}

static void set_owner_locked(tarn_allocator *allocator, const void *owner)
{
    if (allocator->owner)
        tn_list_remove(&allocator->owner_link);
    allocator->owner = owner;
    if (owner)
        tn_list_push(bucket_of(owner), &allocator->owner_link);
}

/* Unlocks the allocator, and frees it if these were its last references. */
static void drop_and_unlock(tarn_allocator *allocator, size_t references)
{
    const bool is_last = (allocator->references -= references) == 0;
    tn_spin_unlock(&allocator->lock);
    if (!is_last)
        return;
    tn_spin_lock(&list_lock);
    set_owner_locked(allocator, NULL);
    tn_list_remove(&allocator->link);
    tn_meta_give(&allocator_records, allocator);
    /* One idle slab is kept, for programs that make and destroy one allocator at a time. */
    if (allocator_records.idle && allocator_records.idle->next)
        tn_meta_shrink(&allocator_records);
    tn_spin_unlock(&list_lock);
}

void tn_explicit_destroy(struct tn_thread *self, tarn_allocator *allocator)
{
    if (tn_thread_is_cut_off(self))
        return;
    struct tn_block *evicted = NULL;
    tn_spin_lock(&allocator->lock);
    const bool had_handle = !allocator->is_destroyed;
    allocator->is_destroyed = true;
    TN_STORE(allocator->max_free, 0);
    tn_index_evict(&allocator->index, 0, &evicted);
    tn_index_repay_unused(&allocator->index, 0);
    drop_and_unlock(allocator, had_handle);
    tn_cache_give(&self->cache, evicted);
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
    tn_node_give(self, allocator, NULL, 1);
}

void tn_explicit_set_owner(struct tn_thread *self, tarn_allocator *allocator, const void *owner)
{
    if (tn_thread_is_cut_off(self))
        return;
    tn_spin_lock(&list_lock);
    set_owner_locked(allocator, owner);
    tn_spin_unlock(&list_lock);
}

/* Returns one allocator that `owner` has yet to destroy, or NULL. */
static tarn_allocator *disown_one(const void *owner)
{
    tarn_allocator *found = NULL;
    tn_spin_lock(&list_lock);
    for (struct tn_link *link = *bucket_of(owner); link && !found;) {
        tarn_allocator *const allocator = TN_LINKED(link, tarn_allocator, owner_link);
        link = link->next;
        if (allocator->owner != owner)
            continue;
        set_owner_locked(allocator, NULL);
        /* One that was destroyed by hand may be losing its last reference on another thread. */
        tn_spin_lock(&allocator->lock);
        if (!allocator->is_destroyed)
            found = allocator;
        tn_spin_unlock(&allocator->lock);
    }
    tn_spin_unlock(&list_lock);
    return found;
}

void tn_explicit_destroy_owned(struct tn_thread *self, const void *owner)
{
    if (tn_thread_is_cut_off(self))
        return;
    for (tarn_allocator *allocator; (allocator = disown_one(owner));)
        tn_explicit_destroy(self, allocator);
}

tarn_memnode *tn_node_take(struct tn_thread *self, tarn_allocator *allocator,
                           struct tn_node_request *request, size_t references)
{
    tarn_memnode *node = NULL;
    if (allocator && request->bytes >= TN_PAGE_BYTES && !tn_thread_is_cut_off(self)) {
        tn_spin_lock(&allocator->lock);
        allocator->references += references;
        node = tn_index_take(&allocator->index, request);
        tn_index_repay_unused(&allocator->index, TOLERATED_CREDIT_BYTES + allocator->index.bytes);
        tn_spin_unlock(&allocator->lock);
    }
    if (!node)
        node = tn_cache_take(&self->cache, request);
    if (tn_checking_may_be_on() && node)
        tn_poison_allow(node, tn_node_bytes(node));
    return node;
}

/* Buys credit for the node, with the thread's unused credit if the budget has no other. */
static bool afford_locked(struct tn_thread *self, tarn_allocator *allocator, size_t bytes)
{
    struct tn_node_index *const index = &allocator->index;
    if (index->bytes + bytes > allocator->max_free)
        return false;
    if (tn_index_afford(index, bytes, allocator->max_free))
        return true;
    tn_index_repay_unused(&self->cache.index, 0);
    return tn_index_afford(index, bytes, allocator->max_free);
}

/* Returns the nodes that the allocator does not keep. */
static struct tn_block *keep_what_fits(struct tn_thread *self, tarn_allocator *allocator,
                                       struct tn_block *chain, size_t references)
{
    struct tn_block *refused = NULL;
    bool has_bought_credit = false;
    tn_spin_lock(&allocator->lock);
    while (chain) {
        tarn_memnode *const node = tn_node_of(chain);
        const size_t bytes = tn_node_bytes(node);
        chain = chain->next;
        if (bytes >= TN_PAGE_BYTES && tn_index_push(&allocator->index, node))
            continue;
        if (bytes >= TN_PAGE_BYTES && afford_locked(self, allocator, bytes))
            has_bought_credit = tn_index_push(&allocator->index, node);
        else
            tn_chain_push(&refused, &node->block);
    }
    drop_and_unlock(allocator, references);
    if (has_bought_credit)
        tn_pages_settle();
    return refused;
}

void tn_node_give(struct tn_thread *self, tarn_allocator *allocator, struct tn_block *chain,
                  size_t references)
{
    if (allocator && !tn_thread_is_cut_off(self))
        chain = keep_what_fits(self, allocator, chain, references);
    if ((chain = tn_cache_push_chain(&self->cache, chain)))
        tn_cache_give(&self->cache, chain);
}

tarn_allocator *tn_explicit_next(const tarn_allocator *previous)
{
    return (tarn_allocator *)(previous ? previous->link.next : all_allocators);
}

void tn_explicit_shed_all(size_t kept_bytes)
{
    for (tarn_allocator *allocator = NULL; (allocator = tn_explicit_next(allocator));) {
        tn_index_shed(&allocator->index, kept_bytes);
        kept_bytes -= allocator->index.bytes;
    }
}

void tn_explicit_shrink_records(void)
{
    tn_meta_shrink(&allocator_records);
}
