/* Memory comes back, by the kernel's figure for resident memory above the start. */
#include "stress/kernel.h"
#include "support/resident.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define BURST_BYTES (300 * MIB)

/* Growth that counts as flat. Each such test would gain tens of MiB if it leaked. */
#define FLAT_BYTES MIB

static size_t start_bytes;

static void measure_start(void)
{
    start_bytes = resident_bytes();
}

static size_t growth_bytes(void)
{
    const size_t now_bytes = resident_bytes();
    return now_bytes > start_bytes ? now_bytes - start_bytes : 0;
}

static void use_once(tarn_pool *parent, size_t total_bytes, size_t piece_bytes)
{
    tarn_pool *const pool = new_pool(parent);
    use_memory(pool, total_bytes, piece_bytes);
    tarn_pool_destroy(pool);
}

/* Runs for each kernel, with each size of piece. */
static const size_t burst_pieces[] = {100, 5 * KIB, 200 * KIB};

START_TEST(a_burst_goes_back_around_long_lived_pools)
{
    enum { STAGES = 300 };
    simulate_kernel((enum kernel)(_i % KERNELS));
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const burst = new_pool(root);
    const void *survivors[STAGES];
    for (size_t i = 0; i < STAGES; i++) {
        use_memory(i % 2 ? burst : new_pool(burst), BURST_BYTES / STAGES,
                   burst_pieces[_i / KERNELS]);
        survivors[i] = filled(new_pool(root), 500, 's');
    }
    ck_assert_uint_ge(growth_bytes(), BURST_BYTES);
    tarn_pool_destroy(burst);
    ck_assert_uint_le(growth_bytes(), 32 * MIB);
    tarn_heap_trim();
    ck_assert_uint_le(growth_bytes(), 6 * MIB);
    for (size_t i = 0; i < STAGES; i++)
        REQUIRE(is_filled(survivors[i], 500, 's'));
    test_verify();
}
END_TEST

/* Requests come in each of these ways. */
enum traffic { NEW_POOLS, ONE_CLEARED_POOL, OWN_ALLOCATOR, TRAFFIC_KINDS };

START_TEST(a_cycle_keeps_its_memory_until_the_load_drops)
{
    enum { REQUESTS_PER_SECOND = 100, CYCLE_MS = 500 };
    simulate_kernel(REAL_KERNEL);
    tarn_pool *const root = new_pool_with(nullptr, _i == OWN_ALLOCATOR ? new_allocator() : nullptr);
    for (size_t cycle = 0; cycle < 24; cycle++) {
        use_once(root, BURST_BYTES, KIB);
        pass_time(CYCLE_MS);
        if (cycle >= 2)
            ck_assert_uint_ge(growth_bytes(), BURST_BYTES * 9 / 10);
    }
    for (size_t request = 0; request < 15 * REQUESTS_PER_SECOND; request++) {
        if (_i == ONE_CLEARED_POOL) {
            filled(root, 100, 1);
            tarn_pool_clear(root);
        } else {
            use_once(root, 2 * KIB, 100);
        }
        pass_time(1000 / REQUESTS_PER_SECOND);
    }
    ck_assert_uint_lt(growth_bytes(), 32 * MIB);
}
END_TEST

static sem_t turn_ended;
static sem_t may_exit;

static void *use_then_sleep(void *piece_bytes)
{
    use_once(nullptr, 20 * MIB, *(size_t *)piece_bytes);
    sem_post(&turn_ended);
    REQUIRE(sem_wait(&may_exit) == 0); /* Waking it with a signal would fail this. */
    return nullptr;
}

START_TEST(sleeping_threads_do_not_hoard)
{
    pthread_t threads[64];
    simulate_kernel((enum kernel)(_i % KERNELS));
    size_t piece_bytes = burst_pieces[_i / KERNELS];
    sem_init(&turn_ended, 0, 0);
    sem_init(&may_exit, 0, 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        threads[i] = start_thread(use_then_sleep, &piece_bytes);
        sem_wait(&turn_ended);
    }
    ck_assert_uint_le(growth_bytes(), 80 * MIB);
    tarn_heap_trim();
    ck_assert_uint_le(growth_bytes(), 8 * MIB);
    ck_assert_uint_eq(test_heap_stats().free_bytes, 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        sem_post(&may_exit);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
}
END_TEST

/* Beside the free memory: the heap's records, partly used pages, and the code that has run. */
#define OVERHEAD_BYTES (3 * MIB)

static void use_many_generous_allocators(void)
{
    tarn_pool *pools[300];
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        tarn_allocator *const allocator = new_allocator();
        tarn_allocator_set_max_free(allocator, 64 * MIB);
        pools[i] = new_pool_with(nullptr, allocator);
        use_memory(pools[i], 512 * KIB, KIB);
    }
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        tarn_pool_destroy(pools[i]);
    use_once(nullptr, 32 * MIB, KIB);
}

