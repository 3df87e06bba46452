/* Releasing the memory of a pool whose callbacks have all run. The caller is outside its gate. */
#ifndef TN_POOL_RELEASE_H
#define TN_POOL_RELEASE_H

#include "pool/siblings.h"
#include "pool/warm.h"

/* Ends a destroy, of a pool that has no children left. */
void tn_release(tarn_pool *pool);

/* Ends a clear. */
TN_LAYER_API void tn_rewind(tarn_pool *pool);

TN_LAYER_API void tn_release_generally(tarn_pool *pool);

/* Frees the blocks of an unlinked pool whose lender is the caller, and leaves the gate. */
TN_LAYER_API void tn_release_own_blocks(tarn_pool *pool, struct tn_thread *self);

TN_FAST void tn_release_mark_dead(tarn_pool *pool)
{
    pool->block.owner = nullptr;
    tn_pool_set_flags(pool, TN_POOL_DEAD, true);
}

/* tn_release, inline, for a pool with no extra. The fast path is for the caller's own loan. */
TN_FAST void tn_release_plain(tarn_pool *pool, bool is_layered)
{
    struct tn_thread *const self = tn_own_thread;
    const unsigned flags = pool->head.flags;
    /* Samples hang on the extra, so a sampled pool that has none needs no more work here. */
    const unsigned general_flags = (TN_POOL_DEMANDING & ~(unsigned)TN_POOL_SAMPLED) |
                                   TN_POOL_HOLDS_ALLOCATOR | TN_POOL_OWNS_ALLOCATORS;
    if (TN_UNLIKELY(flags & general_flags || pool->lender != self->number ||
                    !tn_gate_try_enter(self))) {
        tn_release_generally(pool);
        return;
    }
    if (TN_UNLIKELY(!(is_layered ? tn_siblings_try_remove_layered(pool)
                                 : tn_siblings_try_remove(self, pool)))) {
        tn_gate_leave(self);
        tn_release_generally(pool);
        return;
    }
    if (TN_UNLIKELY(pool->block.next || pool->loan_units == 0 ||
                    flags & (TN_POOL_GREW | TARN_FLAGS_STRETCH) || !tn_warm_push(self, pool))) {
        tn_release_own_blocks(pool, self);
        return;
    }
    TARN_STORE(pool->head.flags, TN_POOL_DEAD);
    tn_reclaim_leave_quickly(self);
}

#endif
