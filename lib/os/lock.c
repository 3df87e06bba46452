#include "os/lock.h"

#include "os/os.h"

enum {
    /* A few microseconds: longer than most holds, and about what sleeping and waking cost. */
    SPIN_TURNS = 100,
    /* What a missed wake costs. Less makes the waiters for a preempted holder poll more often. */
    SLEEP_LIMIT_US = 2000
};

TN_THREAD_LOCAL atomic_uint tn_own_lock_count;

void tn_lock_contend(struct tn_lock *lock)
{
    for (unsigned turn = 0; turn < SPIN_TURNS; turn++) {
        tn_os_pause();
        if (!TN_LOAD(lock->is_held) && !atomic_exchange(&lock->is_held, 1))
            return;
    }
    /* A wake lowers the flag and reaches one sleeper, who raises it again for the others. */
    for (;;) {
        lock->has_sleepers = true;
        if (!atomic_exchange(&lock->is_held, 1))
            return;
        tn_os_wait(&lock->is_held, 1, SLEEP_LIMIT_US);
    }
}

void tn_lock_wake(struct tn_lock *lock)
{
    if (atomic_exchange(&lock->has_sleepers, false))
        tn_os_wake_one(&lock->is_held);
}
