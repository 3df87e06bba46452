/* Reaching the caches of other threads, one at a time. */
#include "os/os.h"
#include "thread/hold.h"

/* Returns whether the record's request has been met, by its owner or now. It has not if the owner
 * is inside. The signals have been settled. */
static bool try_visit_locked(struct tn_thread *host)
{
    unsigned requested = TN_SIGNAL_FENCE | TN_SIGNAL_SHED | (host->signals & TN_SIGNAL_DIVERT);
    if (!atomic_compare_exchange_strong(&host->signals, &requested, requested | TN_SIGNAL_VISIT))
        return true;
    const bool is_outside = host->is_outside;
    if (is_outside) {
        tn_race_note_acquire(host);
        tn_thread_hooks.shed(host);
        tn_race_note_release(host);
    }
    host->signals &= (unsigned)~(TN_SIGNAL_VISIT | (is_outside ? TN_SIGNAL_SHED : 0));
    return is_outside;
}

/* The lock of visitors keeps forks out, so the caller need not enter, and visits its own record
 * like any other. */
void tn_threads_shed_all(void)
{
    TN_ASSERT(!tn_thread_is_interrupted());
    tn_visitors_lock();
    tn_signal_all_locked(TN_SIGNAL_SHED);
    tn_signals_settle_locked();
    for (struct tn_thread *host = nullptr; (host = tn_record_next(host));)
        for (unsigned turns = 0; !try_visit_locked(host);)
            tn_os_back_off(&turns);
    tn_visitors_unlock();
}

void tn_threads_request_shedding(void)
{
    TN_ASSERT_ENTERED();
    if (!tn_visitors_try_lock())
        return;
    bool is_settled = false;
    for (struct tn_thread *host = nullptr; (host = tn_record_next(host));) {
        if (!tn_thread_hooks.has_free_memory(host))
            continue;
        if (!(host->signals & TN_SIGNAL_SHED)) {
            tn_signal_locked(host, TN_SIGNAL_SHED);
            continue;
        }
        if (!is_settled)
            tn_signals_settle_locked();
        is_settled = true;
        try_visit_locked(host);
    }
    tn_visitors_unlock();
}

void tn_threads_divert(bool is_diverted)
{
    tn_visitors_lock();
    if (is_diverted)
        tn_holds |= TN_HOLD_DIVERTED;
    else
        tn_holds &= ~(unsigned)TN_HOLD_DIVERTED;
    tn_signal_all_locked(0);
    tn_visitors_unlock();
}
