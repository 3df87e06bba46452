/* Forking while other threads are inside tarn. */
#include "stress/churn.h"
#include "stress/kernel.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FORKS = 500, HANG_SECONDS = 60 };

static atomic_bool is_stopping;
static tarn_allocator *allocator;
static tarn_pool *server;

/* Also passes pools through a slot, so that threads destroy each other's. */
static void *churn_until_stopped(void *unused)
{
    static _Atomic(tarn_pool *) slot;
    for (size_t turn = 0; !is_stopping; turn++) {
        churn(turn % 2 ? server : nullptr, turn);
        tarn_pool_destroy(atomic_exchange(&slot, new_pool(server)));
    }
    return unused;
}

static void *churn_once(void *turn)
{
    churn(server, *(size_t *)turn);
    return nullptr;
}

static void *start_threads_until_stopped(void *unused)
{
    for (size_t turn = 0; !is_stopping; turn++)
        run_in_thread(churn_once, &turn);
    return unused;
}

static void *trim_until_stopped(void *unused)
{
    for (size_t turn = 0; !is_stopping; turn++) {
        tarn_heap_trim();
        tarn_allocator_set_max_free(allocator, turn % 3 * MIB);
        REQUIRE(test_pool_stats(nullptr).pools > 0);
        usleep(200);
    }
    return unused;
}

[[noreturn]] static void be_child(tarn_pool *inherited, const size_t *cleanups_run)
{
    alarm(HANG_SECONDS);
    for (size_t turn = 0; turn < 20; turn++)
        churn(turn % 2 ? server : inherited, turn);
    tarn_pool_destroy(inherited);
    REQUIRE(*cleanups_run == 1);
    tarn_allocator_free(allocator, tarn_allocator_alloc(allocator, MIB));
    REQUIRE(test_pool_stats(nullptr).pools > 0);
    tarn_heap_trim();
    test_verify();
    _exit(0);
}

START_TEST(no_child_hangs)
{
    simulate_kernel(_i ? PLAIN_KERNEL : REAL_KERNEL);
    signal(SIGALRM, SIG_DFL);
    allocator = new_allocator();
    server = new_pool_with(nullptr, allocator);
    size_t cleanups_run = 0;
    tarn_pool *const inherited = new_pool(server);
    defer(inherited, count_call, &cleanups_run);
    const pthread_t threads[] = {
        start_thread(churn_until_stopped, nullptr),
        start_thread(churn_until_stopped, nullptr),
        start_thread(start_threads_until_stopped, nullptr),
        start_thread(trim_until_stopped, nullptr),
    };
    for (size_t i = 0; i < FORKS; i++) {
        const pid_t child = fork();
        if (child == 0)
            be_child(inherited, &cleanups_run);
        ck_assert_int_eq(wait_for(child), 0);
    }
    is_stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    tarn_pool_destroy(server);
    tarn_allocator_destroy(allocator);
    require_nothing_held();
    test_verify();
}
END_TEST

static pthread_barrier_t meeting;
static size_t bystander_cleanups_run;
static const void *bystander_memory;

static void *stand_by(void *unused)
{
    tarn_pool *const pool = new_pool(nullptr);
    defer(pool, count_call, &bystander_cleanups_run);
    bystander_memory = filled(pool, 10 * KIB, 'b');
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    tarn_pool_destroy(pool);
    return unused;
}

static void *reuse_free_memory(void *unused)
{
    tarn_heap_trim();
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, 4 * MIB, KIB);
    tarn_pool_destroy(pool);
    test_verify();
    return unused;
}

/* The child works on its first thread, or on a new one. */
START_TEST(the_child_leaves_other_threads_pools_alone)
{
    pthread_barrier_init(&meeting, nullptr, 2);
    const pthread_t bystander = start_thread(stand_by, nullptr);
    pthread_barrier_wait(&meeting);
    const pid_t child = fork();
    if (child == 0) {
        if (_i)
            run_in_thread(reuse_free_memory, nullptr);
        else
            reuse_free_memory(nullptr);
        _exit(bystander_cleanups_run != 0 || !is_filled(bystander_memory, 10 * KIB, 'b'));
    }
    ck_assert_int_eq(wait_for(child), 0);
    pthread_barrier_wait(&meeting);
    join_thread(bystander);
}
END_TEST

static void fork_here(void *child)
{
    *(pid_t *)child = fork();
}

