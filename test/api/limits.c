/* Limits on a subtree. */
#include "api/helpers.h"

#define LIMIT_BYTES MIB

/* Well past the levels that have a counter each. */
enum { DEEP_LEVELS = 20 };

static tarn_pool *limited_pool(tarn_pool *parent, size_t limit_bytes)
{
    tarn_pool *const pool = new_pool(parent);
    REQUIRE(tarn_pool_set_limit(pool, limit_bytes) == 0);
    return pool;
}

static size_t held_bytes(const tarn_pool *pool)
{
    return test_pool_stats(pool).held_bytes;
}

/* Tells whether the pool can take `size` more bytes now. */
static bool has_room(tarn_pool *pool, size_t size)
{
    void *const memory = tarn_alloc(pool, size);
    REQUIRE(memory || errno == ENOMEM);
    tarn_free(pool, memory, size);
    return memory != nullptr;
}

START_TEST(one_connection_fails_and_the_server_lives)
{
    tarn_pool *const server = new_pool(nullptr);
    tarn_pool *const connection = limited_pool(server, LIMIT_BYTES);
    tarn_pool_set_oom_handler(connection, record_oom);
    tarn_pool *const request = new_pool(connection);
    const void *const memory = filled(request, 100, 'x');
    use_until_refused(request, 100);

    ck_assert_uint_eq(oom_record.calls, 1);
    ck_assert_ptr_eq(oom_record.pool, request);
    ck_assert_uint_le(held_bytes(connection), LIMIT_BYTES);
    ck_assert(is_filled(memory, 100, 'x'));
    ck_assert(has_room(server, 4 * LIMIT_BYTES) && has_room(new_pool(server), 4 * LIMIT_BYTES));
    tarn_pool_destroy(request);
    ck_assert(has_room(connection, LIMIT_BYTES * 3 / 4));
    tarn_pool_destroy(server);
}
END_TEST

