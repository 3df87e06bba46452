/* Limits on a subtree. */
#include "api/helpers.h"

#define LIMIT_BYTES MIB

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
    return memory != NULL;
}

START_TEST(one_connection_fails_and_the_server_lives)
{
    tarn_pool *const server = new_pool(NULL);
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
    tarn_pool *const pool = limited_pool(NULL, sizeof text);
    void *const small = filled(pool, 16, 's');
    REQUIRE_FAILS(tarn_alloc(pool, sizeof text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_calloc(pool, 1, sizeof text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_alloc_aligned(pool, sizeof text, 1), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_realloc(pool, small, 16, sizeof text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_memdup(pool, text, sizeof text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_strdup(pool, text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_strndup(pool, text, SIZE_MAX), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_strcat(pool, text, NULL), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_sprintf(pool, "%s", text), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_data(pool, text, pool), -1, ENOMEM);
    ck_assert_ptr_null(tarn_pool_data(pool, text));
    ck_assert(is_filled(small, 16, 's') && has_room(pool, 16 * KIB));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(children_and_cleanups_meet_the_limit)
{
    tarn_pool *const pool = limited_pool(NULL, 64 * KIB);
    tarn_pool_set_oom_handler(pool, record_oom);
    size_t accepted = 0;
    size_t calls = 0;
    while (tarn_cleanup_register(pool, count_call, &calls))
        REQUIRE(++accepted < 64 * KIB);
    ck_assert_int_eq(errno, ENOMEM);
    REQUIRE_FAILS(tarn_cleanup_register_pre(pool, count_call, &calls), NULL, ENOMEM);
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
    tarn_pool *const outer = limited_pool(NULL, LIMIT_BYTES);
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
    tarn_pool *const pool = new_pool(NULL);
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
    tarn_pool *const pool = new_pool(NULL);
    void *const memory = filled(pool, 2 * LIMIT_BYTES, 'x');
    ck_assert_int_eq(tarn_pool_set_limit(pool, LIMIT_BYTES), 0);
    const size_t before_bytes = held_bytes(pool);
    use_until_refused(pool, 16);
    REQUIRE_FAILS(tarn_pool_create(pool), NULL, ENOMEM);
    ck_assert_uint_eq(held_bytes(pool), before_bytes);
    ck_assert(is_filled(memory, 2 * LIMIT_BYTES, 'x'));
    tarn_free(pool, memory, 2 * LIMIT_BYTES);
    ck_assert(has_room(pool, LIMIT_BYTES / 2));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(the_account_does_not_drift)
{
    tarn_pool *const pool = limited_pool(NULL, LIMIT_BYTES);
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
    tarn_pool *const from = limited_pool(NULL, LIMIT_BYTES);
    tarn_pool *const to = limited_pool(NULL, 2 * LIMIT_BYTES);
    tarn_pool *const moved = _i ? limited_pool(from, 8 * LIMIT_BYTES) : new_pool(from);
    tarn_pool *const child = new_pool(moved);
    filled(child, LIMIT_BYTES * 3 / 4, 1);
    ck_assert(!has_room(from, LIMIT_BYTES / 2));

    ck_assert_int_eq(tarn_pool_reparent(moved, new_pool(to)), 0);
    ck_assert(has_room(from, LIMIT_BYTES * 3 / 4));
    ck_assert(has_room(child, LIMIT_BYTES) && !has_room(child, LIMIT_BYTES * 3 / 2));
    ck_assert(!has_room(to, LIMIT_BYTES * 3 / 2));

    ck_assert_int_eq(tarn_pool_reparent(moved, NULL), 0);
    ck_assert(has_room(to, LIMIT_BYTES * 3 / 2));
    tarn_pool_destroy(from);
    tarn_pool_destroy(to);
    ck_assert(has_room(child, 4 * LIMIT_BYTES));
    tarn_pool_destroy(moved);
}
END_TEST

START_TEST(a_move_that_would_exceed_a_limit_changes_nothing)
{
    tarn_pool *const from = limited_pool(NULL, 2 * LIMIT_BYTES);
    tarn_pool *const outer = limited_pool(NULL, LIMIT_BYTES);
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
    tarn_pool *const pool = limited_pool(NULL, LIMIT_BYTES);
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
        if (pool)
            use_until_refused(pool, 500);
        if (round + 1 < 200)
            tarn_pool_destroy(pool);
    }
    return NULL;
}

START_TEST(a_limit_holds_across_threads)
{
    tarn_pool *const pool = limited_pool(NULL, LIMIT_BYTES);
    run_in_threads(8, take_a_share, pool);
    ck_assert_uint_le(held_bytes(pool), LIMIT_BYTES);
    ck_assert_uint_ge(held_bytes(pool), LIMIT_BYTES / 2);
    tarn_pool_clear(pool);
    ck_assert(has_room(pool, LIMIT_BYTES * 3 / 4) && !has_room(pool, LIMIT_BYTES));
    tarn_pool_destroy(pool);
}
END_TEST

static void *destroy_elsewhere(void *pool)
{
    tarn_pool_destroy(pool);
    return NULL;
}

START_TEST(a_destroy_on_another_thread_makes_room_at_once)
{
    tarn_pool *const pool = limited_pool(NULL, LIMIT_BYTES);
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
    tarn_pool *const root = new_pool(NULL);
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
    tarn_pool *const pool = limited_pool(NULL, LIMIT_BYTES);
    const size_t old_size = 440 * KIB;
    void *const grown = tarn_realloc(pool, filled(pool, old_size, 'x'), old_size, 540 * KIB);
    ck_assert(grown && is_filled(grown, old_size, 'x'));
    tarn_pool_destroy(pool);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("limits");
    TCase *const accounts = ADD_CASE(
        suite, "accounts", NULL, one_connection_fails_and_the_server_lives,
        every_kind_of_request_meets_the_limit, children_and_cleanups_meet_the_limit, limits_nest,
        a_late_limit_counts_and_binds_what_is_there, a_limit_below_what_is_held_only_refuses_growth,
        the_account_does_not_drift, a_move_that_would_exceed_a_limit_changes_nothing,
        a_move_within_a_limit_is_not_counted_twice, a_limit_holds_across_threads,
        a_destroy_on_another_thread_makes_room_at_once);
    tcase_add_loop_test(accounts, limits_follow_a_move, 0, 2);
    tcase_add_checked_fixture(accounts, NULL, require_nothing_held);
    ADD_CASE(suite, "usable", TAG_NATIVE, three_quarters_of_a_limit_can_be_used,
             a_realloc_that_fits_is_not_refused_for_its_headroom);
    return suite;
}
