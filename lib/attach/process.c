/* Subprocesses that a pool has adopted. */
#include "os/process.h"
#include "os/os.h"
#include "pool/extra.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

enum {
    /* Time for a process to tidy up after SIGTERM, as the interface states. */
    GRACE_US = 3000000,
    /* Polls start quick, for the usual prompt exit, and slow down to the longer interval. */
    FIRST_POLL_US = 500,
    LONGEST_POLL_US = 64000
};

struct tn_process {
    struct tn_process *next;
    struct tn_os_child child;
    tarn_process_end how;
};

struct adopted {
    struct tn_attachment attachment;
    struct tn_process *processes;
};

static bool is_any_in_grace(struct tn_process *processes)
{
    for (struct tn_process *process = processes; process; process = process->next)
        if (process->how == TARN_PROCESS_TERM_THEN_KILL && tn_os_child_is_running(&process->child))
            return true;
    return false;
}

/* Ends and waits for them all as one batch. A cancellation has to wait, or they would run on. */
static void reap(tarn_pool *pool, struct tn_attachment *attachment)
{
    (void)pool;
    const int saved_errno = errno;
    struct tn_process *const processes = ((struct adopted *)attachment)->processes;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    for (struct tn_process *process = processes; process; process = process->next)
        if (process->how != TARN_PROCESS_WAIT)
            tn_os_child_signal(&process->child,
                               process->how == TARN_PROCESS_KILL ? SIGKILL : SIGTERM);
    unsigned poll_us = FIRST_POLL_US;
    for (unsigned waited_us = 0; waited_us < GRACE_US && is_any_in_grace(processes);) {
        tn_os_sleep_us(poll_us);
        waited_us += poll_us;
        poll_us = (unsigned)tn_min((size_t)poll_us * 2, LONGEST_POLL_US);
    }
    for (struct tn_process *process = processes; process; process = process->next)
        if (process->how == TARN_PROCESS_TERM_THEN_KILL)
            tn_os_child_signal(&process->child, SIGKILL);
    for (struct tn_process *process = processes; process; process = process->next)
        tn_os_child_wait(&process->child);
    pthread_setcancelstate(cancel_state, nullptr);
    errno = saved_errno;
}

static const struct tn_attachment_type adopted_type = {reap};

int tarn_pool_adopt_process(tarn_pool *pool, pid_t pid, tarn_process_end how)
{
    if (pid <= 0 || (unsigned)how > TARN_PROCESS_KILL) {
        errno = EINVAL;
        return -1;
    }
    struct tn_extra *const extra = tn_extra_get(pool);
    struct adopted *adopted = tn_attachment_find(pool, &adopted_type);
    if (extra && !adopted && (adopted = tarn_calloc(pool, 1, sizeof *adopted)))
        tn_attachment_add(extra, &adopted->attachment, &adopted_type);
    struct tn_process *const process = adopted ? tarn_alloc(pool, sizeof *process) : nullptr;
    if (!process)
        return -1;
    const int saved_errno = errno;
    *process = (struct tn_process){adopted->processes, tn_os_child_follow(pid), how};
    errno = saved_errno;
    TN_KEEP_ORDER();
    adopted->processes = process;
    return 0;
}
