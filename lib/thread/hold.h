/* Keeping threads off the fast paths, or out of tarn altogether. This is private to the tier, but
 * for the functions that thread.h repeats. */
#ifndef TN_THREAD_HOLD_H
#define TN_THREAD_HOLD_H

#include "thread/thread.h"

/* While any of these but a diversion is set, gates stay fenced. */
enum tn_hold {
    TN_HOLD_NO_BARRIER = 1, /* the kernel has none, or ThreadSanitizer cannot see it */
    TN_HOLD_DIVERTED = 2,   /* see tn_threads_divert */
    TN_HOLD_STOPPING = 4    /* only a guest that is cut off may enter */
};

/* Written at start and under the lock of visitors; any thread reads it. */
TN_SHARED _Atomic unsigned tn_holds;

/* Each thread's own, shared with its signal handlers. */
struct tn_caller {
    unsigned waits;            /* calls that wait for, or hold, a lock outside the gate */
    unsigned stays;            /* calls that are inside as guests */
    unsigned unprepared_forks; /* under way, from inside tarn or inside another fork */
    bool has_stopped_others;
    bool has_exited;
    unsigned number; /* of its record, or 0 */
};

TN_SHARED TN_THREAD_LOCAL struct tn_caller tn_caller;

/* The lock of visitors, which keeps forks out too. Only trying may be done inside a gate. */
void tn_visitors_lock(void);
bool tn_visitors_try_lock(void);
void tn_visitors_unlock(void);

/* Raises signals, and a fence, in one record or in all. The caller has the lock of visitors. */
void tn_signal_locked(struct tn_thread *record, unsigned signals);
void tn_signal_all_locked(unsigned signals);

/* Makes sure that each owner either sees those signals, or is seen to be inside. */
void tn_signals_settle_locked(void);

/* Sleeps until the stop that is under way, if any, has ended. The caller is outside. */
void tn_hold_await_end(void);

void tn_guest_arrive(void);
void tn_guest_depart(void);

/* For pthread_atfork. */
void tn_hold_before_fork(void);
void tn_hold_after_fork_in_parent(void);
void tn_hold_after_fork_in_child(void);

#endif
