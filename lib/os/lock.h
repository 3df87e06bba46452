/* The lock of the shared heap. It costs one atomic instruction, like a spin lock, but waiters sleep
 * in the kernel, so a holder that is preempted wastes nobody's processor time. Zeroed, it is
 * unlocked. tn_unlock reads the lock after opening it, so its memory must stay mapped.
 *
 * The holder stores `is_held`, then loads `has_sleepers`, with no fence between; a waiter does the
 * reverse. Each may miss the other's store, so every sleep has a time limit. */
#ifndef TN_OS_LOCK_H
#define TN_OS_LOCK_H

#include "os/sanitizer.h"

/* Any thread touches both fields. */
struct tn_lock {
    atomic_uint is_held;
    atomic_bool has_sleepers;
};

/* The locks that this thread holds or is taking. Only it and its signal handlers touch this. */
TN_SHARED TN_THREAD_LOCAL atomic_uint tn_own_lock_count;

/* The slow paths of tn_lock and tn_unlock. */
void tn_lock_contend(struct tn_lock *lock);
void tn_lock_wake(struct tn_lock *lock);

static inline void tn_lock(struct tn_lock *lock)
{
    TN_ADD(tn_own_lock_count, 1);
    TN_KEEP_ORDER();
    if (TN_UNLIKELY(atomic_exchange_explicit(&lock->is_held, 1, memory_order_acquire)))
        tn_lock_contend(lock);
    tn_race_note_acquire(lock);
}

static inline void tn_unlock(struct tn_lock *lock)
{
    tn_race_note_release(lock);
    atomic_store_explicit(&lock->is_held, 0, memory_order_release);
    TN_KEEP_ORDER();
    TN_SUBTRACT(tn_own_lock_count, 1);
    if (TN_UNLIKELY(TN_LOAD(lock->has_sleepers)))
        tn_lock_wake(lock);
}

/* Whether the calling thread may hold a lock. If so, a signal handler must take none. */
static inline bool tn_lock_is_any_held(void)
{
    return TN_LOAD(tn_own_lock_count) != 0;
}

#endif
