/* Noted subprocesses. */
#include "apr/fixture.h"

#include <apr_thread_proc.h>
#include <apr_time.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_SECONDS = 3, POLL_MS = 20 };

enum manner { OBEYS, IGNORES };

/* A subprocess that lives until its socket closes. It writes 'T' there for each SIGTERM. */
struct subprocess {
    apr_proc_t process;
    int socket;
};

static int own_socket;
static enum manner own_manner;

static void on_term(int signal_number)
{
    (void)signal_number;
    if (write(own_socket, "T", 1) != 1 || own_manner == OBEYS)
        _exit(0);
}

static void start(struct subprocess *subprocess, enum manner manner)
{
    int sockets[2];
    char byte;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    *subprocess = (struct subprocess){.process.pid = fork(), .socket = sockets[0]};
    ck_assert_int_ge(subprocess->process.pid, 0);
    if (subprocess->process.pid == 0) {
        close(sockets[0]);
        own_socket = sockets[1];
        own_manner = manner;
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term, .sa_flags = SA_RESTART},
                  nullptr);
        if (write(own_socket, "R", 1) != 1)
            _exit(1);
        /* ThreadSanitizer holds a signal back until the call that it interrupted returns. */
        while (poll(&(struct pollfd){.fd = own_socket, .events = POLLIN}, 1, POLL_MS) <= 0)
            continue;
        _exit(read(own_socket, &byte, 1) != 0);
    }
    close(sockets[1]);
    ck_assert_int_eq(read(sockets[0], &byte, 1), 1);
}

static void assert_reaped(const struct subprocess *subprocess, ssize_t term_count)
{
    char bytes[8];
    ck_assert(waitpid(subprocess->process.pid, nullptr, WNOHANG) == -1 && errno == ECHILD);
    ck_assert_int_eq(read(subprocess->socket, bytes, sizeof bytes), term_count);
}

static apr_status_t hang_up(void *subprocess)
{
    return shutdown(((struct subprocess *)subprocess)->socket, SHUT_WR);
}

static void assert_running_and_end(struct subprocess *subprocess)
{
    int status;
    ck_assert_int_eq(waitpid(subprocess->process.pid, nullptr, WNOHANG), 0);
    hang_up(subprocess);
    ck_assert_int_eq(waitpid(subprocess->process.pid, &status, 0), subprocess->process.pid);
    ck_assert(WIFEXITED(status));
    assert_reaped(subprocess, 0);
}

START_TEST(each_condition_ends_its_process_after_the_cleanups)
{
    struct subprocess all[APR_KILL_ONLY_ONCE + 1];
    apr_pool_t *const pool = child_of(root);
    for (int how = 0; how <= APR_KILL_ONLY_ONCE; how++) {
        apr_pool_note_subprocess(pool, &all[how].process, (apr_kill_conditions_e)how);
        start(&all[how], OBEYS); /* the pool holds the apr_proc_t by pointer */
    }
    apr_pool_cleanup_register(pool, &all[APR_JUST_WAIT], hang_up, apr_pool_cleanup_null);
    if (_i)
        apr_pool_clear(pool);
    else
        apr_pool_destroy(root);
    assert_reaped(&all[APR_KILL_ALWAYS], 0);
    assert_reaped(&all[APR_KILL_AFTER_TIMEOUT], 1);
    assert_reaped(&all[APR_KILL_ONLY_ONCE], 1);
    assert_reaped(&all[APR_JUST_WAIT], 0);
    assert_running_and_end(&all[APR_KILL_NEVER]);
}
END_TEST

START_TEST(a_stubborn_process_is_killed_after_the_grace_period)
{
    struct subprocess stubborn;
    start(&stubborn, IGNORES);
    apr_pool_note_subprocess(root, &stubborn.process, APR_KILL_AFTER_TIMEOUT);
    const apr_time_t start_time = apr_time_now();
    apr_pool_destroy(root);
    ck_assert_int_ge(apr_time_now() - start_time, apr_time_from_sec(GRACE_SECONDS));
    assert_reaped(&stubborn, 1);
}
END_TEST

static apr_status_t note_late(void *subprocess)
{
    apr_pool_note_subprocess(root, &((struct subprocess *)subprocess)->process, APR_KILL_ALWAYS);
    return APR_SUCCESS;
}

START_TEST(a_process_noted_by_a_cleanup_is_reaped)
{
    struct subprocess late;
    start(&late, OBEYS);
    apr_pool_cleanup_register(root, &late, note_late, apr_pool_cleanup_null);
    apr_pool_destroy(root);
    assert_reaped(&late, 0);
}
END_TEST

START_TEST(the_child_of_a_fork_spares_the_processes_of_its_parent)
{
    struct subprocess spared;
    start(&spared, OBEYS);
    apr_pool_note_subprocess(root, &spared.process, APR_KILL_ALWAYS);
    const pid_t child = fork();
    if (child == 0) {
        apr_pool_destroy(root);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    assert_running_and_end(&spared);
    apr_pool_clear(root);
}
END_TEST

void add_process_cases(Suite *suite)
{
    TCase *const tests = add_case(suite, "processes");
    tcase_add_loop_test(tests, each_condition_ends_its_process_after_the_cleanups, 0, 2);
    tcase_add_test(tests, a_stubborn_process_is_killed_after_the_grace_period);
    tcase_add_test(tests, a_process_noted_by_a_cleanup_is_reaped);
    tcase_add_test(tests, the_child_of_a_fork_spares_the_processes_of_its_parent);
}
