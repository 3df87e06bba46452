/* How the general paths reach the checker and the sampler, which define these tables. A hook that
 * takes `self` is called while entered, and any other from outside. */
#ifndef TN_POOL_HOOKS_H
#define TN_POOL_HOOKS_H

#include "pool/refill.h"

/* Either every pool of a process is checked or none is. A checked pool keeps its window and its
 * list of spare cleanup records empty, even during a call, so every inline call reaches the
 * library. A hook that finds a fault reports it and aborts. */
struct tn_checker {
    size_t first_block_bytes;

    /* Prepares a pool that is built, and not yet linked. */
    void (*begin)(tarn_pool *pool, const void *site);
    /* Ends the life of what is in the first block, at a clear or a destroy. */
    void (*rewind)(tarn_pool *pool);
    /* Takes the pool's nodes, in place of their allocator. */
    void (*take_nodes)(struct tn_thread *self, const tarn_pool *pool, struct tn_block *chain);
    /* Notes who a pool was, before its extra goes; and then takes its first block. */
    void (*entomb)(tarn_pool *pool);
    void (*take_first_block)(struct tn_thread *self, tarn_pool *pool);
    /* Passes on all that it has taken. */
    void (*give_up)(struct tn_thread *self);
    void (*report_slip)(const tarn_pool *pool, const char *slip);

    /* Like tn_refill, but the size may be 0. */
    void *(*allocate)(tarn_pool *pool, const struct tn_request *request);
    /* Checks an allocation that is about to be resized. Returns the most that it can hold in place,
     * given its solo node, if any. */
    size_t (*capacity)(tarn_pool *pool, void *memory, size_t size, tarn_memnode *solo_node);
    void (*resize)(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);
    void (*free)(tarn_pool *pool, void *memory, size_t size);

    /* Registers a cleanup on one of the pool's lists and returns its handle, or fails as an
     * allocation does. The other two check a handle that has TARN_CLEANUP_WATCHED_BIT. */
    tarn_cleanup *(*add_cleanup)(tarn_pool *pool, tarn_cleanup **list, void (*callback)(void *data),
                                 void *data);
    tarn_cleanup *(*cleanup_record)(tarn_pool *pool, tarn_cleanup *handle);
    void (*cancel_cleanup)(tarn_pool *pool, tarn_cleanup *handle);
};

TN_SHARED const struct tn_checker tn_checker;

/* Each byte that a sampled pool can hand out is *charged* to the sampler once. */
struct tn_sampler_hooks {
    /* Like tn_allocate_unsampled, and charges for it. */
    void *(*allocate)(tarn_pool *pool, const struct tn_request *request);
    /* Charges `bytes`: the first `size` for the allocation at `memory`, and any others for the
     * start of the window. */
    void (*charge)(tarn_pool *pool, void *memory, size_t size, size_t bytes);
    /* Charges for an allocation that comes from no window, and tells whether it may have become a
     * sample. If not, its free need not be noted. */
    bool (*charge_alone)(tarn_pool *pool, void *memory, size_t size);
    /* Grows the allocation that borders the window by `bytes`, if only a sample was in the way. */
    bool (*extend)(tarn_pool *pool, void *memory, size_t bytes);
    /* The allocation's memory can be used again. */
    void (*note_free)(const tarn_pool *pool, const void *memory);
};

TN_SHARED const struct tn_sampler_hooks tn_sampler_hooks;

/* The sampler sets this while it runs, and diverts every create and refill to the general paths.
 * Those mark each pool that they meet as sampled. Any thread reads it. */
TN_SHARED atomic_bool tn_is_sampling;

static inline bool tn_pool_is_checked(const tarn_pool *pool)
{
    return TN_UNLIKELY(tn_pool_has(pool, TN_POOL_CHECKED));
}

static inline bool tn_pool_is_sampled(tarn_pool *pool)
{
    if (TN_UNLIKELY(TN_LOAD(tn_is_sampling)))
        tn_pool_set_flags(pool, TN_POOL_SAMPLED, true);
    return TN_UNLIKELY(tn_pool_has(pool, TN_POOL_SAMPLED));
}

/* For a window that has just opened. */
static inline void tn_pool_sample_window(tarn_pool *pool)
{
    if (tn_pool_is_sampled(pool))
        tn_sampler_hooks.charge(pool, nullptr, 0, tarn_head_room(&pool->head));
}

#endif