START_TEST(every_kind_of_request_meets_the_limit)
{
    static char text[64 * KIB];
    memset(text, 't', sizeof text - 1);
    tarn_pool *const pool = limited_pool(nullptr, sizeof text);
    void *const small = filled(pool, 16, 's');
    REQUIRE_FAILS(tarn_alloc(pool, sizeof text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_calloc(pool, 1, sizeof text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_alloc_aligned(pool, sizeof text, 1), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_realloc(pool, small, 16, sizeof text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_memdup(pool, text, sizeof text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_strdup(pool, text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_strndup(pool, text, SIZE_MAX), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_strcat(pool, text, nullptr), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_sprintf(pool, "%s", text), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_data(pool, text, pool), -1, ENOMEM);
    ck_assert_ptr_null(tarn_pool_data(pool, text));
    ck_assert(is_filled(small, 16, 's') && has_room(pool, 16 * KIB));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(children_and_cleanups_meet_the_limit)
{
    tarn_pool *const pool = limited_pool(nullptr, 64 * KIB);
    tarn_pool_set_oom_handler(pool, record_oom);
    size_t accepted = 0;
    size_t calls = 0;
    while (tarn_cleanup_register(pool, count_call, &calls))
        REQUIRE(++accepted < 64 * KIB);
    ck_assert_int_eq(errno, ENOMEM);
    REQUIRE_FAILS(tarn_cleanup_register_pre(pool, count_call, &calls), nullptr, ENOMEM);
    tarn_pool_clear(pool);
    ck_assert_uint_eq(calls, accepted);

    size_t pools = 1;
    while (tarn_pool_create(pool))
        REQUIRE(++pools < 64 * KIB);
    ck_assert_int_eq(errno, ENOMEM);
    ck_assert_uint_eq(oom_record.calls, 3);
    ck_assert_ptr_eq(oom_record.pool, pool);
    ck_assert_uint_eq(test_pool_stats(pool).pools, pools);
    ck_assert_uint_le(held_bytes(pool), 64 * KIB);
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(limits_nest)
{
    tarn_pool *const outer = limited_pool(nullptr, LIMIT_BYTES);
    tarn_pool *const strict = limited_pool(new_pool(outer), LIMIT_BYTES / 4);
    tarn_pool *const lax = limited_pool(outer, 4 * LIMIT_BYTES);
    use_until_refused(new_pool(strict), 100);
    ck_assert_uint_le(held_bytes(strict), LIMIT_BYTES / 4);
    ck_assert(has_room(lax, LIMIT_BYTES / 2));

    /* What the outer limit refuses must not stay on the inner one's account. */
    for (size_t i = 0; i < 100; i++)
        REQUIRE(!has_room(lax, LIMIT_BYTES));
    use_until_refused(lax, 100);
    ck_assert_uint_le(held_bytes(outer), LIMIT_BYTES);
    ck_assert_int_eq(tarn_pool_set_limit(outer, TARN_UNLIMITED), 0);
    ck_assert(has_room(lax, 2 * LIMIT_BYTES) && !has_room(lax, 4 * LIMIT_BYTES));
    ck_assert(!has_room(strict, LIMIT_BYTES / 4));
    tarn_pool_destroy(outer);
}
END_TEST

START_TEST(a_late_limit_counts_and_binds_what_is_there)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool *const older = new_pool(new_pool(pool));
    tarn_pool *const inner = limited_pool(pool, 4 * LIMIT_BYTES);
    filled(older, LIMIT_BYTES / 4, 1);
    filled(inner, LIMIT_BYTES / 4, 1);
    ck_assert_int_eq(tarn_pool_set_limit(pool, LIMIT_BYTES), 0);
    ck_assert(!has_room(older, LIMIT_BYTES / 2) && !has_room(inner, LIMIT_BYTES / 2));
    tarn_pool_destroy(inner);
    ck_assert(has_room(older, LIMIT_BYTES / 2));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_limit_below_what_is_held_only_refuses_growth)
{
    tarn_pool *const pool = new_pool(nullptr);
    void *const memory = filled(pool, 2 * LIMIT_BYTES, 'x');
    ck_assert_int_eq(tarn_pool_set_limit(pool, LIMIT_BYTES), 0);
    const size_t before_bytes = held_bytes(pool);
    use_until_refused(pool, 16);
    REQUIRE_FAILS(tarn_pool_create(pool), nullptr, ENOMEM);
    ck_assert_uint_eq(held_bytes(pool), before_bytes);
    ck_assert(is_filled(memory, 2 * LIMIT_BYTES, 'x'));
    tarn_free(pool, memory, 2 * LIMIT_BYTES);
    ck_assert(has_room(pool, LIMIT_BYTES / 2));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(the_account_does_not_drift)
{
    tarn_pool *const pool = limited_pool(nullptr, LIMIT_BYTES);
    for (size_t round = 0; round < 2000; round++) {
        tarn_pool *const child = round % 2 ? new_pool(pool) : limited_pool(pool, LIMIT_BYTES / 2);
        tarn_pool_set_tag(child, "request");
        use_memory(new_pool(child), round * 10, 100);
        void *const grown = tarn_realloc(child, filled(child, 70 * KIB, 1), 70 * KIB, 100 * KIB);
        REQUIRE(grown && tarn_realloc(child, grown, 100 * KIB, round));
        if (round % 3 == 0)
            tarn_pool_clear(child);
        tarn_pool_destroy(child);
    }
    ck_assert(has_room(pool, LIMIT_BYTES * 7 / 8) && !has_room(pool, LIMIT_BYTES));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(limits_follow_a_move)
{
    tarn_pool *const from = limited_pool(nullptr, LIMIT_BYTES);
    tarn_pool *const to = limited_pool(nullptr, 2 * LIMIT_BYTES);
    tarn_pool *const moved = _i ? limited_pool(from, 8 * LIMIT_BYTES) : new_pool(from);
    tarn_pool *const child = new_pool(moved);
    filled(child, LIMIT_BYTES * 3 / 4, 1);
    ck_assert(!has_room(from, LIMIT_BYTES / 2));

    ck_assert_int_eq(tarn_pool_reparent(moved, new_pool(to)), 0);
    ck_assert(has_room(from, LIMIT_BYTES * 3 / 4));
    ck_assert(has_room(child, LIMIT_BYTES) && !has_room(child, LIMIT_BYTES * 3 / 2));
    ck_assert(!has_room(to, LIMIT_BYTES * 3 / 2));

    ck_assert_int_eq(tarn_pool_reparent(moved, nullptr), 0);
    ck_assert(has_room(to, LIMIT_BYTES * 3 / 2));
    tarn_pool_destroy(from);
    tarn_pool_destroy(to);
    ck_assert(has_room(child, 4 * LIMIT_BYTES));
    tarn_pool_destroy(moved);
}
END_TEST

START_TEST(a_move_that_would_exceed_a_limit_changes_nothing)
{
    tarn_pool *const from = limited_pool(nullptr, 2 * LIMIT_BYTES);
    tarn_pool *const outer = limited_pool(nullptr, LIMIT_BYTES);
    tarn_pool *const to = limited_pool(outer, LIMIT_BYTES * 5 / 4);
    tarn_pool *const moved = new_pool(from);
    filled(new_pool(moved), LIMIT_BYTES, 1);
    REQUIRE_FAILS(tarn_pool_reparent(moved, to), -1, ENOMEM);
    ck_assert_ptr_eq(tarn_pool_parent(moved), from);
    ck_assert(has_room(to, LIMIT_BYTES * 3 / 4) && !has_room(from, LIMIT_BYTES));
    tarn_pool_destroy(from);
    tarn_pool_destroy(outer);
}
END_TEST

START_TEST(a_move_within_a_limit_is_not_counted_twice)
{
    tarn_pool *const pool = limited_pool(nullptr, LIMIT_BYTES);
    tarn_pool *const moved = new_pool(new_pool(pool));
    filled(moved, LIMIT_BYTES * 3 / 4, 1);
    ck_assert_int_eq(tarn_pool_reparent(moved, limited_pool(pool, LIMIT_BYTES)), 0);
    ck_assert_int_eq(tarn_pool_reparent(moved, pool), 0);
    ck_assert(has_room(moved, LIMIT_BYTES / 8) && !has_room(moved, LIMIT_BYTES / 4));
    tarn_pool_destroy(pool);
}
END_TEST

static void *take_a_share(void *parent)
{
    for (size_t round = 0; round < 200; round++) {
        tarn_pool *const pool = tarn_pool_create(parent);
        if (pool && round % 2)
            tarn_pool_set_limit(pool, LIMIT_BYTES);
        if (pool)
            use_until_refused(pool, 500);
        if (round + 1 < 200)
            tarn_pool_destroy(pool);
    }
    return nullptr;
}

START_TEST(a_limit_holds_across_threads)
{
    tarn_pool *const root = limited_pool(nullptr, 2 * LIMIT_BYTES);
    tarn_pool *pool = root;
    for (int level = 0; level < _i * DEEP_LEVELS; level++)
        pool = limited_pool(pool, 2 * LIMIT_BYTES);
    ck_assert_int_eq(tarn_pool_set_limit(pool, LIMIT_BYTES), 0);
    run_in_threads(8, take_a_share, pool);
    ck_assert_uint_le(held_bytes(pool), LIMIT_BYTES);
    ck_assert_uint_ge(held_bytes(pool), LIMIT_BYTES / 2);
    tarn_pool_clear(pool);
    ck_assert(has_room(pool, LIMIT_BYTES * 3 / 4) && !has_room(pool, LIMIT_BYTES));
    tarn_pool_destroy(root);
}
END_TEST

static void *destroy_elsewhere(void *pool)
{
    tarn_pool_destroy(pool);
    return nullptr;
}

START_TEST(a_destroy_on_another_thread_makes_room_at_once)
{
    tarn_pool *const pool = limited_pool(nullptr, LIMIT_BYTES);
    tarn_pool *const child = new_pool(pool);
    use_until_refused(child, 100);
    run_in_thread(destroy_elsewhere, child);
    ck_assert(has_room(pool, LIMIT_BYTES * 7 / 8));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(three_quarters_of_a_limit_can_be_used)
{
    static const size_t pieces[] = {16, 48, 256, 1024};
    tarn_pool *const root = new_pool(nullptr);
    for (size_t limit = 64 * KIB; limit <= 16 * MIB; limit += limit / 3)
        for (size_t i = 0; i < COUNT_OF(pieces); i++) {
            tarn_pool *const pool = limited_pool(root, limit);
            for (size_t life = 0; life < 2; life++) {
                ck_assert_uint_ge(use_until_refused(pool, pieces[i]), limit / 4 * 3);
                ck_assert_uint_le(held_bytes(pool), limit);
                tarn_pool_clear(pool);
            }
            tarn_pool_destroy(pool);
        }
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_realloc_that_fits_is_not_refused_for_its_headroom)
{
    tarn_pool *const pool = limited_pool(nullptr, LIMIT_BYTES);
    const size_t old_size = 440 * KIB;
    void *const grown = tarn_realloc(pool, filled(pool, old_size, 'x'), old_size, 540 * KIB);
    ck_assert(grown && is_filled(grown, old_size, 'x'));
    tarn_pool_destroy(pool);
}
END_TEST

enum slope { EQUAL, RISING, FALLING, SLOPES };
enum { CHAIN_POOLS = 100000 };

static size_t limit_at(size_t depth, enum slope slope)
{
    return 1024 * MIB + KIB * (slope == EQUAL ? 0 : slope == RISING ? depth : CHAIN_POOLS - depth);
}

/* If each step visited the whole chain, this would take many times the suite's time limit. */
START_TEST(a_long_chain_of_limits_is_not_quadratic)
{
    static tarn_pool *chain[CHAIN_POOLS];
    const bool is_top_down = _i % 2;
    for (size_t step = 0; step < CHAIN_POOLS; step++) {
        const size_t depth = is_top_down ? step : CHAIN_POOLS - 1 - step;
        chain[depth] = limited_pool(is_top_down && step > 0 ? chain[depth - 1] : nullptr,
                                    limit_at(depth, (enum slope)(_i / 2)));
        REQUIRE(is_top_down || step == 0 ||
                tarn_pool_reparent(chain[depth + 1], chain[depth]) == 0);
    }
    tarn_pool *const bottom = chain[CHAIN_POOLS - 1];
    tarn_pool *const wanderer = limited_pool(nullptr, LIMIT_BYTES);
    uint64_t seed = 1;
    for (size_t step = 0; step < CHAIN_POOLS; step++) {
        REQUIRE(tarn_pool_reparent(
                    wanderer, step % 2 ? bottom : chain[test_random(&seed) % CHAIN_POOLS]) == 0);
        REQUIRE(has_room(wanderer, 64 * KIB));
    }
    tarn_pool *const middle = chain[CHAIN_POOLS / 2];
    ck_assert_int_eq(tarn_pool_set_limit(middle, held_bytes(middle) + LIMIT_BYTES), 0);
    ck_assert(has_room(bottom, LIMIT_BYTES * 7 / 8) && !has_room(bottom, LIMIT_BYTES));
    ck_assert(has_room(tarn_pool_parent(middle), 2 * LIMIT_BYTES));
    tarn_pool_destroy(chain[0]);
    require_nothing_held();
}
END_TEST

static bool is_within(const tarn_pool *pool, const tarn_pool *top)
{
    while (pool && pool != top)
        pool = tarn_pool_parent(pool);
    return pool != nullptr;
}

static bool would_fit(const tarn_pool *moved, const tarn_pool *parent)
{
    for (; parent && !is_within(moved, parent); parent = tarn_pool_parent(parent))
        if (held_bytes(parent) + held_bytes(moved) > tarn_pool_limit(parent))
            return false;
    return true;
}

/* Each round leaves some limit a byte short of a move, or just enough for it. */
START_TEST(moves_in_deep_trees_are_refused_exactly)
{
    enum { POOLS = 3 * DEEP_LEVELS, ROUNDS = 4000 };
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *pools[POOLS];
    uint64_t seed = 1;
    size_t refusals = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        if (round % POOLS == 0) {
            tarn_pool_clear(root);
            for (size_t i = 0; i < POOLS; i++) {
                tarn_pool *const parent = i % DEEP_LEVELS ? pools[i - 1] : root;
                pools[i] = i % 4 ? limited_pool(parent, 64 * MIB) : new_pool(parent);
            }
        }
        tarn_pool *const moved = pools[test_random(&seed) % POOLS];
        tarn_pool *const parent = pools[test_random(&seed) % POOLS];
        tarn_pool *const tight = pools[test_random(&seed) % POOLS];
        if (is_within(parent, moved))
            continue;
        filled(moved, round % 700, 1);
        REQUIRE(tarn_pool_set_limit(tight, 64 * MIB) == 0);
        const size_t needed_bytes = is_within(moved, tight) ? 0 : held_bytes(moved);
        REQUIRE(tarn_pool_set_limit(tight, held_bytes(tight) + needed_bytes - round % 2) == 0);
        const bool fits = would_fit(moved, parent);
        REQUIRE((tarn_pool_reparent(moved, parent) == 0) == fits);
        refusals += !fits;
        REQUIRE(tarn_pool_set_limit(tight, TARN_UNLIMITED) == 0);
    }
    ck_assert_uint_gt(refusals, ROUNDS / 100);
    tarn_pool_destroy(root);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("limits");
    TCase *const accounts = ADD_CASE(
        suite, "accounts", nullptr, one_connection_fails_and_the_server_lives,
        every_kind_of_request_meets_the_limit, children_and_cleanups_meet_the_limit, limits_nest,
        a_late_limit_counts_and_binds_what_is_there, a_limit_below_what_is_held_only_refuses_growth,
        the_account_does_not_drift, a_move_that_would_exceed_a_limit_changes_nothing,
        a_move_within_a_limit_is_not_counted_twice, a_destroy_on_another_thread_makes_room_at_once);
    tcase_add_loop_test(accounts, limits_follow_a_move, 0, 2);
    tcase_add_loop_test(accounts, a_limit_holds_across_threads, 0, 2);
    tcase_add_checked_fixture(accounts, nullptr, require_nothing_held);
    ADD_CASE(suite, "usable", TAG_NATIVE, three_quarters_of_a_limit_can_be_used,
             a_realloc_that_fits_is_not_refused_for_its_headroom);
    TCase *const chains =
        ADD_CASE(suite, "chains", TAG_NATIVE, moves_in_deep_trees_are_refused_exactly);
    tcase_add_loop_test(chains, a_long_chain_of_limits_is_not_quadratic, 0, 2 * SLOPES);
    return suite;
}
