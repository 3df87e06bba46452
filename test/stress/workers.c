/* Servers with many workers: what they keep resident, and how seldom anyone is interrupted. The
 * clock is simulated, and the workers take turns, so every run is the same. */
#include "heap/budget.h"
#include "stress/kernel.h"
#include "support/resident.h"
#include "tiers/fixture.h"

#include <semaphore.h>

enum { MAX_WORKERS = 200 };

/* Beside the free memory: the heap's records, partly used pages, and the code that has run. */
#define OVERHEAD_BYTES (3 * MIB)

typedef void task(size_t worker);

static struct worker {
    pthread_t thread;
    sem_t has_task;
} workers[MAX_WORKERS];
static size_t worker_count;
static task *current_task; /* NULL tells a worker to exit */
static sem_t is_done;
static tarn_pool *server;
static size_t start_bytes;

static void *work(void *argument)
{
    struct worker *const own = argument;
    while (sem_wait(&own->has_task) == 0 && current_task) {
        current_task((size_t)(own - workers));
        sem_post(&is_done);
    }
    return nullptr;
}

static void run_on(size_t worker, task *next_task)
{
    current_task = next_task;
    sem_post(&workers[worker].has_task);
    if (next_task)
        sem_wait(&is_done);
}

static void run_on_each(task *next_task)
{
    for (size_t i = 0; i < worker_count; i++)
        run_on(i, next_task);
}

static void serve(tarn_pool *parent, size_t bytes)
{
    tarn_pool *const request = new_pool(parent);
    for (size_t size; bytes > 0; bytes = tn_excess(bytes, size))
        filled(request, size = random_size(tn_min(bytes, 6000)), 1);
    tarn_pool_destroy(request);
}

static void serve_a_small_request(size_t worker)
{
    (void)worker;
    serve(server, random_size(4 * KIB));
}

static void start_server(size_t count)
{
    begin_round(0);
    server = new_pool(nullptr);
    sem_init(&is_done, 0, 0);
    for (worker_count = 0; worker_count < count; worker_count++) {
        sem_init(&workers[worker_count].has_task, 0, 0);
        workers[worker_count].thread = start_thread(work, &workers[worker_count]);
    }
    run_on_each(serve_a_small_request);
    start_bytes = resident_bytes();
    kernel.calls[TN_OS_BARRIER] = 0;
}

static void stop_server(void)
{
    test_verify();
    run_on_each(nullptr);
    for (size_t i = 0; i < worker_count; i++)
        join_thread(workers[i].thread);
    tarn_pool_destroy(server);
    require_nothing_held();
}

static size_t growth_bytes(void)
{
    return tn_excess(resident_bytes(), start_bytes);
}

/* Fewer than a backlog holds. */
static tarn_pool *handed_over[20];

static void destroy_handed_over(size_t worker)
{
    (void)worker;
    for (size_t i = 0; i < COUNT_OF(handed_over); i++)
        tarn_pool_destroy(handed_over[i]);
}

/* Each connection goes idle after one batch, and so does each worker in the end. */
START_TEST(pools_that_workers_destroy_stay_under_the_ceiling)
{
    static const size_t ceilings[] = {0, MIB, 8 * MIB};
    start_server(64);
    tarn_heap_set_max_free(ceilings[_i]);
    for (size_t turn = 0; turn < 320; turn++) {
        tarn_pool *const connection = new_pool(server);
        for (size_t i = 0; i < COUNT_OF(handed_over); i++)
            use_memory(handed_over[i] = new_pool(connection), 14 * KIB, 2 * KIB);
        run_on(turn % worker_count, destroy_handed_over);
    }
    ck_assert_uint_le(growth_bytes(), ceilings[_i] + OVERHEAD_BYTES);
    const tarn_heap_stats heap = test_heap_stats();
    ck_assert_uint_le(heap.free_bytes, ceilings[_i]);
    ck_assert_uint_eq(heap.held_bytes, test_pool_stats(server).held_bytes);
    stop_server();
}
END_TEST