START_TEST(a_callback_may_fork)
{
    pid_t child = -1;
    size_t cleanups_run = 0;
    tarn_pool *const pool = new_pool(nullptr);
    defer(pool, count_call, &cleanups_run);
    defer(new_pool(pool), fork_here, &child);
    tarn_pool_destroy(pool);
    REQUIRE(cleanups_run == 1);
    require_nothing_held();
    if (child == 0)
        _exit(0);
    ck_assert_int_eq(wait_for(child), 0);
}
END_TEST

static ssize_t write_with_tarn(void *cookie, const char *text, size_t length)
{
    (void)cookie;
    (void)text;
    churn(nullptr, length);
    return (ssize_t)length;
}

static void *log_until_stopped(void *stream)
{
    for (size_t turn = 0; !is_stopping; turn++) {
        flockfile(stream);
        churn(nullptr, turn);
        fputs("served\n", stream);
        funlockfile(stream);
        usleep(10);
    }
    return nullptr;
}

static bool open_and_close_a_stream(void)
{
    FILE *const stream = fopen("/dev/null", "w");
    return stream && fclose(stream) == 0;
}

static void *flush_until_stopped(void *unused)
{
    while (!is_stopping) {
        fflush(nullptr);
        open_and_close_a_stream();
        usleep(10);
    }
    return unused;
}

/* Threads call tarn with a stream locked, and from a flush that has the list of streams locked. */
START_TEST(a_fork_gets_past_threads_that_use_streams)
{
    FILE *const stream =
        fopencookie(nullptr, "w", (cookie_io_functions_t){.write = write_with_tarn});
    REQUIRE(stream != nullptr);
    const pthread_t threads[] = {start_thread(log_until_stopped, stream),
                                 start_thread(flush_until_stopped, nullptr)};
    for (size_t i = 0; i < FORKS; i++) {
        const pid_t child = fork();
        if (child == 0) {
            churn(nullptr, i);
            _exit(!open_and_close_a_stream());
        }
        REQUIRE(wait_for(child) == 0);
    }
    is_stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    fclose(stream);
    require_nothing_held();
}
END_TEST

static void *cache_small_pools_and_wait(void *unused)
{
    tarn_pool *const job = new_pool(nullptr);
    for (size_t i = 0; i < 1000; i++)
        filled(new_pool(job), 500, 1);
    pthread_barrier_wait(&meeting);
    tarn_pool_destroy(job);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

static long faults_of_a_child_that_serves_once(void)
{
    struct rusage before, after;
    REQUIRE(getrusage(RUSAGE_CHILDREN, &before) == 0);
    const pid_t child = fork();
    if (child == 0) {
        filled(new_pool(nullptr), 100, 1);
        _exit(0);
    }
    REQUIRE(wait_for(child) == 0 && getrusage(RUSAGE_CHILDREN, &after) == 0);
    return after.ru_minflt - before.ru_minflt;
}

START_TEST(the_child_copies_no_other_threads_cache_or_record)
{
    pthread_t threads[100];
    simulate_kernel(REAL_KERNEL);
    tarn_pool_destroy(new_pool(nullptr));
    const long lone_faults = faults_of_a_child_that_serves_once();
    pthread_barrier_init(&meeting, nullptr, COUNT_OF(threads) + 1);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(cache_small_pools_and_wait, nullptr);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    ck_assert_uint_ge(test_heap_stats().thread_cache_bytes, 4 * MIB);
    /* The C library itself writes to each thread's stack. */
    ck_assert_int_le(faults_of_a_child_that_serves_once(),
                     lone_faults + (long)COUNT_OF(threads) * 3 / 2);
    pthread_barrier_wait(&meeting);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("forks");
    ADD_CASE(suite, "quiet", nullptr, the_child_leaves_other_threads_pools_alone,
             a_callback_may_fork);
    /* ThreadSanitizer and qemu cannot start a thread after such a fork. */
    tcase_add_loop_test(ADD_CASE(suite, "new thread", TAG_NATIVE, nullptr),
                        the_child_leaves_other_threads_pools_alone, 1, 2);
    tcase_add_loop_test(ADD_CASE(suite, "busy", TAG_SLOW, nullptr), no_child_hangs, 0, 2);
    ADD_CASE(suite, "streams", TAG_SLOW, a_fork_gets_past_threads_that_use_streams);
    ADD_CASE(suite, "faults", TAG_NATIVE, the_child_copies_no_other_threads_cache_or_record);
    return suite;
}
