/* Releasing the memory of a pool whose callbacks have all run: to destroy it, or to clear it. The
 * caller is outside its gate. */
#ifndef TN_POOL_RELEASE_H
#define TN_POOL_RELEASE_H

#include "allocator/reclaim.h"
#include "pool/nodes.h"
#include "pool/sampling.h"
#include "pool/siblings.h"

/* A pool with none of these has only memory to give to its thread's cache. */
#define TN_POOL_ENTANGLED_FLAGS (TN_POOL_INDIRECT_FLAGS | TN_POOL_OWNS_ALLOCATORS)

/* For any pool. */
void tn_release_pool(tarn_pool *pool);
void tn_release_contents(tarn_pool *pool);

/* The rarer cases of the inline functions below. Those of a destroy leave the gate. */
void tn_release_entered(struct tn_thread *self, tarn_pool *pool);
void tn_release_at_tick(struct tn_thread *self, tarn_pool *pool);

/* Those of a clear that has been counted. `self` is the caller's own record, not yet entered. */
void tn_release_contents_at_tick(tarn_pool *pool, struct tn_thread *self);
void tn_release_plain_nodes(tarn_pool *pool, struct tn_thread *self);

TN_FAST void tn_release_note_clear(tarn_pool *pool)
{
    pool->head.spare_cleanups = NULL;
    TARN_STORE(pool->head.cleanups_listed, 0);
    TARN_STORE(pool->head.cleanups_cancelled, 0);
    TN_ADD(pool->clears, 1);
}

/* Gives the pool's nodes to the thread's cache, and tells whether that had room for all. */
TN_FAST bool tn_release_cache_nodes(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_block *const block = tn_pool_block(pool);
    if (TN_LIKELY(!block->next))
        return true;
    if (TN_UNLIKELY(block->next = tn_cache_push_chain(&self->cache, block->next)))
        return false;
    TN_STORE(pool->held_bytes, tn_class_bytes[pool->size_class]);
    return true;
}

/* tn_release_pool for one with no children and no extra. */
TN_FAST void tn_release_plain_pool(tarn_pool *pool, bool is_foreign)
{
    struct tn_thread *const self = tn_thread_try_enter();
    if (TN_UNLIKELY(!self)) {
        tn_release_pool(pool);
        return;
    }
    if (tn_reclaim_count_release(self)) {
        tn_release_at_tick(self, pool);
        return;
    }
    tarn_pool *const list = TN_LOAD(pool->holder);
    if (TN_UNLIKELY(tn_pool_has(pool, TN_POOL_ENTANGLED_FLAGS) ||
                    (is_foreign ? !tn_pool_has(list, TN_POOL_FOREIGN)
                                : TN_LOAD(list->list_owner) != self) ||
                    !tn_release_cache_nodes(self, pool))) {
        tn_release_entered(self, pool);
        return;
    }
    if (!is_foreign && list == self->hot_list && TN_LOAD(list->first_child) == pool) {
        TN_POOL_ZERO(pool, head.spare_cleanups, first_child);
        TN_STORE(pool->clears, 0);
        tn_pool_open_first_block(pool, TN_LOAD(pool->held_bytes));
        TN_STORE(pool->state, TN_POOL_RESTING);
        tn_gate_leave(&self->gate);
    } else if (TN_LIKELY(
                   tn_cache_push_small(&self->cache, pool->size_class, tn_pool_block(pool)))) {
        if (is_foreign && TN_UNLIKELY(tn_foreign_is_shared(list)))
            tn_siblings_remove(pool);
        else
            tn_siblings_unlink(pool);
        tn_gate_leave(&self->gate);
    } else {
        tn_release_entered(self, pool);
    }
}

/* tn_release_contents for a pool with no extra. */
TN_FAST void tn_release_plain_contents(tarn_pool *pool)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_UNLIKELY(!self)) {
        tn_release_contents(pool);
    } else if (tn_reclaim_count_release(self)) {
        tn_release_contents_at_tick(pool, self);
    } else if (TN_UNLIKELY(tn_pool_block(pool)->next)) {
        tn_release_plain_nodes(pool, self);
    } else {
        tn_release_note_clear(pool);
        tn_pool_open_first_block(pool, TN_LOAD(pool->held_bytes));
        tn_sampling_open_as(self, pool);
    }
}

#endif
