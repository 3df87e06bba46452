#include "thread/hold.h"

#include "heap/page_heap.h"
#include "os/os.h"
#include "os/streams.h"

#include <pthread.h>

/* Far longer than a core keeps a store to itself, and longer than a scheduler tick. */
enum { STORE_DRAIN_US = 20000 };

union tn_guest_record tn_guest_records[TN_GUEST_KINDS] TN_TABLE;
TN_THREAD_LOCAL struct tn_thread *tn_own_thread = &tn_guest_records[TN_GUEST].thread;
TN_THREAD_LOCAL struct tn_caller tn_caller;
_Atomic unsigned tn_holds;

static pthread_mutex_t visitors_lock = PTHREAD_MUTEX_INITIALIZER;

/* Held throughout a stop, for stopped threads to sleep on. */
static pthread_mutex_t stop_lock = PTHREAD_MUTEX_INITIALIZER;

/* The calls that are inside as guests, but for a stopper's own; or SEALED, which a stop puts in the
 * place of 0 once all owners are outside. Any thread changes it. */
static constexpr size_t SEALED = SIZE_MAX;
static _Atomic size_t guest_count;

bool tn_thread_is_interrupted(void)
{
    const struct tn_thread *const own = tn_own_thread;
    return tn_caller.waits > 0 || tn_caller.stays > 0 ||
           (!tn_thread_is_guest(own) && !TN_LOAD(own->is_outside));
}

static void begin_wait(void)
{
    tn_caller.waits++;
    TN_KEEP_ORDER();
}

static void end_wait(void)
{
    TN_KEEP_ORDER();
    tn_caller.waits--;
}

/* A thread that has stopped the others has the lock already, and its fork handlers may call tarn.
 */
void tn_visitors_lock(void)
{
    begin_wait();
    if (!tn_caller.has_stopped_others)
        pthread_mutex_lock(&visitors_lock);
}

bool tn_visitors_try_lock(void)
{
    begin_wait();
    if (tn_caller.has_stopped_others || pthread_mutex_trylock(&visitors_lock) == 0)
        return true;
    end_wait();
    return false;
}

void tn_visitors_unlock(void)
{
    if (!tn_caller.has_stopped_others)
        pthread_mutex_unlock(&visitors_lock);
    end_wait();
}

void tn_signal_locked(struct tn_thread *record, unsigned signals)
{
    /* Looking first saves a copy of each sleeping thread's page after a fork. */
    signals |= TN_SIGNAL_FENCE;
    if ((record->signals & signals) != signals)
        record->signals |= signals;
}

void tn_signal_all_locked(unsigned signals)
{
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));)
        tn_signal_locked(record, signals);
}

void tn_signals_settle_locked(void)
{
    const struct tn_thread *const first = tn_record_next(nullptr);
    const bool is_alone = !first || (first == tn_own_thread && !tn_record_next(first));
    if (is_alone || (tn_holds & TN_HOLD_NO_BARRIER) || tn_os_barrier())
        return;
    /* The call was forbidden after start, as by a seccomp filter. Fence every gate for good, and
     * outwait the owners' pending stores this once. */
    tn_holds |= TN_HOLD_NO_BARRIER;
    tn_signal_all_locked(0);
    tn_os_sleep_us(STORE_DRAIN_US);
}

void tn_hold_await_end(void)
{
    begin_wait();
    pthread_mutex_lock(&stop_lock);
    pthread_mutex_unlock(&stop_lock);
    end_wait();
}

/* A guest may be a signal handler whose thread the stop is waiting for, so it is let in until the
 * seal, and it polls where others sleep on a lock. It is counted even if it has interrupted another
 * guest, which may still be waiting. */
void tn_guest_arrive(void)
{
    tn_caller.stays++;
    TN_KEEP_ORDER();
    for (unsigned turns = 0; !tn_caller.has_stopped_others; tn_os_back_off(&turns)) {
        size_t count = guest_count;
        if (count != SEALED && atomic_compare_exchange_strong(&guest_count, &count, count + 1))
            return;
    }
}

void tn_guest_depart(void)
{
    if (!tn_caller.has_stopped_others)
        guest_count--;
    TN_KEEP_ORDER();
    tn_caller.stays--;
}

bool tn_threads_stop(void)
{
    if (tn_thread_is_interrupted() || tn_caller.has_stopped_others)
        return false;
    tn_visitors_lock();
    pthread_mutex_lock(&stop_lock);
    tn_holds |= TN_HOLD_STOPPING;
    tn_signal_all_locked(0);
    tn_signals_settle_locked();
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));)
        for (unsigned turns = 0; !record->is_outside;)
            tn_os_back_off(&turns);
    tn_caller.has_stopped_others = true;
    TN_KEEP_ORDER();
    for (unsigned turns = 0; !atomic_compare_exchange_strong(&guest_count, &(size_t){}, SEALED);)
        tn_os_back_off(&turns);
    end_wait();
    return true;
}

bool tn_threads_are_stopped(void)
{
    return tn_caller.has_stopped_others && !tn_thread_is_interrupted();
}

void tn_threads_resume(void)
{
    begin_wait();
    guest_count = 0;
    tn_holds &= ~(unsigned)TN_HOLD_STOPPING;
    TN_KEEP_ORDER();
    tn_caller.has_stopped_others = false;
    pthread_mutex_unlock(&stop_lock);
    tn_visitors_unlock();
}

/* A stopped thread may own a FILE that a third is waiting for with the list of streams locked. The
 * fork would then wait for that list for ever, so it is taken before anyone is stopped. */
void tn_hold_before_fork(void)
{
    if (tn_thread_is_interrupted() || tn_caller.has_stopped_others) {
        tn_caller.unprepared_forks++;
        return;
    }
    tn_streams_lock();
    tn_threads_stop();
}

static bool was_prepared(void)
{
    if (tn_caller.unprepared_forks == 0)
        return true;
    tn_caller.unprepared_forks--;
    return false;
}

void tn_hold_after_fork_in_parent(void)
{
    if (!was_prepared())
        return;
    tn_threads_resume();
    tn_streams_unlock();
}

/* Each page that the child writes is copied, so it leaves the other threads' caches until a new
 * thread, a trim or an epoch wants them. */
void tn_hold_after_fork_in_child(void)
{
    if (!was_prepared())
        return;
    tn_records_vacate_others(tn_own_thread);
    tn_pages_after_fork_in_child();

    /* Threads that were about to turn back at a gate have left their marks. */
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));) {
        if (!record->is_outside)
            record->is_outside = true;
    }
    tn_threads_resume();
    tn_streams_reset();
}
