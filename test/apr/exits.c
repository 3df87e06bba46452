/* Usage: exits WAY [ARGUMENT...]
 * Makes many pools, and ends with _exit(STATUS) in some awkward way. */
#include <apr_general.h>
#include <apr_strings.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough tags that qsort would want memory for them. */
enum { STATUS = 7, TAGS = 500, DELAY_US = 2000, SIGNAL_STACK_BYTES = 1 << 16 };

void *__libc_malloc(size_t size);

static volatile bool forbids_malloc;

void *malloc(size_t size)
{
    if (forbids_malloc)
        abort();
    return __libc_malloc(size);
}

static void end(int signal_number)
{
    (void)signal_number;
    forbids_malloc = true;
    _exit(STATUS);
}

static void *hold_stderr(void *barrier)
{
    flockfile(stderr);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

static void end_with_stderr_locked(void)
{
    pthread_barrier_t barrier;
    pthread_t thread;
    if (pthread_barrier_init(&barrier, nullptr, 2) != 0 ||
        pthread_create(&thread, nullptr, hold_stderr, &barrier) != 0)
        abort();
    pthread_barrier_wait(&barrier);
    end(0);
}

static void end_amid_pool_calls(apr_pool_t *parent)
{
    signal(SIGALRM, end);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = DELAY_US}, nullptr);
    for (apr_pool_t *pool; apr_pool_create(&pool, parent) == APR_SUCCESS; apr_pool_destroy(pool))
        apr_palloc(pool, SIGNAL_STACK_BYTES);
}

/* The report is longer than the pipe's buffer, and nobody reads it. */
static void end_with_stderr_on_pipe(bool is_broken)
{
    int ends[2];
    if (pipe(ends) != 0 || fcntl(ends[1], F_SETPIPE_SZ, 1) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        abort();
    if (is_broken)
        close(ends[0]);
    else
        dprintf(STDERR_FILENO, "%*s", getpagesize(), "");
    end(0);
}

static void end_on_signal_stack(void)
{
    static char stack[SIGNAL_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end, .sa_flags = SA_ONSTACK}, nullptr);
    raise(SIGTERM);
}

static void end_after_vfork(void)
{
    /* NOLINTNEXTLINE(*.vfork, bugprone-unsafe-functions, cert-msc*): it is under test */
    if (vfork() == 0)
        _exit(0);
    end(0);
}

/* Closes its descriptors first, as a daemon does. */
static void end_after_running(char **command)
{
    for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
        close(descriptor);
    pid_t child;
    if (posix_spawn(&child, command[0], nullptr, nullptr, command, environ) != 0)
        abort();
    waitpid(child, nullptr, 0);
    end(0);
}

int main(int argc, char **argv)
{
    apr_pool_t *pool = nullptr;
    if (argc < 2 || apr_initialize() != APR_SUCCESS)
        return EXIT_FAILURE;
    for (int i = 0; i < TAGS; i++) {
        if (apr_pool_create(&pool, nullptr) != APR_SUCCESS)
            return EXIT_FAILURE;
        apr_pool_tag(pool, apr_itoa(pool, i));
    }
    if (strcmp(argv[1], "locked") == 0)
        end_with_stderr_locked();
    else if (strcmp(argv[1], "busy") == 0)
        end_amid_pool_calls(pool);
    else if (strcmp(argv[1], "full") == 0 || strcmp(argv[1], "broken") == 0)
        end_with_stderr_on_pipe(strcmp(argv[1], "broken") == 0);
    else if (strcmp(argv[1], "stack") == 0)
        end_on_signal_stack();
    else if (strcmp(argv[1], "vfork") == 0)
        end_after_vfork();
    else if (strcmp(argv[1], "run") == 0 && argc > 2)
        end_after_running(argv + 2);
    return EXIT_FAILURE;
}
