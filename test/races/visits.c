/* Visits, from both sides, and the records that threads take over. */
#include "allocator/thread_cache.h"
#include "heap/budget.h"
#include "stress/churn.h"
#include "stress/kernel.h"
#include "tiers/fixture.h"

#include <semaphore.h>
#include <unistd.h>

/* Time for the other thread to do its worst. A correct tarn passes however long this is. */
enum { PAUSE_US = 20000, POLL_US = 100 };

static sem_t is_ready, may_go_on;
static struct tn_thread *host;
static tarn_pool *server;

static pthread_t start_host(void *(*body)(void *argument))
{
    sem_init(&is_ready, 0, 0);
    sem_init(&may_go_on, 0, 0);
    server = new_pool(nullptr);
    const pthread_t thread = start_thread(body, nullptr);
    sem_wait(&is_ready);
    return thread;
}

static void stock_own_cache(void)
{
    tarn_allocator *const allocator = tarn_allocator_default();
    tarn_allocator_free(allocator, tarn_allocator_alloc(allocator, 300 * KIB));
    host = tn_own_thread;
}

static void pause_host(void)
{
    sem_post(&is_ready);
    sem_wait(&may_go_on);
}

static void finish(pthread_t thread)
{
    sem_post(&may_go_on);
    join_thread(thread);
    test_verify();
    tarn_pool_destroy(server);
    require_nothing_held();
}

static void *work_during_a_visit(void *unused)
{
    tarn_pool *const older = new_pool(server);
    stock_own_cache();
    pause_host();
    REQUIRE(host->signals & TN_SIGNAL_VISIT);
    const size_t room_bytes = tn_cache_of(host)->room_bytes;
    for (size_t turn = 0; turn < 40; turn++)
        churn(turn % 2 ? server : older, turn);
    use_memory(older, 100 * KIB, 100);
    tarn_pool_clear(older);
    tarn_pool_destroy(older);
    REQUIRE(tn_cache_of(host)->room_bytes == room_bytes);
    pause_host();
    return unused;
}

static atomic_bool has_held_visit;

/* The visitor is passing the host's cache to the kernel. It stays there while the host works. */
static bool hold_the_visit(enum tn_os_call call)
{
    if (call == TN_OS_RELEASE && (host->signals & TN_SIGNAL_VISIT) &&
        !atomic_exchange(&has_held_visit, true)) {
        sem_post(&may_go_on);
        sem_wait(&is_ready);
    }
    return false;
}

START_TEST(an_owner_never_waits_for_its_visitor)
{
    const pthread_t thread = start_host(work_during_a_visit);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = hold_the_visit});
    tn_budget_fix_ceiling(0);
    /* Only the visit to the host may have anything to release. */
    struct tn_thread *const self = tn_thread_enter();
    tn_thread_hooks.shed(self);
    tn_thread_leave(self);
    tarn_heap_trim();
    REQUIRE(has_held_visit);
    finish(thread);
}
END_TEST

static void *stay_inside(void *unused)
{
    stock_own_cache();
    struct tn_thread *const self = tn_thread_enter();
    pause_host();
    REQUIRE(tn_cache_free_bytes(tn_cache_of(self)) > 0);
    tn_thread_leave(self);
    pause_host();
    return unused;
}

static atomic_bool has_trimmed;

static void *trim(void *unused)
{
    tarn_heap_trim();
    has_trimmed = true;
    return unused;
}

START_TEST(a_trim_waits_for_an_owner_that_is_inside_and_holds_up_nobody)
{
    simulate_kernel(_i ? PLAIN_KERNEL : REAL_KERNEL);
    const pthread_t thread = start_host(stay_inside);
    const pthread_t trimmer = start_thread(trim, nullptr);
    while (!(host->signals & TN_SIGNAL_SHED))
        tn_os_sleep_us(POLL_US);
    for (size_t turn = 0; turn < 40; turn++) {
        churn(server, turn);
        pass_time(TN_EPOCH_MS / 4);
    }
    tn_os_sleep_us(PAUSE_US);
    REQUIRE(!has_trimmed);
    sem_post(&may_go_on);
    join_thread(trimmer);
    ck_assert_uint_eq(tn_cache_free_bytes(tn_cache_of(host)), 0);
    finish(thread);
}
END_TEST

static void pass_an_epoch(void)
{
    kernel.now_ms += TN_EPOCH_MS;
    for (size_t turn = 0; turn < 100; turn++)
        tarn_pool_destroy(new_pool(server));
}

START_TEST(an_epoch_passes_by_an_owner_that_is_inside_and_visits_a_sleeper)
{
    begin_round(0);
    const pthread_t thread = start_host(stay_inside);
    for (size_t i = 0; i < 4; i++)
        pass_an_epoch();
    sem_post(&may_go_on);
    sem_wait(&is_ready);
    pass_an_epoch();
    ck_assert_uint_eq(tn_cache_free_bytes(tn_cache_of(host)), 0);

    /* With nothing left to take, it is not interrupted again. */
    kernel.calls[TN_OS_BARRIER] = 0;
    for (size_t i = 0; i < 4; i++)
        pass_an_epoch();
    ck_assert_uint_eq(kernel.calls[TN_OS_BARRIER], 0);
    finish(thread);
}
END_TEST

static void *sleep_twice(void *unused)
{
    for (size_t i = 0; i < 2; i++) {
        stock_own_cache();
        pause_host();
    }
    return unused;
}

START_TEST(visits_go_on_after_the_barrier_is_forbidden)
{
    begin_round(0);
    const pthread_t thread = start_host(sleep_twice);
    refuse_after(TN_OS_BARRIER, 0);
    tarn_heap_trim();
    ck_assert_uint_eq(test_heap_stats().free_bytes, 0);
    sem_post(&may_go_on);
    sem_wait(&is_ready);
    REQUIRE(host->signals & TN_SIGNAL_FENCE);
    kernel.calls[TN_OS_BARRIER] = 0;
    tarn_heap_trim();
    REQUIRE(test_heap_stats().free_bytes == 0 && kernel.calls[TN_OS_BARRIER] == 0);
    finish(thread);
}
END_TEST

/* Returns the caller's record, once `others` threads have each had their own beside it. */
static void *nest_threads(void *others)
{
    tarn_heap_max_free();
    if (others)
        REQUIRE(run_in_thread(nest_threads, (void *)((uintptr_t)others - 1)) != tn_own_thread);
    return tn_own_thread;
}

START_TEST(a_vacant_record_goes_to_one_thread_even_after_a_fork)
{
    tarn_heap_max_free();
    const void *const record = run_in_thread(nest_threads, nullptr);
    REQUIRE(run_in_thread(nest_threads, nullptr) == record);
    const pid_t child = fork();
    if (child == 0)
        _exit(run_in_thread(nest_threads, (void *)2) != record);
    REQUIRE(wait_for(child) == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("visits");
    TCase *const visits = ADD_CASE(suite, "visits", nullptr, an_owner_never_waits_for_its_visitor,
                                   a_vacant_record_goes_to_one_thread_even_after_a_fork,
                                   an_epoch_passes_by_an_owner_that_is_inside_and_visits_a_sleeper,
                                   visits_go_on_after_the_barrier_is_forbidden);
    tcase_add_loop_test(visits, a_trim_waits_for_an_owner_that_is_inside_and_holds_up_nobody, 0, 2);
    return suite;
}
