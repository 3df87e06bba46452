/* Adopted subprocesses. */
#include "api/helpers.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A subprocess reports over a socket: 'R' when it is ready, 'T' for each SIGTERM, and 'E' if it
 * exits because it was asked to or the socket was closed. */
struct subprocess {
    pid_t pid;
    int socket;
};

enum reaction { EXITS_ON_TERM, SURVIVES_TERM };

/* Time for a teardown that wrongly sends a signal, or does not wait, to show it. */
enum { LINGER_MS = 100 };

[[noreturn]] static void be_subprocess(int socket, enum reaction reaction)
{
    REQUIRE(write(socket, "R", 1) == 1);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    const struct timespec linger = {.tv_nsec = LINGER_MS * 1000000L};
    for (bool is_asked = false; !is_asked;) {
        is_asked = poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 0) > 0;
        if (sigtimedwait(&term, nullptr, &linger) != SIGTERM)
            continue;
        REQUIRE(write(socket, "T", 1) == 1);
        if (reaction == EXITS_ON_TERM)
            _exit(0);
    }
    _exit(write(socket, "E", 1) != 1);
}

static struct subprocess spawn(enum reaction reaction)
{
    int sockets[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, nullptr);
    const pid_t pid = fork();
    ck_assert_int_ge(pid, 0);
    if (pid == 0) {
        close(sockets[0]);
        be_subprocess(sockets[1], reaction);
    }
    close(sockets[1]);
    char ready;
    ck_assert_int_eq(read(sockets[0], &ready, 1), 1);
    return (struct subprocess){.pid = pid, .socket = sockets[0]};
}

static struct subprocess adopt(tarn_pool *pool, enum reaction reaction, tarn_process_end how)
{
    const struct subprocess subprocess = spawn(reaction);
    ck_assert_int_eq(tarn_pool_adopt_process(pool, subprocess.pid, how), 0);
    return subprocess;
}

static void ask_to_exit(void *data)
{
    const struct subprocess *const subprocess = data;
    ck_assert_int_eq(waitpid(subprocess->pid, nullptr, WNOHANG), 0);
    ck_assert_int_eq(shutdown(subprocess->socket, SHUT_WR), 0);
}

static void require_reaped(struct subprocess subprocess, const char *expected_report)
{
    REQUIRE_FAILS(waitpid(subprocess.pid, nullptr, WNOHANG), -1, ECHILD);
    char report[8] = {};
    ck_assert_int_ge(recv(subprocess.socket, report, sizeof report - 1, MSG_DONTWAIT), 0);
    ck_assert_str_eq(report, expected_report);
    close(subprocess.socket);
}

START_TEST(waiting_comes_after_the_cleanups_and_sends_nothing)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess subprocess = {};
    defer(pool, ask_to_exit, &subprocess);
    subprocess = adopt(pool, SURVIVES_TERM, TARN_PROCESS_WAIT);
    tarn_pool_destroy(pool);
    require_reaped(subprocess, "E");
}
END_TEST

START_TEST(each_ending_sends_its_signal)
{
    tarn_pool *const pool = new_pool(nullptr);
    const struct subprocess termed = adopt(pool, EXITS_ON_TERM, TARN_PROCESS_TERM);
    const struct subprocess spared = adopt(pool, EXITS_ON_TERM, TARN_PROCESS_TERM_THEN_KILL);
    const struct subprocess killed = adopt(new_pool(pool), SURVIVES_TERM, TARN_PROCESS_KILL);
    tarn_pool_clear(pool);
    require_reaped(termed, "T");
    require_reaped(spared, "T");
    require_reaped(killed, "");
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

START_TEST(a_process_that_survives_term_is_killed)
{
    tarn_pool *const pool = new_pool(nullptr);
    const struct subprocess first = adopt(pool, SURVIVES_TERM, TARN_PROCESS_TERM_THEN_KILL);
    const struct subprocess second = adopt(pool, SURVIVES_TERM, TARN_PROCESS_TERM_THEN_KILL);
    tarn_pool_destroy(pool);
    require_reaped(first, "T");
    require_reaped(second, "T");
}
END_TEST

static struct subprocess latecomer;

static void adopt_latecomer(void *pool)
{
    latecomer = adopt(pool, EXITS_ON_TERM, TARN_PROCESS_TERM);
}

START_TEST(a_process_adopted_by_a_callback_is_reaped)
{
    tarn_pool *const pool = new_pool(nullptr);
    defer(pool, adopt_latecomer, pool);
    tarn_pool_destroy(pool);
    require_reaped(latecomer, "T");
}
END_TEST

START_TEST(a_process_that_was_reaped_already_is_passed_over)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess subprocess = adopt(pool, SURVIVES_TERM, (tarn_process_end)_i);
    ask_to_exit(&subprocess);
    ck_assert_int_eq(wait_for(subprocess.pid), 0);
    tarn_pool_destroy(pool);
    require_reaped(subprocess, "E");
}
END_TEST

