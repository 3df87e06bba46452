/* The fast path of making a pool, which a layer may have inline too. */
#ifndef TN_POOL_CREATE_H
#define TN_POOL_CREATE_H

#include "pool/siblings.h"
#include "pool/warm.h"

/* Zeroes the fields from `first` up to `next`, in as few stores as the machine allows. */
#define TN_ZERO_FIELDS(pool, first, next)                                                          \
    memset((char *)(pool) + offsetof(tarn_pool, first), 0,                                         \
           offsetof(tarn_pool, next) - offsetof(tarn_pool, first))

/* Sets the fields that differ from one life of a warm pool to the next. Linking sets the rest. The
 * number of stores is most of what a create costs. */
TN_FAST void tn_create_begin_life(tarn_pool *pool, tarn_pool *parent)
{
    pool->block = (struct tn_block){nullptr, pool};
    pool->head.cursor = (char *)pool + TARN_POOL_HEADER_BYTES;
    pool->head.end = pool->head.cursor + pool->head.opened_bytes;
    TN_ZERO_FIELDS(pool, head.spare_cleanups, head.children);
    pool->head.clears = 0;
    pool->head.flags = TARN_LOAD(parent->head.flags) & TN_POOL_INHERITED;
    pool->parent = parent;
    atomic_init(&pool->oom_handler, TN_LOAD(parent->oom_handler));
    pool->allocator = parent->allocator;
    TN_ZERO_FIELDS(pool, state, tag);
}

/* Enters the gate, and returns a warm pool that is ready to be linked. If there is more to do than
 * that, it stays outside and returns NULL. */
TN_FAST tarn_pool *tn_create_try_warm(struct tn_thread *self, tarn_pool *parent, const void *site)
{
    if (TN_UNLIKELY(tn_pool_has(parent, TN_POOL_DEMANDING) || !tn_gate_try_enter_undiverted(self)))
        return nullptr;
    tarn_pool *const pool = tn_warm_pop(self, tn_kind_for(parent, site));
    if (TN_LIKELY(pool))
        tn_create_begin_life(pool, parent);
    else
        tn_gate_leave(self);
    return pool;
}

/* Links a new pool, and leaves the gate. It fails only in a signal handler, and the pool leaks. */
TN_LAYER_API tarn_pool *tn_create_link_and_leave(tarn_pool *pool, struct tn_thread *self);

#endif
