#include "allocator/thread_cache.h"

#include "heap/heap.h"
#include "heap/quota.h"
#include "os/lock.h"

/* An adaptive max_free starts at what a busy request loop turns over, and grows by what the thread
 * passes down and then takes again. Past the upper bound the page heap's lock costs little beside
 * the work of filling the nodes. */
static constexpr size_t FIRST_MAX_FREE_BYTES = TN_MIB;
static constexpr size_t LAST_MAX_FREE_BYTES = 32 * TN_MIB;
static constexpr size_t MOST_EARNED_BYTES = LAST_MAX_FREE_BYTES - FIRST_MAX_FREE_BYTES;

/* A batch is this share of what the thread has fetched before, so a quiet thread strands little. */
enum { FETCHED_PER_BATCH = 4 };

/* Any thread reads and writes these. */
static atomic_bool is_max_free_set;
static _Atomic size_t set_max_free_bytes;

size_t tn_thread_cache_max_free(struct tn_thread *self)
{
    return is_max_free_set ? set_max_free_bytes
                           : FIRST_MAX_FREE_BYTES + tn_thread_cache_of(self)->earned_bytes;
}

void tn_thread_caches_set_max_free(size_t bytes)
{
    set_max_free_bytes = bytes;
    is_max_free_set = true;
}

static bool widen(struct tn_thread *self, size_t bytes)
{
    return !tn_thread_is_guest(self) &&
           tn_cache_make_room(tn_cache_of(self), bytes, tn_thread_cache_max_free(self));
}

bool tn_thread_cache_make_room(struct tn_thread *self, size_t bytes)
{
    if (bytes <= TN_LOAD(tn_cache_of(self)->room_bytes))
        return true;
    if (!widen(self, bytes))
        return false;
    tn_pages_settle();
    return true;
}

/* A miss shows which sizes are wanted now. If the cache is full of others, some make way, so that
 * `bytes` can be kept when they come back. */
static void prepare_for_miss(struct tn_thread *self, size_t bytes, bool is_batch)
{
    struct tn_thread_cache *const own = tn_thread_cache_of(self);
    const size_t retaken_bytes = tn_min(bytes, own->overflow_bytes);
    own->overflow_bytes -= retaken_bytes;
    own->earned_bytes = tn_min(own->earned_bytes + retaken_bytes, MOST_EARNED_BYTES);
    const bool is_minor = bytes <= tn_min(TN_LOAD(own->cache.quota_bytes) / 2, TN_INDEXED_BYTES);
    if (!(is_minor || is_batch) || tn_thread_cache_make_room(self, bytes) || !is_minor)
        return;
    struct tn_block *evicted = nullptr;
    tn_cache_evict(&own->cache, bytes, &evicted);
    tn_chain_give_to_heap(evicted);
}

/* Returns one block of a size class, and leaves the rest of its batch in the bin, which is empty.
 */
static struct tn_block *fetch_batch(struct tn_thread *self, size_t bytes)
{
    struct tn_thread_cache *const own = tn_thread_cache_of(self);
    size_t spares = tn_min(own->fetched_bytes / FETCHED_PER_BATCH / bytes, TN_BATCH_BLOCKS - 1);
    if (!tn_thread_is_guest(self)) {
        prepare_for_miss(self, (spares + 1) * bytes, spares > 0);
        spares = tn_min(spares, TN_LOAD(own->cache.room_bytes) / bytes);
        own->fetched_bytes = tn_min(own->fetched_bytes + (spares + 1) * bytes, TN_MIB);
    }
    const struct tn_batch batch = tn_central_take(tn_class_of(bytes), (unsigned)spares + 1);
    if (batch.count > 1) {
        own->cache.free[tn_bin_of(bytes)] = batch.first->next;
        TN_SUBTRACT(own->cache.room_bytes, (batch.count - 1) * bytes);
    }
    return batch.first;
}

static struct tn_block *fetch_pages(struct tn_thread *self, struct tn_node_request *request)
{
    if (!tn_thread_is_guest(self))
        prepare_for_miss(self, request->bytes, false);
    const struct tn_span *const span =
        tn_pages_take(request->bytes >> TN_PAGE_SHIFT, TN_SPAN_WHOLE, &request->pages);
    return span ? (void *)tn_span_start(span) : nullptr;
}

tarn_memnode *tn_thread_cache_take(struct tn_thread *self, struct tn_node_request *request)
{
    TN_ASSERT_ENTERED();
    struct tn_block *evicted = nullptr;
    tarn_memnode *node = tn_cache_take(tn_cache_of(self), request, &evicted);
    if (evicted)
        tn_chain_give_to_heap(evicted);
    if (node || (tn_thread_is_cut_off(self) && tn_lock_is_any_held()))
        return node;
    node = tn_node_of(request->bytes < TN_PAGE_BYTES ? fetch_batch(self, request->bytes)
                                                     : fetch_pages(self, request));
    if (node)
        node->marked_bytes = request->bytes;
    return node;
}

/* Passes down most of a batch with a small block that does not fit, so that the next ones will. */
static void spill_bin(struct tn_cache *cache, size_t bytes, struct tn_block **refused)
{
    struct tn_block *block;
    for (unsigned count = 1; count < TN_BATCH_BLOCKS && (block = tn_cache_pop(cache, bytes));
         count++) {
        tn_node_of(block)->marked_bytes = bytes;
        tn_chain_push(refused, block);
    }
}

/* Once the quotas together are too much, each cache that overflows gives up half of its own at
 * most. Those that hold all that their threads need can wait for the epoch. */
static void make_way(struct tn_cache *cache, struct tn_block **evicted)
{
    const size_t excess = tn_excess(tn_budget_granted(), tn_quota_total());
    const size_t quota_bytes = TN_LOAD(cache->quota_bytes);
    if (excess > 0)
        tn_cache_narrow(cache, quota_bytes - tn_min(excess, quota_bytes / 2), evicted);
}

void tn_thread_cache_give(struct tn_thread *self, struct tn_block *chain)
{
    TN_ASSERT_ENTERED();
    struct tn_thread_cache *const own = tn_thread_cache_of(self);
    if (tn_thread_is_guest(self)) {
        if (!tn_thread_is_cut_off(self))
            tn_chain_give_to_heap(chain);
        return;
    }
    /* One call to the page heap lets it join the nodes before it releases any. */
    struct tn_block *refused = nullptr;
    while ((chain = tn_cache_push_chain(&own->cache, chain))) {
        struct tn_block *const block = chain;
        const size_t bytes = tn_node_bytes(tn_node_of(block));
        if (widen(self, bytes))
            continue;
        const size_t room_bytes = TN_LOAD(own->cache.room_bytes);
        chain = block->next;
        tn_chain_push(&refused, block);
        if (bytes < TN_PAGE_BYTES)
            spill_bin(&own->cache, bytes, &refused);
        const size_t passed_bytes = bytes + TN_LOAD(own->cache.room_bytes) - room_bytes;
        own->overflow_bytes = tn_min(own->overflow_bytes + passed_bytes, MOST_EARNED_BYTES);
    }
    if (refused)
        make_way(&own->cache, &refused);
    tn_chain_give_to_heap(refused);
}

void tn_thread_cache_shed(struct tn_thread *record)
{
    struct tn_thread_cache *const own = tn_thread_cache_of(record);
    struct tn_block *evicted = nullptr;
    tn_cache_narrow(&own->cache, 0, &evicted);
    own->earned_bytes /= 2;
    own->overflow_bytes = own->fetched_bytes = 0;
    tn_chain_give_to_heap(evicted);
}
