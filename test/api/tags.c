/* Where tags are kept, and what they cost. */
#include "api/helpers.h"
#include "support/resident.h"

enum { MAX_TAG_LENGTH = 63 };

static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";

static const char *tag_of_length(size_t length)
{
    return letters + MAX_TAG_LENGTH - length;
}

/* The tag is set in a new pool, after an allocation of either kind, or after a clear that keeps a
 * node. Then it is replaced by one of every length. */
START_TEST(a_tag_and_the_pools_memory_never_overlap)
{
    for (size_t first = 0; first <= MAX_TAG_LENGTH; first++) {
        for (size_t second = 0; second <= MAX_TAG_LENGTH; second += 3) {
            tarn_pool *const pool = new_pool(nullptr);
            if (_i == 3) {
                use_memory(pool, 40 * KIB, 1000);
                tarn_pool_clear(pool);
            }
            const size_t early_size = _i == 1 || _i == 2 ? 40 : 0;
            void *const early =
                early_size ? tarn_alloc_aligned(pool, early_size, _i == 1 ? 16 : 1) : pool;
            memset(early, 'e', early_size);
            REQUIRE(tarn_pool_set_tag(pool, tag_of_length(first)) == 0);
            const void *const late = filled(pool, 16, 'l');
            REQUIRE(strcmp(tarn_pool_tag(pool), tag_of_length(first)) == 0);
            REQUIRE(tarn_pool_set_tag(pool, tag_of_length(second)) == 0);
            REQUIRE(is_filled(early, early_size, 'e') && is_filled(late, 16, 'l'));
            for (size_t life = 0; life < 3; life++) {
                tarn_pool_clear(pool);
                use_memory(pool, life * KIB + 16, 16);
                REQUIRE(strcmp(tarn_pool_tag(pool), tag_of_length(second)) == 0);
            }
            tarn_pool_destroy(pool);
        }
    }
    require_nothing_held();
}
END_TEST

START_TEST(a_tag_may_be_set_from_a_part_of_itself)
{
    tarn_pool *const pool = new_pool(nullptr);
    REQUIRE(tarn_pool_set_tag(pool, letters) == 0);
    for (size_t length = MAX_TAG_LENGTH; length-- > 0;) {
        REQUIRE(tarn_pool_set_tag(pool, tarn_pool_tag(pool) + 1) == 0);
        REQUIRE(strcmp(tarn_pool_tag(pool), tag_of_length(length)) == 0);
    }
}
END_TEST

/* The tags come after the first allocation, so the long ones need a block of their own. */
START_TEST(tags_count_in_limits_and_statistics)
{
    const size_t limit_bytes = 8 * MIB;
    tarn_pool *const top = new_pool(nullptr);
    REQUIRE(tarn_pool_set_limit(top, limit_bytes) == 0);
    const size_t start_bytes = resident_bytes();
    tarn_pool *pool;
    for (size_t i = 0; (pool = tarn_pool_create(top)) && tarn_alloc(pool, 1); i++)
        if (tarn_pool_set_tag(pool, tag_of_length(i % (MAX_TAG_LENGTH + 1))) != 0)
            break;
    ck_assert_uint_le(resident_bytes() - start_bytes, limit_bytes + limit_bytes / 8);
    const size_t held_bytes = test_pool_stats(top).held_bytes;
    ck_assert_uint_le(held_bytes, limit_bytes);
    ck_assert_uint_gt(held_bytes, limit_bytes - 4 * KIB);
    ck_assert_uint_eq(test_heap_stats().held_bytes, held_bytes);
}
END_TEST

static size_t cost_of_a_pool(const char *tag, size_t used_bytes, bool is_tagged_first)
{
    enum { POOLS = 2000 };
    tarn_pool *const top = new_pool(nullptr);
    for (size_t i = 0; i < POOLS; i++) {
        tarn_pool *const pool = new_pool(top);
        REQUIRE(!is_tagged_first || tarn_pool_set_tag(pool, tag) == 0);
        use_memory(pool, used_bytes, 16);
        REQUIRE(is_tagged_first || tarn_pool_set_tag(pool, tag) == 0);
    }
    const size_t bytes = test_heap_stats().held_bytes / POOLS;
    tarn_pool_destroy(top);
    tarn_heap_trim();
    return bytes;
}

START_TEST(a_short_tag_costs_at_most_64_bytes)
{
    for (size_t used_bytes = 0; used_bytes <= KIB; used_bytes += 80)
        ck_assert_uint_le(cost_of_a_pool(tag_of_length(15), used_bytes, _i),
                          cost_of_a_pool(nullptr, used_bytes, _i) + 64);
    ck_assert_uint_le(cost_of_a_pool(letters, 16, true), cost_of_a_pool(nullptr, 16, true) + 64);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("tags");
    tcase_add_loop_test(ADD_CASE(suite, "text", nullptr, a_tag_may_be_set_from_a_part_of_itself),
                        a_tag_and_the_pools_memory_never_overlap, 0, 4);
    tcase_add_loop_test(ADD_CASE(suite, "cost", TAG_NATIVE, tags_count_in_limits_and_statistics),
                        a_short_tag_costs_at_most_64_bytes, 0, 2);
    return suite;
}
