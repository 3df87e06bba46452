/* A million of a thing. Quadratic work would take hours here, and meet the timeout. */
#include "stress/kernel.h"

enum { MILLION = 1000000 };

static size_t cleanups_run;

static void dump_in_every_format(const tarn_pool *pool)
{
    FILE *const sink = fopen("/dev/null", "w");
    REQUIRE(sink != nullptr);
    REQUIRE(tarn_pool_dump(pool, sink, TARN_DUMP_TEXT) == 0);
    REQUIRE(tarn_pool_dump(pool, sink, TARN_DUMP_JSON) == 0);
    REQUIRE(tarn_pool_dump(pool, sink, TARN_DUMP_FOLDED) == 0);
    fclose(sink);
}

/* Returns the deepest pool. */
static void *make_chain(void *top)
{
    tarn_pool *pool = top;
    for (size_t depth = 0; depth < MILLION; depth++) {
        pool = new_pool(pool);
        defer(pool, count_call, &cleanups_run);
    }
    return pool;
}

static void *work_on_chains(void *unused)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const top = new_pool(nullptr);
    tarn_pool *const bottom = make_chain(top);
    REQUIRE(test_pool_stats(top).pools == MILLION + 1);
    REQUIRE(tarn_pool_is_ancestor(top, bottom));
    dump_in_every_format(top);
    REQUIRE_FAILS(tarn_pool_reparent(top, bottom), -1, EINVAL);
    REQUIRE(tarn_pool_set_limit(root, IMPOSSIBLE_BYTES) == 0 && tarn_pool_reparent(top, root) == 0);
    REQUIRE(tarn_pool_set_limit(top, IMPOSSIBLE_BYTES) == 0);
    test_verify();
    tarn_pool_clear(top);
    REQUIRE(cleanups_run == MILLION);

    run_in_thread(make_chain, top);
    tarn_pool_destroy(root);
    REQUIRE(cleanups_run == 2 * MILLION);
    return unused;
}

START_TEST(a_deep_chain_needs_no_stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, 128 * KIB), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, work_on_chains, nullptr), 0);
    join_thread(thread);
    pthread_attr_destroy(&attributes);
    require_nothing_held();
}
END_TEST

/* Each pool is made as a root with a child, and then moved to the bottom. */
START_TEST(a_chain_is_built_by_moves)
{
    tarn_pool *const top = new_pool(nullptr);
    REQUIRE(_i == 0 || tarn_pool_set_limit(top, IMPOSSIBLE_BYTES) == 0);
    tarn_pool *bottom = top;
    for (size_t depth = 0; depth < MILLION; depth += 2) {
        tarn_pool *const pool = new_pool(nullptr);
        tarn_pool *const child = new_pool(pool);
        REQUIRE(tarn_pool_reparent(pool, bottom) == 0);
        bottom = child;
    }
    ck_assert_uint_eq(test_pool_stats(top).pools, MILLION + 1);
    tarn_pool_destroy(top);
    require_nothing_held();
}
END_TEST

/* The lasting allocators have an owner each, or all the same one. */
START_TEST(a_destroy_does_not_look_at_other_pools_allocators)
{
    tarn_pool *const server = new_pool(nullptr);
    for (size_t i = 0; i < MILLION / 20; i++)
        tarn_allocator_set_owner(new_allocator(), _i ? server : new_pool(server));
    for (size_t i = 0; i < MILLION; i++) {
        tarn_pool *const pool = new_pool(server);
        tarn_allocator_set_owner(new_allocator(), pool);
        tarn_pool_destroy(pool);
    }
    const size_t peak_bytes = test_heap_stats().metadata_bytes;
    tarn_pool_destroy(server);
    require_nothing_held();
    ck_assert_uint_le(test_heap_stats().metadata_bytes, peak_bytes / 10);
}
END_TEST

enum order { OLDEST_FIRST, NEWEST_FIRST, SHUFFLED, ORDERS };

static tarn_cleanup *handles[MILLION];

static void register_all(tarn_pool *pool, enum order order)
{
    uint64_t random_state = 1;
    for (size_t i = 0; i < MILLION; i++) {
        size_t place = order == NEWEST_FIRST ? MILLION - 1 - i : i;
        if (order == SHUFFLED) {
            place = (size_t)(test_random(&random_state) % (i + 1));
            handles[i] = handles[place];
        }
        handles[place] = (i % 4 ? defer : defer_pre)(pool, count_call, &cleanups_run);
    }
}

START_TEST(cleanups_are_cancelled_or_run_in_any_order)
{
    const bool runs = _i >= ORDERS;
    tarn_pool *const pool = new_pool(nullptr);
    register_all(pool, (enum order)(_i % ORDERS));
    for (size_t i = 0; i < MILLION; i++)
        (runs ? tarn_cleanup_run : tarn_cleanup_cancel)(pool, handles[i]);
    ck_assert_uint_eq(test_pool_stats(pool).cleanups, 0);
    test_verify();
    tarn_pool_destroy(pool);
    ck_assert_uint_eq(cleanups_run, runs ? MILLION : 0);
}
END_TEST

/* Looking for the one cancelled record at each registration would be quadratic. */
START_TEST(cleanups_are_replaced_in_any_order)
{
    tarn_pool *const pool = new_pool(nullptr);
    register_all(pool, (enum order)_i);
    for (size_t i = 0; i < MILLION; i++) {
        tarn_cleanup_cancel(pool, handles[i]);
        defer(pool, count_call, &cleanups_run);
    }
    tarn_pool_destroy(pool);
    ck_assert_uint_eq(cleanups_run, MILLION);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("scale");
    tcase_add_loop_test(ADD_CASE(suite, "depth", TAG_SLOW, a_deep_chain_needs_no_stack),
                        a_chain_is_built_by_moves, 0, 2);
    tcase_add_loop_test(ADD_CASE(suite, "allocators", TAG_SLOW, nullptr),
                        a_destroy_does_not_look_at_other_pools_allocators, 0, 2);
    TCase *const cleanups = ADD_CASE(suite, "cleanups", TAG_SLOW, nullptr);
    tcase_add_loop_test(cleanups, cleanups_are_cancelled_or_run_in_any_order, 0, 2 * ORDERS);
    tcase_add_loop_test(cleanups, cleanups_are_replaced_in_any_order, 0, ORDERS);
    return suite;
}