START_TEST(an_inherited_process_is_never_signalled)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess subprocess = adopt(pool, SURVIVES_TERM, (tarn_process_end)_i);
    const pid_t heir = fork();
    if (heir == 0) {
        tarn_pool_destroy(pool);
        _exit(0);
    }
    ck_assert_int_eq(wait_for(heir), 0);
    ask_to_exit(&subprocess);
    ck_assert_int_eq(wait_for(subprocess.pid), 0);
    require_reaped(subprocess, "E");
    tarn_pool_destroy(pool);
}
END_TEST

static void ignore_signal(int number)
{
    (void)number;
}

static void *interrupt_repeatedly(void *thread)
{
    for (int i = 0; i < LINGER_MS; i++) {
        pthread_kill(*(pthread_t *)thread, SIGUSR1);
        poll(nullptr, 0, 1);
    }
    return nullptr;
}

START_TEST(an_interrupted_wait_goes_on)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess subprocess = adopt(pool, SURVIVES_TERM, TARN_PROCESS_WAIT);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, nullptr);
    pthread_t self = pthread_self();
    const pthread_t interrupter = start_thread(interrupt_repeatedly, &self);
    ask_to_exit(&subprocess);
    tarn_pool_destroy(pool);
    require_reaped(subprocess, "E");
    join_thread(interrupter);
}
END_TEST

static pid_t spawn_sleeper(void)
{
    const pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0) {
        poll(nullptr, 0, 100 * LINGER_MS);
        _exit(0);
    }
    return pid;
}

static void *destroy_when_cancelled(void *pool)
{
    pthread_cancel(pthread_self());
    tarn_pool_destroy(pool);
    pthread_testcancel();
    return nullptr;
}

START_TEST(a_cancellation_waits_for_the_end_of_the_processes)
{
    tarn_pool *const pool = new_pool(nullptr);
    const struct subprocess termed = adopt(pool, EXITS_ON_TERM, TARN_PROCESS_TERM_THEN_KILL);
    const struct subprocess killed = adopt(new_pool(pool), SURVIVES_TERM, TARN_PROCESS_KILL);
    ck_assert_ptr_eq(run_in_thread(destroy_when_cancelled, pool), PTHREAD_CANCELED);
    require_reaped(termed, "T");
    require_reaped(killed, "");
    require_nothing_held();
}
END_TEST

/* The limits that leave the process no descriptor, and no timer. */
static const int scarce_resources[] = {RLIMIT_NOFILE, RLIMIT_SIGPENDING};

START_TEST(a_process_is_ended_when_the_kernel_has_nothing_to_spare)
{
    tarn_pool *const pool = new_pool(nullptr);
    const pid_t pid = spawn_sleeper();
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(scarce_resources[_i], &usual), 0);
    REQUIRE(setrlimit(scarce_resources[_i], &(struct rlimit){0, usual.rlim_max}) == 0);
    REQUIRE(tarn_pool_adopt_process(pool, pid, TARN_PROCESS_KILL) == 0);
    tarn_pool_destroy(pool);
    REQUIRE(setrlimit(scarce_resources[_i], &usual) == 0);
    REQUIRE_FAILS(waitpid(pid, nullptr, WNOHANG), -1, ECHILD);
}
END_TEST

START_TEST(teardown_leaves_no_timer)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess reaped_early = adopt(pool, SURVIVES_TERM, TARN_PROCESS_KILL);
    ask_to_exit(&reaped_early);
    ck_assert_int_eq(wait_for(reaped_early.pid), 0);
    adopt(pool, SURVIVES_TERM, TARN_PROCESS_KILL);
    tarn_pool_destroy(pool);
    FILE *const timers = fopen("/proc/self/timers", "r");
    if (timers) {
        ck_assert_int_eq(fgetc(timers), EOF);
        ck_assert_int_eq(fclose(timers), 0);
    }
}
END_TEST

