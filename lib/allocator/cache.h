/* A thread's cache: its free[] index of the default allocator, and a bin for each size class.
 *
 *     index.credit_bytes + bin_credit_bytes <= max_free
 *     bin_credit_bytes = the sum of the bins' capacities, in bytes
 *
 * Its thread touches it inside its gate, and so may a visitor. Zeroed, it caches nothing. */
#ifndef TN_ALLOCATOR_CACHE_H
#define TN_ALLOCATOR_CACHE_H

#include "allocator/node_index.h"

struct tn_bin {
    struct tn_block *first;
    unsigned vacancies; /* capacity less the blocks here */
    unsigned capacity;
};

struct tn_cache {
    bool is_starved;  /* it has next to no credit and was refused more; see tn_thread_leave */
    bool is_cut_off;  /* it serves a signal handler, and may take no lock: it maps, and leaks */
    bool is_adaptive; /* the program has not set max_free */
    struct tn_bin bins[TN_CLASS_COUNT];
    struct tn_node_index index;
    size_t bin_credit_bytes;
    size_t max_free;
    size_t overflow_bytes; /* passed down for lack of room, and not yet taken again */
};

TN_FAST struct tn_block *tn_cache_pop_small(struct tn_cache *cache, unsigned size_class)
{
    struct tn_bin *const bin = &cache->bins[size_class];
    struct tn_block *const block = bin->first;
    if (TN_LIKELY(block)) {
        bin->first = block->next;
        bin->vacancies++;
    }
    return block;
}

TN_FAST bool tn_cache_push_small(struct tn_cache *cache, unsigned size_class,
                                 struct tn_block *block)
{
    struct tn_bin *const bin = &cache->bins[size_class];
    if (TN_UNLIKELY(bin->vacancies == 0))
        return false;
    bin->vacancies--;
    tn_chain_push(&bin->first, block);
    return true;
}

/* A cached block of exactly `bytes`, which is at most TN_INDEXED_BYTES, or NULL. */
TN_FAST tarn_memnode *tn_cache_pop(struct tn_cache *cache, size_t bytes)
{
    if (bytes < TN_PAGE_BYTES)
        return tn_node_of(tn_cache_pop_small(cache, tn_class_of(bytes)));
    return tn_index_pop(&cache->index, bytes);
}

/* Caches nodes from the front of a chain while there is room, and returns the rest. */
TN_FAST struct tn_block *tn_cache_push_chain(struct tn_cache *cache, struct tn_block *chain)
{
    while (chain) {
        struct tn_block *const next = chain->next;
        const size_t bytes = tn_node_bytes(tn_node_of(chain));
        if (bytes < TN_PAGE_BYTES ? !tn_cache_push_small(cache, tn_class_of(bytes), chain)
                                  : !tn_index_push(&cache->index, tn_node_of(chain)))
            break;
        chain = next;
    }
    return chain;
}

/* These go to the heap when the cache cannot serve. Taking returns NULL if memory is exhausted. */
struct tn_block *tn_cache_take_small(struct tn_cache *cache, unsigned size_class);
void tn_cache_give_small(struct tn_cache *cache, unsigned size_class, struct tn_block *block);
tarn_memnode *tn_cache_take(struct tn_cache *cache, struct tn_node_request *request);
void tn_cache_give(struct tn_cache *cache, struct tn_block *chain);

TN_FAST void tn_cache_free_small(struct tn_cache *cache, unsigned size_class,
                                 struct tn_block *block)
{
    if (!tn_cache_push_small(cache, size_class, block))
        tn_cache_give_small(cache, size_class, block);
}

/* Empties the cache and gives it the max_free that new threads get. */
void tn_cache_reset(struct tn_cache *cache);

/* Sets that max_free. The caller has stopped every thread, and makes each cache follow it. */
void tn_cache_set_max_free(size_t bytes);
void tn_cache_follow_max_free(struct tn_cache *cache);

/* Gives the heap enough to bring the cache's credit down to `kept_bytes`. */
void tn_cache_shed(struct tn_cache *cache, size_t kept_bytes);

size_t tn_cache_free_bytes(const struct tn_cache *cache);

static inline size_t tn_cache_credit_bytes(const struct tn_cache *cache)
{
    return cache->index.credit_bytes + cache->bin_credit_bytes;
}

/* Returns NULL, or the invariant that is broken. */
const char *tn_cache_verify(const struct tn_cache *cache);

#endif
