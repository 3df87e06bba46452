/* Subprocesses that a pool has adopted. */
#include "os/os.h"
#include "pool/extra.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Time for a process to tidy up after SIGTERM, as the interface states. */
    GRACE_US = 3000000,
    /* Polls start quick, for the usual prompt exit, and slow down to the longer interval. */
    FIRST_POLL_US = 500,
    LONGEST_POLL_US = 64000
};

struct tn_process {
    struct tn_process *next;
    pid_t pid; /* 0 once it is reaped, or known not to be our child */
    pid_t adopter;
    tarn_process_end how;
};

struct adopted {
    struct tn_attachment attachment;
    struct tn_process *processes;
};

/* Only a child that has not been waited for is safe to signal: its id cannot have been reused. */
static bool is_running(struct tn_process *process, int wait_options)
{
    while (process->pid != 0) {
        const pid_t result = waitpid(process->pid, NULL, wait_options);
        if (result == 0)
            return true;
        if (result > 0 || errno != EINTR)
            process->pid = 0;
    }
    return false;
}

static bool is_any_in_grace(struct tn_process *processes)
{
    for (struct tn_process *process = processes; process; process = process->next)
        if (process->how == TARN_PROCESS_TERM_THEN_KILL && is_running(process, WNOHANG))
            return true;
    return false;
}

/* Ends and waits for them all as one batch. */
static void reap(tarn_pool *pool, struct tn_attachment *attachment)
{
    (void)pool;
    const int saved_errno = errno;
    struct tn_process *const processes = ((struct adopted *)attachment)->processes;

    for (struct tn_process *process = processes; process; process = process->next) {
        if (process->adopter != getpid())
            process->pid = 0;
        if (process->how != TARN_PROCESS_WAIT && is_running(process, WNOHANG))
            kill(process->pid, process->how == TARN_PROCESS_KILL ? SIGKILL : SIGTERM);
    }
    unsigned poll_us = FIRST_POLL_US;
    for (unsigned waited_us = 0; waited_us < GRACE_US && is_any_in_grace(processes);) {
        tn_os_sleep_us(poll_us);
        waited_us += poll_us;
        poll_us = (unsigned)tn_min((size_t)poll_us * 2, LONGEST_POLL_US);
    }
    for (struct tn_process *process = processes; process; process = process->next)
        if (process->how == TARN_PROCESS_TERM_THEN_KILL && is_running(process, WNOHANG))
            kill(process->pid, SIGKILL);
    for (struct tn_process *process = processes; process; process = process->next)
        is_running(process, 0);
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
    struct tn_process *const process = adopted ? tarn_alloc(pool, sizeof *process) : NULL;
    if (!process)
        return -1;
    *process = (struct tn_process){adopted->processes, pid, getpid(), how};
    TN_KEEP_ORDER();
    adopted->processes = process;
    return 0;
}