static void require_free_memory_within(size_t ceiling_bytes)
{
    ck_assert_uint_eq(tarn_heap_max_free(), ceiling_bytes);
    ck_assert_uint_le(test_heap_stats().free_bytes, ceiling_bytes);
    ck_assert_uint_le(growth_bytes(), ceiling_bytes + OVERHEAD_BYTES);
}

START_TEST(one_ceiling_bounds_every_tier_and_allocator)
{
    tarn_heap_set_max_free(TARN_UNLIMITED);
    use_many_generous_allocators();
    ck_assert_uint_ge(growth_bytes(), 150 * MIB);
    static const size_t ceilings[] = {64 * MIB, 4 * MIB, 0};
    for (size_t i = 0; i < COUNT_OF(ceilings); i++) {
        tarn_heap_set_max_free(ceilings[i]);
        require_free_memory_within(ceilings[i]);
        use_many_generous_allocators();
        require_free_memory_within(ceilings[i]);
    }
    test_verify();
}
END_TEST

/* The setting is read at start, so this runs the program again for this one test. */
START_TEST(the_environment_sets_the_ceiling)
{
    if (getenv("TARN_MAX_FREE")) {
        use_many_generous_allocators();
        require_free_memory_within(2 * MIB);
        return;
    }
    const pid_t child = fork();
    if (child == 0) {
        setenv("TARN_MAX_FREE", "2M", 1);
        setenv("CK_RUN_CASE", "environment", 1);
        execl("/proc/self/exe", "comeback", (char *)nullptr);
        _exit(EXIT_FAILURE);
    }
    ck_assert_int_eq(wait_for(child), 0);
}
END_TEST

static void require_peak_growth_within(size_t bytes)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    ck_assert_uint_le((size_t)usage.ru_maxrss * KIB, start_bytes + bytes);
}

START_TEST(a_buffer_grows_in_linear_time_and_space)
{
    enum { STEP_BYTES = 64 };
    tarn_pool *const pool = new_pool(nullptr);
    char *buffer = nullptr;
    size_t moved_bytes = 0;
    for (size_t size = 0; size < 8 * MIB; size += STEP_BYTES) {
        char *const grown = tarn_realloc(pool, buffer, size, size + STEP_BYTES);
        REQUIRE(grown != nullptr);
        moved_bytes += grown == buffer ? 0 : size;
        REQUIRE(moved_bytes <= 64 * MIB);
        buffer = grown;
        memset(buffer + size, 'b', STEP_BYTES);
        filled(pool, 24, 'o');
    }
    ck_assert(is_filled(buffer, 8 * MIB, 'b'));
    require_peak_growth_within(40 * MIB);
}
END_TEST

START_TEST(ever_larger_buffers_do_not_pile_up)
{
    tarn_pool *const root = new_pool_with(nullptr, _i ? new_allocator() : nullptr);
    for (size_t size = 8 * KIB; size <= 8 * MIB; size += 8 * KIB)
        use_once(root, size, size);
    require_peak_growth_within(40 * MIB);
}
END_TEST

/* Each of these does one round of something that must not accumulate. */

static void cancel_oldest_first(tarn_pool *pool)
{
    static tarn_cleanup *handles[100];
    for (size_t i = 0; i < 200000; i++) {
        tarn_cleanup **const handle = &handles[i % COUNT_OF(handles)];
        tarn_cleanup_cancel(pool, *handle);
        *handle = i % 3 ? defer_note(pool, "") : defer_pre_note(pool, "");
    }
}

static void cancel_or_run_at_once(tarn_pool *pool)
{
    for (size_t i = 0; i < 100000; i++) {
        tarn_cleanup_cancel(pool, defer_note(pool, ""));
        tarn_cleanup_cancel(pool, defer_pre_note(pool, ""));
        tarn_cleanup_run(pool, defer_note(pool, ""));
        tarn_cleanup_run(pool, defer_pre_note(pool, ""));
    }
}

