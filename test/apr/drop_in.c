/* What the drop-in promises beyond APR, or where libapr's own pools are undefined. */
#include "apr/fixture.h"

#include <apr_thread_proc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <tarn/tarn.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

enum { HANG_SECONDS = 30 };

static size_t held_bytes(void)
{
    tarn_heap_stats stats;
    tarn_heap_get_stats(&stats, sizeof stats);
    return stats.held_bytes;
}

static size_t calls;

static apr_status_t count(void *data)
{
    (void)data;
    calls++;
    return APR_SUCCESS;
}

static void register_many(apr_pool_t *pool, size_t total)
{
    for (uintptr_t i = 0; i < total; i++)
        apr_pool_cleanup_register(pool, (void *)i, count, count);
}

START_TEST(both_interfaces_use_one_heap)
{
    tarn_pool *const native = tarn_pool_create(nullptr);
    const size_t before = held_bytes();
    const void *const from_apr = apr_palloc(root, MIB);
    const void *const from_tarn = tarn_alloc(native, MIB);
    ck_assert_uint_ge(held_bytes(), before + 2 * MIB);
    ck_assert_ptr_eq(tarn_pool_find(from_apr), root);

    apr_memnode_t *const node = apr_allocator_alloc(apr_pool_allocator_get(root), 1);
    ck_assert_ptr_null(tarn_pool_find(node->first_avail));
    apr_allocator_free(apr_pool_allocator_get(root), node);

    apr_terminate();
    ck_assert_ptr_eq(tarn_pool_find(from_tarn), native);
    tarn_pool_destroy(native);
}
END_TEST

START_TEST(a_tag_outlives_the_text_that_it_came_from)
{
    char *const text = strdup("from a module");
    apr_pool_tag(root, text);
    memset(text, '#', strlen(text));
    free(text);
    apr_pool_clear(root);
    ck_assert_str_eq(tarn_pool_tag((tarn_pool *)root), "from a module");
}
END_TEST

static apr_status_t add_pre_cleanups(void *pool)
{
    defer_pre(pool, 'b');
    defer_pre(pool, 'k');
    defer_pre(pool, 'a');
    apr_pool_cleanup_kill(pool, letter('k'), note);
    return APR_SUCCESS;
}

/* libapr leaves such a record in the memory that it has just rewound. */
START_TEST(a_late_pre_cleanup_waits_for_the_next_teardown)
{
    apr_pool_cleanup_register(root, root, add_pre_cleanups, apr_pool_cleanup_null);
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "");
    for (int i = 0; i < 1000; i++)
        memset(apr_palloc(root, 8), 0xFF, 8);
    apr_pool_cleanup_register(root, root, add_pre_cleanups, apr_pool_cleanup_null);
    apr_pool_destroy(root);
    ck_assert_str_eq(take_log(), "ab");
}
END_TEST

/* A search of the whole list for each kill would take many times the test's timeout. */
START_TEST(kills_are_not_quadratic)
{
    enum { TOTAL = 1000000 };
    calls = 0;
    for (int i = 0; i < TOTAL / 2; i++)
        apr_pool_cleanup_register(root, root, count, count);
    register_many(root, TOTAL);
    for (uintptr_t i = 0; i < TOTAL - 1; i++) {
        apr_pool_cleanup_kill(root, (void *)i, count);
        apr_pool_cleanup_kill(root, (void *)i, note);
        apr_pool_cleanup_kill(root, root, count);
        if (i % 2)
            apr_pool_cleanup_register(root, (void *)i, apr_pool_cleanup_null, count);
    }
    apr_pool_clear(root);
    ck_assert_uint_eq(calls, 1);
}
END_TEST

