/* A spin lock that its holder may take again, also from a signal handler: one store both takes it
 * and names the holder. Zeroed, it is unlocked. */
#ifndef TN_OS_REENTRANT_LOCK_H
#define TN_OS_REENTRANT_LOCK_H

#include "os/os.h"
#include "os/sanitizer.h"

struct tn_reentrant_lock {
    const void *_Atomic holder;
    _Atomic unsigned reentries; /* the holder; its signal handlers leave it as they found it */
};

/* `caller` is any address that belongs to the calling thread alone. */
static inline void tn_reentrant_lock(struct tn_reentrant_lock *lock, const void *caller)
{
    if (TN_LOAD(lock->holder) == caller) {
        TN_ADD(lock->reentries, 1);
        return;
    }
    unsigned turns = 0;
    while (!atomic_compare_exchange_strong(&lock->holder, &(const void *){NULL}, caller))
        tn_os_back_off(&turns);
    tn_race_note_acquire(lock);
}

static inline void tn_reentrant_unlock(struct tn_reentrant_lock *lock)
{
    if (TN_LOAD(lock->reentries) > 0) {
        TN_SUBTRACT(lock->reentries, 1);
        return;
    }
    tn_race_note_release(lock);
    lock->holder = NULL;
}

#endif
