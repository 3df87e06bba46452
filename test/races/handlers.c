/* Signal handlers and fork handlers that run while threads are stopped. */
#include "os/os.h"
#include "stress/churn.h"
#include "stress/kernel.h"
#include "thread/hold.h"

#include <signal.h>
#include <unistd.h>

/* Time for the other thread to do its worst. A correct tarn passes however long this is. */
enum { PAUSE_US = 50000, POLL_US = 1000 };

static void await(const atomic_bool *flag)
{
    while (!*flag)
        tn_os_sleep_us(POLL_US);
}

static tarn_pool *victim;
static atomic_bool is_ready, is_stop_on, has_begun, has_ended;

static void destroy_victim(int number)
{
    (void)number;
    has_begun = true;
    tarn_pool_destroy(victim);
    has_ended = true;
}

/* The signal lands in tn_gate_try_enter, between the mark and the look that would undo it. */
static void *be_signalled_at_a_closed_gate(void *unused)
{
    tarn_pool_destroy(new_pool(nullptr));
    is_ready = true;
    await(&is_stop_on);
    tn_own_thread->is_outside = false;
    raise(SIGUSR1);
    tn_gate_leave(tn_own_thread);
    return unused;
}

static void *wait_to_trim(void *unused)
{
    is_ready = true;
    await(&is_stop_on);
    tarn_heap_trim();
    return unused;
}

static void *wait_as_a_guest(void *unused)
{
    is_ready = true;
    await(&is_stop_on);
    tn_guest_arrive();
    tn_guest_depart();
    return unused;
}

static void *(*const interrupted_threads[])(void *) = {be_signalled_at_a_closed_gate, wait_to_trim,
                                                       wait_as_a_guest};

START_TEST(a_signal_handler_changes_nothing_while_threads_are_stopped)
{
    REQUIRE(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = destroy_victim}, nullptr) == 0);
    victim = new_pool(nullptr);
    new_pool(victim);
    const pthread_t thread = start_thread(interrupted_threads[_i], nullptr);
    await(&is_ready);
    REQUIRE(tn_threads_stop());
    is_stop_on = true;
    tn_os_sleep_us(PAUSE_US);
    if (_i)
        pthread_kill(thread, SIGUSR1);
    await(&has_begun);
    tn_os_sleep_us(PAUSE_US);
    const bool has_ended_early = has_ended;
    tn_threads_resume();
    join_thread(thread);
    ck_assert(has_ended && !has_ended_early);
    ck_assert_uint_eq(test_pool_stats(nullptr).pools, 0);
    test_verify();
}
END_TEST

/* What the program's older fork handlers do. They run after tarn's has prepared, and before it
 * resumes. Check forks too, so these are set only within a test. */
static void (*in_prepare)(void), (*in_parent)(void), (*in_child)(void);

static void prepare(void)
{
    if (in_prepare)
        in_prepare();
}

static void resume_parent(void)
{
    if (in_parent)
        in_parent();
}

static void resume_child(void)
{
    if (in_child)
        in_child();
}

/* tarn is linked statically here, so this comes before its own constructor, as it would in a
 * program that loads tarn with dlopen. */
__attribute__((constructor(101))) static void register_before_tarn(void)
{
    pthread_atfork(prepare, resume_parent, resume_child);
}

static size_t uses;

static void use_tarn(void)
{
    for (size_t turn = 0; turn < 10; turn++)
        churn(victim, turn);
    REQUIRE(test_pool_stats(victim).pools == 1);
    tarn_heap_trim();
    test_verify();
    uses++;
}

static void *fork_and_check(void *unused)
{
    const pid_t child = fork();
    REQUIRE(uses == 2);
    tarn_pool_destroy(victim);
    test_verify();
    if (child == 0)
        _exit(0);
    REQUIRE(wait_for(child) == 0);
    return unused;
}

/* The thread that forks has used tarn before, or has not. */
START_TEST(older_fork_handlers_may_use_tarn)
{
    victim = new_pool(nullptr);
    in_prepare = in_parent = in_child = use_tarn;
    if (_i)
        run_in_thread(fork_and_check, nullptr);
    else
        fork_and_check(nullptr);
    require_nothing_held();
}
END_TEST

static void fork_and_wait(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    REQUIRE(wait_for(child) == 0);
}

static void fork_again(void)
{
    in_parent = nullptr;
    fork_and_wait();
    uses++;
}

/* So does a handler for a signal that arrives during the system call. */
START_TEST(a_fork_within_a_fork_leaves_tarn_running)
{
    in_parent = fork_again;
    fork_and_wait();
    ck_assert_uint_eq(uses, 1);
    victim = new_pool(nullptr);
    use_tarn();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("handlers");
    TCase *const anywhere = ADD_CASE(suite, "anywhere", nullptr, nullptr);
    tcase_add_loop_test(anywhere, a_signal_handler_changes_nothing_while_threads_are_stopped, 0, 1);
    tcase_add_loop_test(anywhere, older_fork_handlers_may_use_tarn, 0, 2);
    /* ThreadSanitizer holds a signal back from a thread that waits for a mutex; and neither it nor
     * qemu can fork within a fork. */
    TCase *const native =
        ADD_CASE(suite, "native", TAG_NATIVE, a_fork_within_a_fork_leaves_tarn_running);
    tcase_add_loop_test(native, a_signal_handler_changes_nothing_while_threads_are_stopped, 1,
                        COUNT_OF(interrupted_threads));
    return suite;
}
