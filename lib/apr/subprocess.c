#include "apr/subprocess.h"

#include <apr_time.h>
#include <pthread.h>
#include <signal.h>

/* APR's schedule: the sleeps after SIGTERM double, and add up to the grace period. */
enum { GRACE_US = 3000000, FIRST_SLEEP_US = GRACE_US / 64 };

struct tn_apr_subprocess {
    struct tn_apr_subprocess *next;
    apr_proc_t *process;
    apr_kill_conditions_e how; /* APR_KILL_NEVER once there is nothing left to do */
};

void apr_pool_note_subprocess(apr_pool_t *a, apr_proc_t *proc, apr_kill_conditions_e how)
{
    struct tn_apr_state *const state = tn_apr_state_get(tn_from_apr(a));
    struct tn_apr_subprocess *const entry = state ? apr_palloc(a, sizeof *entry) : nullptr;
    if (!entry)
        return;
    *entry = (struct tn_apr_subprocess){state->subprocesses, proc, how};
    TN_KEEP_ORDER();
    state->subprocesses = entry;
}

/* Exempts a process that has ended, or that is not this process's child, as after a fork. */
static void poll_process(struct tn_apr_subprocess *entry)
{
    if (apr_proc_wait(entry->process, nullptr, nullptr, APR_NOWAIT) != APR_CHILD_NOTDONE)
        entry->how = APR_KILL_NEVER;
}

/* Returns whether a SIGTERM went out. */
static bool send_first_signals(struct tn_apr_subprocess *batch)
{
    bool has_asked = false;
    for (struct tn_apr_subprocess *entry = batch; entry; entry = entry->next) {
        if (entry->how == APR_KILL_AFTER_TIMEOUT || entry->how == APR_KILL_ONLY_ONCE)
            has_asked |= apr_proc_kill(entry->process, SIGTERM) == APR_SUCCESS;
        else if (entry->how == APR_KILL_ALWAYS)
            apr_proc_kill(entry->process, SIGKILL);
    }
    return has_asked;
}

static bool is_any_in_grace(struct tn_apr_subprocess *batch)
{
    bool is_any = false;
    for (struct tn_apr_subprocess *entry = batch; entry; entry = entry->next) {
        if (entry->how == APR_KILL_AFTER_TIMEOUT)
            poll_process(entry);
        is_any |= entry->how == APR_KILL_AFTER_TIMEOUT;
    }
    return is_any;
}

void tn_apr_reap(struct tn_apr_subprocess **list)
{
    struct tn_apr_subprocess *const batch = *list;
    /* A cancellation has to wait, or the processes would run on. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (struct tn_apr_subprocess *entry = batch; entry; entry = entry->next)
        poll_process(entry);
    if (send_first_signals(batch)) {
        apr_sleep(FIRST_SLEEP_US);
        for (apr_interval_time_t slept_us = FIRST_SLEEP_US;
             is_any_in_grace(batch) && slept_us < GRACE_US; slept_us *= 2)
            apr_sleep(slept_us);
    }
    for (struct tn_apr_subprocess *entry = batch; entry; entry = entry->next)
        if (entry->how == APR_KILL_AFTER_TIMEOUT)
            apr_proc_kill(entry->process, SIGKILL);
    for (struct tn_apr_subprocess *entry = batch; entry; entry = entry->next)
        if (entry->how != APR_KILL_NEVER)
            apr_proc_wait(entry->process, nullptr, nullptr, APR_WAIT);

    /* Last, so that a signal handler that destroys the pool meanwhile still ends them. */
    *list = nullptr;
    pthread_setcancelstate(cancel_state, nullptr);
}
