/* Teardown from a signal handler that has interrupted tarn, as httpd's children do to exit. */
#include "os/os.h"
#include "stress/churn.h"
#include "stress/kernel.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { VICTIM_CLEANUPS = 3 };

static _Atomic(tarn_pool *) victim; /* taken by the handler */
static size_t cleanups_run;

static tarn_pool *make_victim(tarn_pool *parent)
{
    tarn_pool *const pool = new_pool(parent);
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const child = new_pool_with(pool, allocator);
    tarn_allocator_set_owner(allocator, child);
    REQUIRE(tarn_pool_set_tag(pool, "victim") == 0);
    use_memory(child, 20 * KIB, KIB);
    REQUIRE(tarn_alloc(pool, MIB) != nullptr);
    defer(pool, count_call, &cleanups_run);
    defer_pre(pool, count_call, &cleanups_run);
    defer(child, count_call, &cleanups_run);
    return pool;
}

static void destroy_victim(int number)
{
    (void)number;
    tarn_pool_destroy(atomic_exchange(&victim, nullptr));
}

static void handle(int number, void (*handler)(int number))
{
    REQUIRE(sigaction(number, &(struct sigaction){.sa_handler = handler}, nullptr) == 0);
}

/* Raises SIGALRM after `first_us`, and then every `interval_us`. */
static void set_timer(long first_us, long interval_us)
{
    const struct itimerval timer = {.it_value.tv_usec = first_us,
                                    .it_interval.tv_usec = interval_us};
    REQUIRE(setitimer(ITIMER_REAL, &timer, nullptr) == 0);
}

static void work(tarn_pool *parent, size_t turn)
{
    churn(parent, turn);
    if (turn % 16 == 0)
        tarn_heap_trim();
    if (turn % 16 == 8)
        test_heap_stats();
}

/* Makes each victim, then works until the handler has destroyed it. */
static void outlive_victims(tarn_pool *parent, size_t count)
{
    for (size_t made = 1, turn = 0; made <= count; made++) {
        for (victim = make_victim(parent); victim; turn++)
            work(parent, turn);
        REQUIRE(cleanups_run == made * VICTIM_CLEANUPS);
    }
}

/* The victim is a root, or a sibling of the pools in use. */
START_TEST(a_handler_may_destroy_a_pool_and_return)
{
    tarn_pool *const parent = _i ? new_pool(nullptr) : nullptr;
    handle(SIGALRM, destroy_victim);
    set_timer(200, 200);
    outlive_victims(parent, 3000);
    set_timer(0, 0);
    tarn_pool_destroy(parent);
    ck_assert_uint_eq(cleanups_run, 3000 * VICTIM_CLEANUPS);
    test_verify();
}
END_TEST

static bool raise_signal(enum tn_os_call call)
{
    (void)call;
    static size_t calls;
    if (++calls % 3 == 0)
        raise(SIGUSR1);
    return false;
}

/* The OS tier is called with locks held and with other threads stopped. */
START_TEST(a_handler_may_interrupt_any_call_to_the_kernel)
{
    tarn_pool *const parent = _i ? new_pool(nullptr) : nullptr;
    handle(SIGUSR1, destroy_victim);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = raise_signal});
    outlive_victims(parent, 200);
    tarn_pool_destroy(parent);
    test_verify();
}
END_TEST

static tarn_pool *notes; /* the handler's own */
static const void *last_note;
static size_t last_note_bytes;
static atomic_size_t notes_taken;

/* It may be refused, if the interrupted call holds a lock. */
static void take_a_note(int number)
{
    (void)number;
    const int saved_errno = errno;
    const size_t size = (size_t)100 << notes_taken % 11;
    tarn_pool *const pool = tarn_pool_create(notes);
    void *const memory = pool ? tarn_alloc(pool, size) : nullptr;
    REQUIRE(is_filled(last_note, last_note_bytes, 'n'));
    if (memory) {
        last_note = memset(memory, 'n', last_note_bytes = size);
        notes_taken++;
    }
    errno = saved_errno;
}

/* The signal comes from a timer, or inside calls to the kernel. */
START_TEST(what_a_handler_allocates_is_counted_and_goes_back)
{
    notes = new_pool(nullptr);
    handle(_i ? SIGUSR1 : SIGALRM, take_a_note);
    if (_i)
        tn_os_simulate(&(struct tn_os_simulation){.should_fail = raise_signal});
    else
        set_timer(300, 300);
    for (size_t turn = 0; notes_taken < 500; turn++)
        work(nullptr, turn);
    set_timer(0, 0);
    tn_os_simulate(nullptr);
    test_verify();
    tarn_heap_trim();
    ck_assert_uint_eq(test_heap_stats().held_bytes, test_pool_stats(notes).held_bytes);
    tarn_pool_destroy(notes);
    require_nothing_held();
}
END_TEST

static void destroy_victim_and_exit(int number)
{
    destroy_victim(number);
    _exit(cleanups_run != VICTIM_CLEANUPS);
}

[[noreturn]] static void work_until_signalled(long delay_us)
{
    tarn_pool *const pool = make_victim(nullptr);
    victim = pool;
    for (size_t turn = 0; turn < 20; turn++)
        work(pool, turn);
    handle(SIGALRM, destroy_victim_and_exit);
    set_timer(delay_us, 0);
    for (size_t turn = 0;; turn++)
        work(pool, turn);
}

/* The lists of children and cleanups must be whole after every store. */
START_TEST(a_handler_may_destroy_the_tree_in_use_and_exit)
{
    for (long delay_us = 1; delay_us <= 1000; delay_us++) {
        const pid_t child = fork();
        if (child == 0)
            work_until_signalled(delay_us);
        ck_assert_int_eq(wait_for(child), 0);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("signals");
    TCase *const handlers =
        ADD_CASE(suite, "handlers", TAG_SLOW, a_handler_may_destroy_the_tree_in_use_and_exit);
    tcase_add_loop_test(handlers, a_handler_may_destroy_a_pool_and_return, 0, 2);
    tcase_add_loop_test(handlers, a_handler_may_interrupt_any_call_to_the_kernel, 0, 2);
    tcase_add_loop_test(handlers, what_a_handler_allocates_is_counted_and_goes_back, 0, 2);
    return suite;
}
