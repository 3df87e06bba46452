/* Taking memory back from caches: by a clock that the program's own calls drive, on request, and
 * when the kernel refuses more. */
#ifndef TN_ALLOCATOR_RECLAIM_H
#define TN_ALLOCATOR_RECLAIM_H

#include "allocator/thread_cache.h"

/* Reads the clock, and ends the epoch if it is over. The caller has entered. */
void tn_reclaim_tick(struct tn_thread *self);
TN_LAYER_API void tn_reclaim_tick_and_leave(struct tn_thread *self);

/* Leaves after a clear, destroy or free, and now and then ticks. For a fast path, which has entered
 * by tn_gate_try_enter. */
TN_FAST void tn_reclaim_leave_quickly(struct tn_thread *self)
{
    if (TN_UNLIKELY(--tn_thread_cache_of(self)->releases_to_tick < 0))
        tn_reclaim_tick_and_leave(self);
    else
        tn_gate_leave(self);
}

/* The same for any caller. */
TN_FAST void tn_reclaim_leave(struct tn_thread *self)
{
    if (TN_LIKELY(self->leaves_quickly))
        tn_reclaim_leave_quickly(self);
    else
        tn_reclaim_tick_and_leave(self);
}

/* After a failure to get `bytes`: trims, and tells whether to try again. It does not if
 * `*has_trimmed` is set already, or if no trim could help. The caller has entered as `*self`, and
 * afterwards has again, perhaps as another. */
bool tn_reclaim_for_retry(struct tn_thread **self, size_t bytes, bool *has_trimmed);

/* Sheds every cache, and makes the page heap fit under the ceiling. The caller is outside. */
void tn_reclaim_excess(void);

/* Bounds the ceiling, as tn_budget_cap does, and makes the free memory fit. Caches are shed only if
 * their quotas alone are too much. The caller is outside. */
TN_LAYER_API void tn_reclaim_cap(size_t bytes);

#endif
