/* Threads make, pass around and destroy the children of a few parents. One of them then tears the
 * parents down, while the others drain their backlogs, trim and end epochs. */
#include "heap/budget.h"
#include "stress/kernel.h"

enum { THREADS = 4, PARENTS = 3, MAILBOXES = 8, ROUNDS = 400, MAX_STEPS = 100 };

static tarn_pool *parents[PARENTS];
static _Atomic(tarn_pool *) mailboxes[MAILBOXES];
static pthread_barrier_t meeting;
static atomic_size_t threads_started, children_made;
static size_t cleanups_run;

static void step(uint64_t *seed)
{
    tarn_pool *child = new_pool(parents[test_random(seed) % PARENTS]);
    defer(child, count_call, &cleanups_run);
    filled(child, (size_t)16 << test_random(seed) % 10, 1);
    atomic_fetch_add_explicit(&children_made, 1, memory_order_relaxed);
    if (test_random(seed) % 4 != 0)
        child = atomic_exchange(&mailboxes[test_random(seed) % MAILBOXES], child);
    const uint64_t fate = test_random(seed) % 16;
    if (child && fate == 0)
        REQUIRE(tarn_pool_reparent(child, parents[test_random(seed) % PARENTS]) == 0);
    else if (fate != 1)
        tarn_pool_destroy(child);
}

static void tear_down_and_renew(uint64_t *seed)
{
    for (size_t i = 0; i < MAILBOXES; i++)
        mailboxes[i] = nullptr;
    for (size_t i = 0; i < PARENTS; i++) {
        if (parents[i] && test_random(seed) % 2) {
            use_memory(parents[i], 5 * KIB, KIB); /* so that the clear passes on its slot */
            tarn_pool_clear(parents[i]);
            continue;
        }
        tarn_pool_destroy(parents[i]);
        parents[i] = new_pool(nullptr);
        REQUIRE(i > 0 || tarn_pool_set_limit(parents[i], 256 * MIB) == 0);
    }
    REQUIRE(cleanups_run == children_made);
}

static void disturb(uint64_t *seed)
{
    if (test_random(seed) % 4 == 0)
        tarn_heap_trim();
    for (size_t i = 0; i < 3; i++) {
        pass_time(TN_EPOCH_MS / 2);
        tarn_pool_destroy(new_pool(nullptr));
    }
}

static void *live(void *unused)
{
    const size_t number = threads_started++;
    uint64_t seed = number;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (uint64_t steps = test_random(&seed) % MAX_STEPS; steps > 0; steps--)
            step(&seed);
        if (test_random(&seed) % 32 == 0)
            test_verify();
        pthread_barrier_wait(&meeting);
        (round % THREADS == number ? tear_down_and_renew : disturb)(&seed);
        pthread_barrier_wait(&meeting);
    }
    return unused;
}

START_TEST(every_child_ends_once_and_all_memory_comes_back)
{
    simulate_kernel(_i ? PLAIN_KERNEL : REAL_KERNEL);
    tear_down_and_renew(&(uint64_t){});
    pthread_barrier_init(&meeting, nullptr, THREADS);
    run_in_threads(THREADS, live, nullptr);
    test_verify();
    for (size_t i = 0; i < PARENTS; i++)
        tarn_pool_destroy(parents[i]);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("families");
    tcase_add_loop_test(ADD_CASE(suite, "threads", TAG_SLOW, nullptr),
                        every_child_ends_once_and_all_memory_comes_back, 0, 2);
    return suite;
}