START_TEST(registering_and_killing_takes_constant_memory)
{
    const uintptr_t waiting = _i ? 1000 : 3;
    calls = 0;
    register_many(root, waiting);
    const size_t before = held_bytes();
    for (uintptr_t i = 0; i < 1000000; i++) {
        apr_pool_cleanup_register(root, (void *)(i + waiting), count, count);
        apr_pool_cleanup_kill(root, (void *)i, count);
        apr_palloc(root, 0);
    }
    ck_assert_uint_lt(held_bytes(), before + MIB / 4);
    apr_pool_clear(root);
    ck_assert_uint_eq(calls, waiting);
}
END_TEST

/* Uses every kind of record that the layer has. */
static void serve_connection(apr_pool_t *parent)
{
    enum { LONG_LIST_RECORDS = 50 };
    apr_pool_t *const connection = owner_under(parent, false);
    apr_pool_t *const request = child_of(connection);
    apr_allocator_t *const allocator = apr_pool_allocator_get(connection);
    apr_pool_tag(request, "request");
    apr_pool_pre_cleanup_register(request, nullptr, apr_pool_cleanup_null);
    for (uintptr_t i = 0; i < LONG_LIST_RECORDS; i++)
        apr_pool_cleanup_register(request, (void *)i, apr_pool_cleanup_null, apr_pool_cleanup_null);
    apr_pool_cleanup_kill(request, nullptr, apr_pool_cleanup_null);
    apr_psprintf(request, "%9000d", 0);
    apr_allocator_free(allocator, apr_allocator_alloc(allocator, 1));
    apr_pool_clear(request);
    apr_pool_destroy(connection);
}

START_TEST(nothing_stays_held_after_a_destroy)
{
    const size_t before = held_bytes();
    for (int i = 0; i < 100; i++) {
        apr_pool_t *pool;
        ck_assert_int_eq(apr_pool_create_unmanaged(&pool), APR_SUCCESS);
        serve_connection(pool);
        owner_under(pool, true);
        apr_pool_destroy(pool);
    }
    ck_assert_uint_eq(held_bytes(), before);
}
END_TEST

START_TEST(exhaustion_is_reported_and_survived)
{
    apr_pool_t *const hog = child_of(root);
    register_many(root, 100);
    apr_pool_abort_set(note_abort, root);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, RLIM_INFINITY}), 0);
    for (size_t size = MIB; size > 0; size /= 2)
        while (apr_palloc(hog, size)) {
        }
    apr_pool_t *pool;
    while (apr_pool_create(&pool, hog) == APR_SUCCESS) {
    }

    ck_assert(apr_pool_create(&pool, root) == APR_ENOMEM && !pool);
    ck_assert(apr_pool_create_unmanaged_ex(&pool, note_abort, nullptr) == APR_ENOMEM && !pool);
    ck_assert_ptr_null(apr_psprintf(root, "%100000d", 0));
    ck_assert_str_eq(take_log(), "!!!");
    apr_pool_tag(root, "no room");
    apr_pool_cleanup_kill(root, nullptr, count);
    ck_assert_str_eq(take_log(), "");

    calls = 0;
    apr_pool_destroy(hog);
    serve_connection(root);
    apr_pool_destroy(root);
    ck_assert_uint_eq(calls, 99);
}
END_TEST

/* Runs `body` in a child, which must exit with 0. */
static void run_in_child(void (*body)(int round), int round)
{
    const pid_t child = fork();
    if (child == 0) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
        alarm(HANG_SECONDS);
        calls = 0;
        body(round);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "round %d ended with status %#x", round, status);
}

static atomic_bool should_stop;

static void *serve_until_stopped(void *parent)
{
    while (!should_stop)
        serve_connection(parent);
    return nullptr;
}

static void prepare_for_exec(int round)
{
    (void)round;
    apr_pool_cleanup_kill(root, nullptr, count);
    apr_pool_cleanup_for_exec();
    _exit(calls != 99);
}

START_TEST(a_fork_can_walk_the_pools_of_busy_threads)
{
    pthread_t threads[3];
    register_many(root, 100);
    should_stop = false;
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(pthread_create(&threads[i], nullptr, serve_until_stopped, root), 0);
    for (int round = 0; round < 200; round++)
        run_in_child(prepare_for_exec, round);
    should_stop = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], nullptr);
}
END_TEST

