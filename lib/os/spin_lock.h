/* A one-byte lock for a few instructions. It costs one atomic instruction where a mutex costs two.
 * Zero is unlocked. */
#ifndef TN_OS_SPIN_LOCK_H
#define TN_OS_SPIN_LOCK_H

#include "os/os.h"
#include "os/sanitizer.h"

struct tn_spin_lock {
    atomic_bool held;
};

static inline bool tn_spin_try_lock(struct tn_spin_lock *lock)
{
    if (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        return false;
    tn_race_note_acquire(lock);
    return true;
}

static inline void tn_spin_lock(struct tn_spin_lock *lock)
{
    unsigned turns = 0;
    while (TN_UNLIKELY(!tn_spin_try_lock(lock)))
        while (TN_LOAD(lock->held))
            tn_os_back_off(&turns);
}

static inline void tn_spin_unlock(struct tn_spin_lock *lock)
{
    tn_race_note_release(lock);
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
