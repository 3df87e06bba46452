/* Taking memory back from caches: on a timer that the program's own calls drive, when the budget is
 * shared unfairly, and on request. Callers are outside their gate. */
#ifndef TN_ALLOCATOR_RECLAIM_H
#define TN_ALLOCATOR_RECLAIM_H

#include "allocator/thread.h"

/* Counts a clear, destroy or free, and tells whether tn_reclaim_tick is due. */
TN_FAST bool tn_reclaim_count_release(struct tn_thread *self)
{
    const uint32_t releases = TN_LOAD(self->releases) + 1;
    TN_STORE(self->releases, releases);
    return TN_UNLIKELY((releases & TN_LOAD(self->tick_mask)) == 0);
}

/* Reads the clock, and ends the budget's epoch if it is over. */
void tn_reclaim_tick(struct tn_thread *self);

/* Leaves the gate after a release, and ticks if that is due. */
static inline void tn_reclaim_leave(struct tn_thread *self)
{
    tn_thread_leave(self);
    if (tn_reclaim_count_release(self))
        tn_reclaim_tick(self);
}

void tn_reclaim_for_starved(void);

/* Makes the free memory of every tier fit under the ceiling. */
void tn_reclaim_excess(void);

/* Empties every cache and the page heap. Returns the bytes that went to the kernel. */
size_t tn_reclaim_all(void);

#endif
