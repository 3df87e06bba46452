/* _exit may be called from a signal handler, whatever that interrupted. The reports use neither
 * malloc nor streams, and give up if their own thread was inside tarn. They can still wait for
 * another thread that never runs again, or for a full pipe, so an alarm bounds them. */
#include "apr/exit.h"

#include "inspect/at_exit.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Several times what a million pools take, and less than httpd gives a child before it kills it. */
enum { REPORT_SECONDS = 4 };

/* The process that is to report, or 0. The child of vfork or _Fork differs from it, and must not
 * report: no fork handler has put tarn's locks in order for it. Any thread may touch these. */
static _Atomic pid_t reporter;
static atomic_int exit_status;

static void note_reporter(void)
{
    reporter = getpid();
}

void tn_apr_enable_reports(void)
{
    if (tn_inspect_note_use() && atomic_exchange(&reporter, getpid()) == 0)
        pthread_atfork(nullptr, nullptr, note_reporter);
}

static void give_up(int signal_number)
{
    (void)signal_number;
    _Exit(exit_status);
}

/* From here on the process ends in time and with this status, and no handler of the program runs
 * on this thread. */
static void ensure_exit(int status)
{
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    exit_status = status;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, nullptr);
    alarm(REPORT_SECONDS);
    sigdelset(&signals, SIGALRM);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

/* Such a stack may be smaller than a report's buffers. */
static bool is_on_signal_stack(void)
{
    stack_t stack;
    return sigaltstack(nullptr, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
}

__attribute__((visibility("default"))) void _exit(int status)
{
    if (reporter != 0 && reporter == getpid() && !is_on_signal_stack()) {
        ensure_exit(status);
        tn_inspect_report_at_exit();
    }
    _Exit(status);
}