static tarn_pool *connections[2000];
static tarn_pool *last_requests[COUNT_OF(connections)];

/* Each worker ends the request that the last one began. */
static void take_a_turn_on_every_connection(size_t worker)
{
    (void)worker;
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        serve(connections[i], 300);
        tarn_pool_destroy(last_requests[i]);
        last_requests[i] = new_pool(connections[i]);
    }
}

START_TEST(connections_that_move_among_workers_stay_small)
{
    start_server(100);
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        connections[i] = new_pool(server);
    run_on_each(take_a_turn_on_every_connection);
    ck_assert_uint_le(growth_bytes(), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    ck_assert_uint_le(test_heap_stats().held_bytes, COUNT_OF(connections) * 2 * KIB);
    ck_assert_uint_eq(kernel.calls[TN_OS_BARRIER], 0);
    stop_server();
}
END_TEST

static tarn_pool *session;

static void adopt_the_session(size_t worker)
{
    tarn_pool *const old_home = tarn_pool_parent(session);
    tarn_pool *const home = new_pool(server);
    REQUIRE(worker % 2 == 0 || tarn_pool_set_limit(home, 64 * MIB) == 0);
    REQUIRE(tarn_pool_reparent(session, home) == 0);
    tarn_pool_destroy(old_home);
    new_pool(session);
}

START_TEST(a_reparent_after_a_handoff_interrupts_nobody)
{
    start_server(8);
    session = new_pool(nullptr);
    for (size_t round = 0; round < 50; round++)
        run_on_each(adopt_the_session);
    ck_assert_uint_eq(kernel.calls[TN_OS_BARRIER], 0);
    tarn_heap_trim();
    ck_assert_uint_eq(kernel.calls[TN_OS_BARRIER], 1);
    stop_server();
}
END_TEST

static void serve_any_request(size_t worker)
{
    serve(connections[worker], random_size(200 * KIB));
}

/* Together the workers would like to cache more than the ceiling. Each connection has an allocator
 * of its own, or none has. */
START_TEST(a_steady_server_needs_no_barrier)
{
    enum { ROUNDS_PER_EPOCH = 8, EPOCHS = 5 };
    start_server(MAX_WORKERS);
    for (size_t i = 0; i < worker_count; i++) {
        connections[i] = new_pool_with(server, _i ? new_allocator() : nullptr);
        tarn_allocator_set_owner(tarn_pool_allocator(connections[i]), connections[i]);
    }
    for (size_t round = 0; round < EPOCHS * ROUNDS_PER_EPOCH; round++) {
        run_on_each(serve_any_request);
        kernel.now_ms += TN_EPOCH_MS / ROUNDS_PER_EPOCH;
        REQUIRE(test_heap_stats().free_bytes <= tarn_heap_max_free());
    }
    ck_assert_uint_eq(kernel.calls[TN_OS_BARRIER], 0);
    stop_server();
}
END_TEST

static void serve_small_requests(size_t worker)
{
    for (size_t i = 0; i < 200; i++)
        serve_a_small_request(worker);
}

static void serve_a_large_request(size_t worker)
{
    (void)worker;
    serve(server, 500 * KIB);
}

/* From the start, or two epochs after a large request. */
START_TEST(a_thread_with_small_requests_caches_little)
{
    start_server(32);
    if (_i)
        run_on_each(serve_a_large_request);
    for (size_t round = 0; round < (_i ? 5U : 1U); round++) {
        kernel.now_ms += TN_EPOCH_MS / 2;
        run_on_each(serve_small_requests);
    }
    ck_assert_uint_le(test_heap_stats().thread_cache_bytes / worker_count, 48 * KIB);
    stop_server();
}
END_TEST

START_TEST(an_impossible_request_disturbs_nobody)
{
    const volatile size_t size =
        SIZE_MAX > UINT32_MAX ? (size_t)((uint64_t)1 << 50) : IMPOSSIBLE_BYTES;
    start_server(8);
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const pool = new_pool_with(server, allocator);
    tarn_allocator_set_owner(allocator, pool);
    void *const small = filled(pool, 100, 1);
    void *const large = filled(pool, MIB, 1);
    const size_t cached_bytes = test_heap_stats().thread_cache_bytes;
    kernel.calls[TN_OS_RELEASE] = 0;
    REQUIRE_FAILS(tarn_alloc(pool, size), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_calloc(server, size / 8, 8), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_alloc_aligned(server, size, 4 * KIB), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_realloc(pool, small, 100, size), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_realloc(pool, large, MIB, size), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_allocator_alloc(allocator, size), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_allocator_alloc(tarn_allocator_default(), size), nullptr, ENOMEM);
    REQUIRE(kernel.calls[TN_OS_BARRIER] == 0 && kernel.calls[TN_OS_RELEASE] == 0);
    REQUIRE(cached_bytes > 0 && test_heap_stats().thread_cache_bytes == cached_bytes);
    stop_server();
}
END_TEST

static void build_a_job(size_t worker)
{
    use_memory(connections[worker] = new_pool(server), 12 * MIB, KIB);
}

static void end_the_job(size_t worker)
{
    tarn_pool_destroy(connections[worker]);
}

enum trickle { POOLS, CLEARS, FREES, NODES, TRICKLES };

static void drip(enum trickle trickle, tarn_pool *pool)
{
    if (trickle == POOLS)
        serve(pool, 100);
    else if (trickle == CLEARS)
        tarn_pool_clear(pool);
    else if (trickle == FREES)
        tarn_free(pool, filled(pool, 100 * KIB, 1), 100 * KIB);
    else
        tarn_allocator_free(tarn_allocator_default(),
                            tarn_allocator_alloc(tarn_allocator_default(), 1));
}

/* The workers sleep after their bursts, and one thread, which was busy too, goes on at five calls a
 * second. */
START_TEST(a_trickle_brings_back_what_bursts_left)
{
    enum { DRIP_MS = 200, TRICKLE_MS = 25000 };
    start_server(8);
    tarn_pool *const pool = new_pool(server);
    for (size_t burst = 0; burst < 4; burst++) {
        run_on_each(build_a_job);
        run_on_each(end_the_job);
        kernel.now_ms += DRIP_MS;
    }
    for (size_t i = 0; i < 1000; i++)
        drip((enum trickle)_i, pool);
    ck_assert_uint_ge(growth_bytes(), 2 * TN_RESERVE_BYTES);
    for (size_t i = 0; i < TRICKLE_MS / DRIP_MS; i++) {
        kernel.now_ms += DRIP_MS;
        drip((enum trickle)_i, pool);
    }
    ck_assert_uint_le(growth_bytes(), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    ck_assert_uint_le(test_heap_stats().thread_cache_bytes, 256 * KIB);
    ck_assert_uint_le(kernel.calls[TN_OS_BARRIER], TRICKLE_MS / TN_EPOCH_MS);
    stop_server();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("workers");
    TCase *const servers = ADD_CASE(
        suite, "servers", TAG_NATIVE, connections_that_move_among_workers_stay_small,
        a_reparent_after_a_handoff_interrupts_nobody, an_impossible_request_disturbs_nobody);
    tcase_add_loop_test(servers, pools_that_workers_destroy_stay_under_the_ceiling, 0, 3);
    tcase_add_loop_test(servers, a_steady_server_needs_no_barrier, 0, 2);
    tcase_add_loop_test(servers, a_thread_with_small_requests_caches_little, 0, 2);
    tcase_add_loop_test(servers, a_trickle_brings_back_what_bursts_left, 0, TRICKLES);
    return suite;
}