static void allocate_and_free_large_blocks(tarn_pool *pool)
{
    for (size_t i = 0; i < 200000; i++) {
        const size_t size = 64 * KIB + i % 8 * 10 * KIB;
        char *const block = tarn_alloc(pool, size);
        REQUIRE(block != nullptr);
        block[0] = block[size - 1] = 1;
        tarn_free(pool, block, size);
    }
}

static void *serve_briefly(void *pool)
{
    use_once(pool, 50 * KIB, 100);
    use_once(nullptr, KIB, 100);
    return new_pool(pool);
}

static void run_short_lived_threads(tarn_pool *pool)
{
    for (size_t i = 0; i < 1000; i++)
        tarn_pool_destroy(run_in_thread(serve_briefly, pool));
}

static void *destroy_all(void *pools)
{
    for (tarn_pool **pool = pools; *pool; pool++)
        tarn_pool_destroy(*pool);
    return nullptr;
}

static void hand_pools_to_other_threads(tarn_pool *parent)
{
    tarn_pool *pools[1001] = {nullptr};
    for (size_t batch = 0; batch < 50; batch++) {
        for (size_t i = 0; i + 1 < COUNT_OF(pools); i++)
            pools[i] = new_pool(parent);
        run_in_thread(destroy_all, pools);
    }
}

static void own_short_lived_allocators(tarn_pool *parent)
{
    for (size_t i = 0; i < 20000; i++) {
        tarn_allocator *const allocator = new_allocator();
        tarn_pool *const pool = new_pool_with(parent, allocator);
        tarn_allocator_set_owner(allocator, pool);
        REQUIRE(tarn_pool_set_tag(pool, "connection") == 0 && tarn_pool_set_limit(pool, MIB) == 0);
        use_once(pool, 10 * KIB, KIB);
        tarn_pool_destroy(pool);
    }
}

static void (*const rounds[])(tarn_pool *pool) = {
    cancel_oldest_first,     cancel_or_run_at_once,       allocate_and_free_large_blocks,
    run_short_lived_threads, hand_pools_to_other_threads, own_short_lived_allocators,
};

START_TEST(repetition_is_flat)
{
    tarn_pool *const pool = new_pool(nullptr);
    rounds[_i](pool);
    ck_assert_uint_le(growth_bytes(), 4 * MIB);
    measure_start();
    for (size_t round = 0; round < 10; round++)
        rounds[_i](pool);
    ck_assert_uint_le(growth_bytes(), FLAT_BYTES);
    test_verify();
}
END_TEST

enum { ORPHANS = 400000 };

static void *make_orphans_then_sleep(void *orphans)
{
    tarn_pool *const parent = new_pool(nullptr);
    for (size_t i = 0; i < ORPHANS; i++)
        ((tarn_pool **)orphans)[i] = new_pool(parent);
    sem_post(&turn_ended);
    sem_wait(&may_exit);
    return nullptr;
}

START_TEST(pools_go_back_while_their_maker_sleeps)
{
    static tarn_pool *orphans[ORPHANS + 1];
    sem_init(&turn_ended, 0, 0);
    sem_init(&may_exit, 0, 0);
    const pthread_t maker = start_thread(make_orphans_then_sleep, orphans);
    sem_wait(&turn_ended);
    destroy_all(orphans);
    ck_assert_uint_le(growth_bytes(), 32 * MIB);
    sem_post(&may_exit);
    join_thread(maker);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("comeback");
    TCase *const resident =
        ADD_CASE(suite, "resident", TAG_NATIVE, one_ceiling_bounds_every_tier_and_allocator,
                 a_buffer_grows_in_linear_time_and_space, pools_go_back_while_their_maker_sleeps);
    const int bursts = KERNELS * COUNT_OF(burst_pieces);
    tcase_add_loop_test(resident, a_burst_goes_back_around_long_lived_pools, 0, bursts);
    tcase_add_loop_test(resident, a_cycle_keeps_its_memory_until_the_load_drops, 0, TRAFFIC_KINDS);
    tcase_add_loop_test(resident, sleeping_threads_do_not_hoard, 0, bursts);
    tcase_add_loop_test(resident, ever_larger_buffers_do_not_pile_up, 0, 2);
    tcase_add_loop_test(resident, repetition_is_flat, 0, COUNT_OF(rounds));
    tcase_add_checked_fixture(resident, measure_start, nullptr);
    TCase *const environment =
        ADD_CASE(suite, "environment", TAG_NATIVE, the_environment_sets_the_ceiling);
    tcase_add_checked_fixture(environment, measure_start, nullptr);
    return suite;
}
