/* Moves free memory towards the kernel: dirty spans beyond the page heap's share become lazy while
 * the extra has room, and are released otherwise.
 *
 * Each function drops the lock around its system calls. It picks its first spans before it does, so
 * a thread that frees much at once does not leave the work to the next one that comes by. */
#ifndef TN_HEAP_EVICTION_H
#define TN_HEAP_EVICTION_H

#include "heap/span.h"

/* Eviction goes up to this far below the share, so that a long run of frees makes few system calls.
 * A ceiling under the reserve has a smaller step. */
constexpr size_t TN_EVICTION_STEP_BYTES = 2 * TN_MIB;

/* The dirty bytes that the page heap may keep; its share of lazy ones is the extra. This needs no
 * lock. */
size_t tn_eviction_dirty_share(void);

/* These bring the dirty shelf, or the lazy one, within its share. */
void tn_evict_dirty_locked(void);
void tn_evict_lazy_locked(void);

/* Tells the budget that `faulted_bytes` of a span that is handed out come from the kernel. If the
 * extra is nearly full, up to as much of it is released: it was in pieces too short, and would keep
 * the span's own pages from staying. */
void tn_evict_for_faults_locked(const struct tn_span *span, size_t faulted_bytes);

/* For a caller that has more to give at once: leaves a few huge pages' worth over the share. */
void tn_evict_most_dirty_locked(void);

/* Releases every free span, and returns the bytes that the kernel took. */
size_t tn_evict_all_locked(void);

/* Releases a span that is on no shelf, whatever the shares. */
void tn_evict_span_locked(struct tn_span *span);

/* Makes the spans that the kernel would not take dirty ones again, to be tried once more. */
void tn_eviction_retry_stuck_locked(void);

#endif
