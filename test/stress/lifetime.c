/* The edges of a process's and a thread's life. */
#include "stress/churn.h"
#include "stress/kernel.h"

#include <limits.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum { TURNS = 40, EXIT_CLEANUP_RAN = 3 };

static tarn_pool *early_pool;
static const char *early_text;

static void churn_a_while(tarn_pool *parent)
{
    for (size_t turn = 0; turn < TURNS; turn++)
        churn(parent, turn);
}

/* tarn is linked statically here, so this comes before any constructor of its own. */
__attribute__((constructor(101))) static void use_before_main(void)
{
    early_pool = new_pool(nullptr);
    early_text = tarn_strdup(early_pool, "before main");
    churn_a_while(early_pool);
}

/* The last of the program's code to run, in every process of this suite. */
__attribute__((destructor(101))) static void use_after_exit_handlers(void)
{
    churn_a_while(early_pool);
    tarn_heap_trim();
}

START_TEST(a_pool_from_before_main_is_like_any_other)
{
    churn_a_while(early_pool);
    ck_assert_str_eq(early_text, "before main");
    defer_note(early_pool, "cleared");
    tarn_pool_clear(early_pool);
    ck_assert_str_eq(journal(), "cleared");
    test_verify();
}
END_TEST

static sem_t has_started;

[[noreturn]] static void *churn_for_ever(void *parent)
{
    churn_a_while(parent);
    sem_post(&has_started);
    for (;;)
        churn_a_while(parent);
}

static void use_at_exit(void)
{
    churn_a_while(early_pool);
    tarn_heap_trim();
    test_verify();
}

static void betray_a_cleanup(void *unused)
{
    (void)unused;
    _exit(EXIT_CLEANUP_RAN);
}

START_TEST(exit_handlers_may_use_tarn_and_no_cleanup_runs)
{
    const pid_t child = fork();
    if (child == 0) {
        REQUIRE(atexit(use_at_exit) == 0);
        defer(new_pool(nullptr), betray_a_cleanup, nullptr);
        defer_pre(early_pool, betray_a_cleanup, nullptr);
        sem_init(&has_started, 0, 0);
        for (size_t i = 0; i < 3; i++) {
            pthread_detach(start_thread(churn_for_ever, i ? early_pool : nullptr));
            sem_wait(&has_started);
        }
        exit(EXIT_SUCCESS);
    }
    ck_assert_int_eq(wait_for(child), 0);
}
END_TEST

/* One thread at a time uses these. */
static pthread_key_t late_key;
static size_t destructor_rounds;
static size_t first_working_round;
static size_t last_round;
static size_t pools_made;
static size_t pools_ended;

static tarn_pool *counted_pool(tarn_pool *parent)
{
    tarn_pool *const pool = new_pool(parent);
    defer(pool, count_call, &pools_ended);
    pools_made++;
    return pool;
}

/* Its key is younger than tarn's, so in each round it runs after tarn's destructor. */
static void use_late(void *thread_pool)
{
    if (++destructor_rounds >= first_working_round) {
        churn_a_while(thread_pool);
        counted_pool(thread_pool);
        tarn_pool_destroy(counted_pool(nullptr));
    }
    if (destructor_rounds < last_round)
        pthread_setspecific(late_key, thread_pool);
    else if (thread_pool != early_pool)
        tarn_pool_destroy(thread_pool);
}

static void *arm_destructor(void *uses_tarn_first)
{
    destructor_rounds = 0;
    pthread_setspecific(late_key, uses_tarn_first ? counted_pool(early_pool) : early_pool);
    return nullptr;
}

/* A thread has used tarn before it exits, or first does so in each round of destructors. */
static void exit_threads(size_t rounds)
{
    ck_assert_int_eq(pthread_key_create(&late_key, use_late), 0);
    last_round = rounds;
    for (size_t i = 0; i < 100; i++) {
        first_working_round = i % (rounds + 1);
        run_in_thread(arm_destructor, first_working_round == 0 ? early_pool : nullptr);
        REQUIRE(destructor_rounds == rounds);
    }
    test_verify();
    tarn_pool_clear(early_pool);
    ck_assert_uint_eq(pools_ended, pools_made);
    ck_assert_uint_eq(test_pool_stats(nullptr).pools, 1);
    tarn_heap_trim();
    ck_assert_uint_eq(test_heap_stats().free_bytes, 0);
    test_verify();
}

START_TEST(late_thread_destructors_may_use_tarn)
{
    exit_threads(2);
}
END_TEST

/* No destructor runs after the last round. The sanitizers end their own threads in it. */
START_TEST(the_last_round_of_destructors_may_use_tarn)
{
    exit_threads(PTHREAD_DESTRUCTOR_ITERATIONS);
}
END_TEST

static void *churn_with_cancellation_pending(void *finished)
{
    pthread_cancel(pthread_self());
    churn_a_while(early_pool);
    tarn_heap_trim();
    *(bool *)finished = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    return nullptr;
}

/* A thread that was cancelled inside tarn could leave a lock held. */
START_TEST(tarn_is_no_cancellation_point)
{
    bool finished = false;
    run_in_thread(churn_with_cancellation_pending, &finished);
    ck_assert(finished);
    test_verify();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("lifetime");
    ADD_CASE(suite, "edges", nullptr, a_pool_from_before_main_is_like_any_other,
             late_thread_destructors_may_use_tarn, tarn_is_no_cancellation_point);
    ADD_CASE(suite, "exit", TAG_SLOW, exit_handlers_may_use_tarn_and_no_cleanup_runs);
    ADD_CASE(suite, "last round", TAG_NATIVE, the_last_round_of_destructors_may_use_tarn);
    return suite;
}