enum reuse { STRANGER_SPARED, STRANGER_ENDED, CANNOT_REUSE_IDS };

/* Runs as the first process of a namespace of its own, where it can choose the next id. */
static enum reuse reuse_an_id(tarn_process_end how, bool is_reaped_before_adoption)
{
    tarn_pool *const pool = new_pool(nullptr);
    const pid_t pid = spawn_sleeper();
    REQUIRE(is_reaped_before_adoption || tarn_pool_adopt_process(pool, pid, how) == 0);
    REQUIRE(kill(pid, SIGKILL) == 0 && wait_for(pid) == -SIGKILL);
    REQUIRE(!is_reaped_before_adoption || tarn_pool_adopt_process(pool, pid, how) == 0);
    FILE *const last_id = fopen("/proc/sys/kernel/ns_last_pid", "w");
    if (!last_id)
        return CANNOT_REUSE_IDS;
    const bool is_written = fprintf(last_id, "%d", pid - 1) > 0;
    if (fclose(last_id) != 0 || !is_written || spawn_sleeper() != pid)
        return CANNOT_REUSE_IDS;
    tarn_pool_destroy(pool);
    return kill(pid, SIGUSR1) == 0 && wait_for(pid) == -SIGUSR1 ? STRANGER_SPARED : STRANGER_ENDED;
}

START_TEST(a_later_child_with_the_same_id_is_left_alone)
{
    const pid_t outside = fork();
    if (outside == 0) {
        if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
            _exit(CANNOT_REUSE_IDS);
        const pid_t inside = fork();
        _exit(inside == 0 ? (int)reuse_an_id((tarn_process_end)(_i / 2), _i % 2)
                          : wait_for(inside));
    }
    const int outcome = wait_for(outside);
    if (outcome == CANNOT_REUSE_IDS)
        puts("SKIP: reuse of a process id, which needs a namespace");
    else
        ck_assert_int_eq(outcome, STRANGER_SPARED);
}
END_TEST

/* To kill and waitpid, 0 and negative numbers mean whole groups. */
START_TEST(bad_arguments_are_refused)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct subprocess subprocess = spawn(SURVIVES_TERM);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): it is under test */
    const tarn_process_end unknown = (tarn_process_end)(TARN_PROCESS_KILL + 1);
    REQUIRE_FAILS(tarn_pool_adopt_process(pool, 0, TARN_PROCESS_WAIT), -1, EINVAL);
    REQUIRE_FAILS(tarn_pool_adopt_process(pool, -1, TARN_PROCESS_WAIT), -1, EINVAL);
    REQUIRE_FAILS(tarn_pool_adopt_process(pool, subprocess.pid, unknown), -1, EINVAL);
    tarn_pool_destroy(pool);
    ask_to_exit(&subprocess);
    ck_assert_int_eq(wait_for(subprocess.pid), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("processes");
    TCase *const endings =
        ADD_CASE(suite, "endings", nullptr, waiting_comes_after_the_cleanups_and_sends_nothing,
                 each_ending_sends_its_signal, a_process_that_survives_term_is_killed,
                 a_process_adopted_by_a_callback_is_reaped, an_interrupted_wait_goes_on,
                 bad_arguments_are_refused);
    const int kinds = TARN_PROCESS_KILL + 1;
    tcase_add_loop_test(endings, a_process_that_was_reaped_already_is_passed_over, 0, kinds);
    tcase_add_loop_test(endings, an_inherited_process_is_never_signalled, 0, kinds);
    TCase *const hazards =
        ADD_CASE(suite, "hazards", TAG_NATIVE, a_cancellation_waits_for_the_end_of_the_processes,
                 teardown_leaves_no_timer);
    tcase_add_loop_test(hazards, a_process_is_ended_when_the_kernel_has_nothing_to_spare, 0,
                        COUNT_OF(scarce_resources));
    tcase_add_loop_test(hazards, a_later_child_with_the_same_id_is_left_alone, 0, 2 * kinds);
    return suite;
}
