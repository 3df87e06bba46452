/* What live pools cost, and what a burst leaves behind. */
#include "api/helpers.h"
#include "support/resident.h"

enum { POOLS = 100000 };

static tarn_pool *pools[POOLS];
static size_t cleanups_run;

/* Makes pools that each have one cleanup and some objects. Returns the resident bytes before. */
static size_t make_pools(size_t count, size_t objects, size_t object_bytes)
{
    tarn_pool *const root = new_pool(NULL);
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

START_TEST(a_small_pool_stays_small_after_large_siblings)
{
    tarn_pool *const root = new_pool(NULL);
    for (size_t dead_bytes = KIB; dead_bytes <= MIB; dead_bytes *= 2)
        for (size_t piece_bytes = 16; piece_bytes < KIB; piece_bytes += 16) {
            for (size_t life = 0; life < 8; life++) {
                tarn_pool *const sibling = new_pool(root);
                use_memory(sibling, dead_bytes, 200);
                tarn_pool_destroy(sibling);
            }
            tarn_pool *const pool = new_pool(root);
            use_memory(pool, KIB - piece_bytes, piece_bytes);
            ck_assert_uint_lt(test_pool_stats(pool).held_bytes, 3 * KIB);
        }
}
END_TEST

START_TEST(a_small_pool_stays_small_when_a_buffer_moves)
{
    tarn_pool *const root = new_pool(NULL);
    for (size_t life = 0; life < 200; life++) {
        tarn_pool *const sibling = new_pool(root);
        use_memory(sibling, 8 * KIB, 200);
        tarn_pool_destroy(sibling);
    }
    tarn_pool *const pool = new_pool(root);
    void *const buffer = filled(pool, 600, 1);
    filled(pool, 16, 2);
    REQUIRE(tarn_realloc(pool, buffer, 600, 700) != NULL);
    ck_assert_uint_lt(test_pool_stats(pool).held_bytes, 3 * KIB);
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

START_TEST(first_blocks_settle_and_follow_a_change)
{
    enum { LIVES = 100000, LIVES_PER_LARGE_ONE = 4 };
    tarn_pool *const root = new_pool(NULL);
    uint64_t seed = 1;
    size_t first_bytes = 0;
    size_t changes = 0;
    for (size_t life = 0; life < LIVES; life++) {
        const size_t last_bytes = first_bytes;
        first_bytes =
            first_block_of_a_life(root, test_random(&seed) % LIVES_PER_LARGE_ONE ? 16 : 800);
        changes += first_bytes != last_bytes;
    }
    ck_assert_uint_eq(first_bytes, KIB);
    ck_assert_uint_le(changes, 20);
    for (size_t life = 0; life < LIVES; life++)
        first_bytes = first_block_of_a_life(root, 16);
    ck_assert_uint_eq(first_bytes, 256);
}
END_TEST

START_TEST(many_buffers_just_over_a_page_waste_little)
{
    tarn_pool *const pool = new_pool(NULL);
    for (size_t i = 0; i < 1000; i++)
        filled(pool, 4 * KIB + (_i ? i % 7 * KIB : 100), 1);
    const tarn_pool_stats stats = test_pool_stats(pool);
    ck_assert_uint_le(stats.held_bytes, stats.used_bytes + stats.used_bytes / 8);
}
END_TEST

START_TEST(a_small_process_stays_small)
{
    const size_t start_bytes = resident_bytes();
    tarn_pool *const pool = new_pool(NULL);
    use_memory(pool, 100 * KIB, 100);
    ck_assert_uint_le(resident_bytes(), start_bytes + MIB);
}
END_TEST

START_TEST(untouched_blocks_are_not_resident)
{
    tarn_pool *const pool = new_pool(NULL);
    use_memory(pool, 32 * MIB, 100);
    const size_t start_bytes = resident_bytes();
    for (size_t i = 0; i < 128; i++)
        REQUIRE(tarn_alloc(pool, MIB) && tarn_calloc(pool, 1, MIB));
    REQUIRE(tarn_alloc(pool, 128 * MIB) && tarn_calloc(pool, 128, MIB));
    ck_assert_uint_le(resident_bytes(), start_bytes + 6 * MIB);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("footprint");
    TCase *const resident = ADD_CASE(
        suite, "resident", TAG_NATIVE, a_small_pool_stays_small_after_large_siblings,
        a_small_pool_stays_small_when_a_buffer_moves, first_blocks_settle_and_follow_a_change,
        a_small_process_stays_small, untouched_blocks_are_not_resident);
    tcase_add_loop_test(resident, a_live_pool_costs_little_more_than_its_contents, 0,
                        COUNT_OF(crowds));
    tcase_add_loop_test(resident, many_buffers_just_over_a_page_waste_little, 0, 2);
    tcase_add_loop_test(resident, a_gibibyte_burst_leaves_little_behind, 0, 2);
    return suite;
}
