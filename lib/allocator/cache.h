/* A cache: the free[] index of one thread or one explicit allocator.
 *
 *     room_bytes + the cached blocks + what is booked = quota_bytes
 *
 * The quota is reserved from the heap's ceiling as it is needed, and given up when the cache is
 * shed. Zeroed, a cache is empty and has no room. The caller has it to itself, though any thread
 * may read the two counters. */
#ifndef TN_ALLOCATOR_CACHE_H
#define TN_ALLOCATOR_CACHE_H

#include "allocator/memnode.h"

#include <stdckdint.h>

/* Nodes up to 512 KiB of data have a bin for their size. Each further bin costs every cache a word.
 */
constexpr unsigned TN_INDEXED_PAGES = 129;
constexpr size_t TN_INDEXED_BYTES = TN_INDEXED_PAGES * TN_PAGE_BYTES;

/* No two size classes are closer than this. */
constexpr unsigned TN_CLASS_STEP_BYTES = 128;
constexpr size_t TN_CLASS_BINS = TN_LARGEST_CLASS_BYTES / TN_CLASS_STEP_BYTES;
constexpr size_t TN_BIN_COUNT = TN_CLASS_BINS + TN_INDEXED_PAGES + 1;

struct tn_cache {
    _Atomic size_t room_bytes;
    _Atomic size_t quota_bytes;
    struct tn_block *free[TN_BIN_COUNT]; /* by size; free[0] has the nodes that are too large */
};

/* The bin for blocks of `bytes`, which is at most TN_INDEXED_BYTES. It takes no branch. */
TN_FAST size_t tn_bin_of(size_t bytes)
{
    return tn_min(bytes / TN_CLASS_STEP_BYTES, TN_CLASS_BINS + (bytes >> TN_PAGE_SHIFT));
}

/* A block of exactly `bytes`, which is at most TN_INDEXED_BYTES, or NULL. */
TN_FAST struct tn_block *tn_cache_pop(struct tn_cache *cache, size_t bytes)
{
    struct tn_block **const bin = &cache->free[tn_bin_of(bytes)];
    struct tn_block *const block = *bin;
    if (TN_LIKELY(block)) {
        *bin = block->next;
        TN_ADD(cache->room_bytes, bytes);
    }
    return block;
}

/* Takes room for free memory that lies elsewhere, if there is any. */
TN_FAST bool tn_cache_book(struct tn_cache *cache, size_t bytes)
{
    size_t room_bytes;
    if (TN_UNLIKELY(ckd_sub(&room_bytes, TN_LOAD(cache->room_bytes), bytes)))
        return false;
    TN_STORE(cache->room_bytes, room_bytes);
    return true;
}

/* Fails if there is no room. A block above TN_INDEXED_BYTES is a node. */
TN_FAST bool tn_cache_push(struct tn_cache *cache, struct tn_block *block, size_t bytes)
{
    if (!tn_cache_book(cache, bytes))
        return false;
    tn_chain_push(&cache->free[bytes <= TN_INDEXED_BYTES ? tn_bin_of(bytes) : 0], block);
    return true;
}

/* Caches nodes from the front of a chain while there is room, and returns the rest. */
TN_FAST struct tn_block *tn_cache_push_chain(struct tn_cache *cache, struct tn_block *chain)
{
    for (struct tn_block *next; chain; chain = next) {
        next = chain->next;
        if (!tn_cache_push(cache, chain, tn_node_bytes(tn_node_of(chain))))
            break;
    }
    return chain;
}

static inline size_t tn_cache_free_bytes(const struct tn_cache *cache)
{
    return tn_excess(TN_LOAD(cache->quota_bytes), TN_LOAD(cache->room_bytes));
}

/* A node for a request of any size, or NULL. It is never more than a quarter too large.
 *
 * If none in free[0] will do and the heap has a shortfall, they all go to `evicted`, and their
 * quota with them. The caller gives them to the heap before it asks there: joined, they serve any
 * size. */
tarn_memnode *tn_cache_take(struct tn_cache *cache, const struct tn_node_request *request,
                            struct tn_block **evicted);

/* Widens the quota until there is room for `bytes`, if `max_free` and the ceiling allow. The caller
 * then calls tn_pages_give or tn_pages_settle. */
bool tn_cache_make_room(struct tn_cache *cache, size_t bytes, size_t max_free);

/* Moves blocks to a chain of nodes, until `room_bytes` are free or none is
 * left.
 */
void tn_cache_evict(struct tn_cache *cache, size_t room_bytes, struct tn_block **evicted);

/* Evicts blocks, and lowers the quota to `quota_bytes`, or to what is booked if that is more. */
void tn_cache_narrow(struct tn_cache *cache, size_t quota_bytes, struct tn_block **evicted);

/* Gives the heap a chain of nodes of any sizes, and has it settle. */
void tn_chain_give_to_heap(struct tn_block *chain);

/* Returns NULL, or the invariant that is broken. */
const char *tn_cache_verify(const struct tn_cache *cache, size_t booked_bytes);

#endif