static apr_pool_t *doomed;

static void destroy_and_exit(int signal_number)
{
    (void)signal_number;
    apr_pool_destroy(doomed);
    _exit(calls != 100);
}

static void serve_until_signalled(int round)
{
    doomed = owner_under(root, round % 2);
    register_many(doomed, 100);
    timer_t timer;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = destroy_and_exit}, nullptr);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000 + round * 211},
                  nullptr);
    serve_until_stopped(doomed);
}

/* As a child of httpd's prefork MPM does. */
START_TEST(a_signal_handler_can_destroy_the_pool_in_use)
{
    should_stop = false;
    for (int round = 0; round < 3000; round++)
        run_in_child(serve_until_signalled, round);
}
END_TEST

START_TEST(text_that_fills_the_window_writes_nothing_past_it)
{
    struct tarn_pool_head *const head = TARN_HEAD(child_of(root));
    void *guard = nullptr;
    ck_assert(tarn_head_take_packed(head, TARN_ALIGNMENT_BYTES, &guard));
    *(char *)guard = '#';
    const size_t length = tarn_head_room(head) - 1 + (size_t)_i;
    ck_assert_uint_eq(strlen(apr_psprintf((apr_pool_t *)head, "%*s", (int)length, "")), length);
    ck_assert_int_eq(*(char *)guard, '#');
}
END_TEST

static void *destroy_when_cancelled(void *pool)
{
    pthread_cancel(pthread_self());
    apr_pool_destroy(pool);
    pthread_testcancel();
    return nullptr;
}

START_TEST(a_cancellation_waits_for_the_end_of_a_subprocess)
{
    apr_proc_t process = {.pid = fork()};
    ck_assert_int_ge(process.pid, 0);
    if (process.pid == 0)
        _exit(usleep(HANG_SECONDS * 100000));
    apr_pool_t *const pool = child_of(root);
    apr_pool_note_subprocess(pool, &process, APR_KILL_ALWAYS);
    pthread_t thread;
    void *result;
    ck_assert_int_eq(pthread_create(&thread, nullptr, destroy_when_cancelled, pool), 0);
    ck_assert_int_eq(pthread_join(thread, &result), 0);
    ck_assert_ptr_eq(result, PTHREAD_CANCELED);
    ck_assert_int_eq(waitpid(process.pid, nullptr, WNOHANG), -1);
}
END_TEST

Suite *test_suite(void)
{
    skip_if_libapr_is_refused();
    Suite *const suite = suite_create("the drop-in");
    TCase *const tests = add_case(suite, "behaviour");
    tcase_add_test(tests, both_interfaces_use_one_heap);
    tcase_add_test(tests, a_tag_outlives_the_text_that_it_came_from);
    tcase_add_test(tests, a_late_pre_cleanup_waits_for_the_next_teardown);

    TCase *const slow = add_case(suite, "scale");
    tcase_set_tags(slow, TAG_SLOW);
    tcase_add_test(slow, kills_are_not_quadratic);
    tcase_add_test(slow, a_fork_can_walk_the_pools_of_busy_threads);

    TCase *const native = add_case(suite, "resources");
    tcase_set_tags(native, TAG_NATIVE);
    tcase_add_loop_test(native, registering_and_killing_takes_constant_memory, 0, 2);
    tcase_add_loop_test(native, text_that_fills_the_window_writes_nothing_past_it, 0, 3);
    tcase_add_test(native, nothing_stays_held_after_a_destroy);
    tcase_add_test(native, exhaustion_is_reported_and_survived);
    tcase_add_test(native, a_signal_handler_can_destroy_the_pool_in_use);
    tcase_add_test(native, a_cancellation_waits_for_the_end_of_a_subprocess);
    return suite;
}
