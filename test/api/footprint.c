/* What live pools cost, and what a burst leaves behind. */
#include "api/helpers.h"
#include "support/resident.h"

enum { POOLS = 100000 };

static tarn_pool *pools[POOLS];
static size_t cleanups_run;

/* Makes pools that each have one cleanup and some objects. Returns the resident bytes before. */
static size_t make_pools(size_t count, size_t objects, size_t object_bytes)
{
    tarn_pool *const root = new_pool(nullptr);
    memset(pools, 1, sizeof pools);
    const size_t start_bytes = resident_bytes();
    for (size_t i = 0; i < count; i++) {
        pools[i] = new_pool(root);
        use_memory(pools[i], objects * object_bytes, object_bytes);
        defer(pools[i], count_call, &cleanups_run);
    }
    return start_bytes;
}

static const struct {
    size_t pools;
    size_t objects;
    size_t object_bytes;
    size_t most_bytes;
} crowds[] = {{POOLS, 1, 48, 288}, {POOLS, 5, 112, 900}, {POOLS / 5, 140, 64, 10400}};

START_TEST(a_live_pool_costs_little_more_than_its_contents)
{
    const size_t count = crowds[_i].pools;
    const size_t start_bytes = make_pools(count, crowds[_i].objects, crowds[_i].object_bytes);
    ck_assert_uint_le((resident_bytes() - start_bytes) / count, crowds[_i].most_bytes);
}
END_TEST

START_TEST(a_gibibyte_burst_leaves_little_behind)
{
    const bool has_survivors = _i;
    const size_t start_bytes = make_pools(POOLS, 10, KIB);
    for (size_t i = 0; i < POOLS; i++)
        if (!has_survivors || i % 100 != 0)
            tarn_pool_destroy(pools[i]);
    ck_assert_uint_le(resident_bytes(), start_bytes + (has_survivors ? 64 : 32) * MIB);
}
END_TEST

static tarn_pool *serve(tarn_pool *parent, size_t bytes)
{
    tarn_pool *const pool = new_pool(parent);
    use_memory(pool, bytes, 100);
    return pool;
}

/* All come from one call site. Busy pools die before the idle ones are made, or between them; and
 * the idle ones are small from the start, or cleared after a large request. */
START_TEST(idle_pools_stay_small_beside_busy_ones)
{
    enum { IDLE_POOLS = 50000 };
    tarn_pool *const root = new_pool(nullptr);
    for (size_t life = 0; life < 100; life++)
        tarn_pool_destroy(serve(root, 30 * KIB));
    const size_t start_bytes = resident_bytes();
    for (size_t i = 0; i < IDLE_POOLS; i++) {
        tarn_pool *const idle = serve(root, _i == 2 && i % 10 == 0 ? 30 * KIB : 100);
        if (_i == 1 && i % 10 == 0)
            tarn_pool_destroy(serve(root, 30 * KIB));
        if (_i == 2)
            tarn_pool_clear(idle);
    }
    ck_assert_uint_le((resident_bytes() - start_bytes) / IDLE_POOLS, 600);
    ck_assert_uint_le(test_pool_stats(root).held_bytes / IDLE_POOLS, 600);
}
END_TEST

/* The first block of a pool that is then given `bytes` and destroyed. */
static size_t first_block_of_a_life(tarn_pool *root, size_t bytes)
{
    tarn_pool *const pool = new_pool(root);
    const size_t first_bytes = test_pool_stats(pool).held_bytes;
    filled(pool, bytes, 1);
    tarn_pool_destroy(pool);
    return first_bytes;
}

START_TEST(first_blocks_settle_on_what_the_largest_needs)
{
    enum { LIVES = 100000, LIVES_PER_LARGE_ONE = 4 };
    tarn_pool *const root = new_pool(nullptr);
    uint64_t seed = 1;
    size_t fitting_lives = 0;
    for (size_t life = 0; life < LIVES; life++) {
        const size_t bytes = test_random(&seed) % LIVES_PER_LARGE_ONE ? 16 : 800;
        const size_t first_bytes = first_block_of_a_life(root, bytes);
        fitting_lives += first_bytes > 800 && first_bytes <= 2 * KIB;
    }
    ck_assert_uint_ge(fitting_lives, LIVES - LIVES / 100);
}
END_TEST

START_TEST(many_buffers_just_over_a_page_waste_little)
{
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t i = 0; i < 1000; i++)
        filled(pool, 4 * KIB + (_i ? i % 7 * KIB : 100), 1);
    const tarn_pool_stats stats = test_pool_stats(pool);
    ck_assert_uint_le(stats.held_bytes, stats.used_bytes + stats.used_bytes / 8);
}
END_TEST

START_TEST(a_small_process_stays_small)
{
    const size_t start_bytes = resident_bytes();
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, 100 * KIB, 100);
    ck_assert_uint_le(resident_bytes(), start_bytes + MIB);
}
END_TEST

START_TEST(untouched_blocks_are_not_resident)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, 32 * MIB, 100);
    const size_t start_bytes = resident_bytes();
    for (size_t i = 0; i < 128; i++)
        REQUIRE(tarn_alloc(pool, MIB) && tarn_calloc(pool, 1, MIB));
    REQUIRE(tarn_alloc(pool, 128 * MIB) && tarn_calloc(pool, 128, MIB));
    ck_assert_uint_le(resident_bytes(), start_bytes + 6 * MIB);
}
END_TEST

START_TEST(a_cleared_pool_has_room_for_what_it_last_used)
{
    for (size_t size = 16; size <= 8 * KIB; size += 16) {
        tarn_heap_trim();
        tarn_pool *const pool = new_pool(nullptr);
        use_memory(pool, size, 16);
        tarn_pool_clear(pool);
        const size_t kept_bytes = test_pool_stats(pool).held_bytes;
        use_memory(pool, size, 16);
        REQUIRE(test_pool_stats(pool).held_bytes == kept_bytes);
        tarn_pool_destroy(pool);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("footprint");
    TCase *const resident =
        ADD_CASE(suite, "resident", TAG_NATIVE, first_blocks_settle_on_what_the_largest_needs,
                 a_cleared_pool_has_room_for_what_it_last_used, a_small_process_stays_small,
                 untouched_blocks_are_not_resident);
    tcase_add_loop_test(resident, a_live_pool_costs_little_more_than_its_contents, 0,
                        COUNT_OF(crowds));
    tcase_add_loop_test(resident, idle_pools_stay_small_beside_busy_ones, 0, 3);
    tcase_add_loop_test(resident, many_buffers_just_over_a_page_waste_little, 0, 2);
    tcase_add_loop_test(resident, a_gibibyte_burst_leaves_little_behind, 0, 2);
    return suite;
}
