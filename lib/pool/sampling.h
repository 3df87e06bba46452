/* Choosing the allocations that the profiler records, with no cost to the inline paths.
 *
 * Each byte that a pool can hand out is *charged* once to a thread's Poisson process: a window when
 * it opens, memory that goes back into a window, and an allocation that comes from no window. If a
 * point falls in a window, the window ends there and the rest is hidden. The request that *trips*
 * there, and would otherwise have fitted, is the sample.
 *
 * The pool's user calls all this outside its gate, unless noted. */
#ifndef TN_POOL_SAMPLING_H
#define TN_POOL_SAMPLING_H

#include "pool/extra.h"
#include "pool/refill.h"

void *tn_sampling_meet_gap(tarn_pool *pool, void *memory, size_t size, size_t bytes);

/* Charges `bytes`: the first `size` for the allocation at `memory`, and any others for the start of
 * the window. `self` is the caller's own record. Returns `memory`, for the sake of a tail call. */
TN_FAST void *tn_sampling_charge_as(struct tn_thread *self, tarn_pool *pool, void *memory,
                                    size_t size, size_t bytes)
{
    const intptr_t left = TN_LOAD(self->bytes_to_sample) - (intptr_t)bytes;
    TN_STORE(self->bytes_to_sample, left);
    return TN_LIKELY(left >= 0) ? memory : tn_sampling_meet_gap(pool, memory, size, bytes);
}

/* The same for any caller. One that has no record of its own is not sampled. */
TN_FAST void *tn_sampling_charge(tarn_pool *pool, void *memory, size_t size, size_t bytes)
{
    struct tn_thread *const self = tn_own_thread;
    return TN_LIKELY(self) ? tn_sampling_charge_as(self, pool, memory, size, bytes) : memory;
}

/* Charge a window that has just opened, and return the pool. The first is for a pool that is empty
 * and not watched. */
TN_FAST tarn_pool *tn_sampling_open_as(struct tn_thread *self, tarn_pool *pool)
{
    return tn_sampling_charge_as(self, pool, pool, 0, TN_LOAD(pool->opened_bytes));
}

TN_FAST tarn_pool *tn_sampling_open(tarn_pool *pool)
{
    return tn_sampling_charge(pool, pool, 0, tarn_head_room(&pool->head));
}

TN_FAST size_t tn_sampling_hidden_bytes(const tarn_pool *pool)
{
    return TN_LIKELY(!pool->extra) ? 0 : pool->extra->sampling.hidden_bytes;
}

/* Whether `bytes`, which the window lacks, would have fitted but for a point. */
TN_FAST bool tn_sampling_trips(const tarn_pool *pool, size_t bytes)
{
    const size_t hidden_bytes = tn_sampling_hidden_bytes(pool);
    return hidden_bytes > 0 && bytes <= tarn_head_room(&pool->head) + hidden_bytes;
}

/* Serves a request that trips, as tn_refill would. */
void *tn_sampling_allocate(tarn_pool *pool, const struct tn_refill *refill);

/* Grows the allocation that borders the window, if the `bytes` that it needs trip and can follow
 * it. */
bool tn_sampling_extend(tarn_pool *pool, void *memory, size_t bytes);

void tn_sampling_end_samples_at(const void *memory);

/* The allocation is no longer live. */
TN_FAST void tn_sampling_note_free(const tarn_pool *pool, const void *memory)
{
    if (TN_UNLIKELY(pool->extra && pool->extra->sampling.has_samples))
        tn_sampling_end_samples_at(memory);
}

/* An allocation that shrinks counts as a new one. The arguments are those of a charge. */
TN_FAST void *tn_sampling_renew(tarn_pool *pool, void *memory, size_t size, size_t bytes)
{
    tn_sampling_note_free(pool, memory);
    return tn_sampling_charge(pool, memory, size, bytes);
}

/* For a resize in place, away from the window. Growth counts as an allocation of the difference. */
TN_FAST void *tn_sampling_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    return new_size < old_size
               ? tn_sampling_renew(pool, memory, new_size, new_size)
               : tn_sampling_charge(pool, memory, new_size - old_size, new_size - old_size);
}

/* Nothing in the pool is live any more. The caller has entered. */
void tn_sampling_clear(const struct tn_thread *self, struct tn_extra *extra);

#endif
