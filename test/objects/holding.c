/* How much a pool of objects holds. */
#include "api/helpers.h"

enum { MAX_LIVE = 4000 };

/* What a pool of any size may hold beyond its share. */
#define ALLOWANCE_BYTES (16 * KIB)

struct mix {
    size_t least_size;
    size_t most_size;
    size_t live_count;
};

struct population {
    tarn_pool *pool;
    uint64_t random;
    size_t live_bytes;
    size_t peak_live_bytes;
    size_t peak_held_bytes;
    void *objects[MAX_LIVE];
    size_t sizes[MAX_LIVE];
};

static void churn(struct population *all, struct mix mix, size_t steps)
{
    for (size_t step = 0; step < steps; step++) {
        const size_t i = test_random(&all->random) % mix.live_count;
        const size_t size =
            mix.least_size + test_random(&all->random) % (mix.most_size - mix.least_size + 1);
        tarn_object_free(all->objects[i]);
        REQUIRE(all->objects[i] = tarn_object_alloc(all->pool, size));
        all->live_bytes += size - all->sizes[i];
        all->sizes[i] = size;
        if (all->live_bytes > all->peak_live_bytes)
            all->peak_live_bytes = all->live_bytes;
        const size_t held_bytes = step % 64 == 0 ? test_pool_stats(all->pool).held_bytes : 0;
        if (held_bytes > all->peak_held_bytes)
            all->peak_held_bytes = held_bytes;
    }
}

static void require_about_twice(const struct population *all)
{
    ck_assert_uint_le(all->peak_held_bytes, all->peak_live_bytes * 9 / 4 + ALLOWANCE_BYTES);
}

static const struct mix mixes[] = {{16, 16, MAX_LIVE}, {25, 25, MAX_LIVE}, {16, 64, MAX_LIVE},
                                   {16, 1000, 30},     {16, 1000, 300},    {16, 1000, MAX_LIVE},
                                   {16, 8192, 100},    {2100, 2100, 200},  {4100, 4100, 200},
                                   {8193, 8193, 50},   {16, 100000, 50}};

START_TEST(a_steady_mix_holds_about_twice_its_peak)
{
    struct population all = {.pool = new_pool(nullptr)};
    churn(&all, mixes[_i], mixes[_i].most_size > KIB ? 20000 : 200000);
    require_about_twice(&all);
    tarn_pool_destroy(all.pool);
}
END_TEST

START_TEST(a_drifting_mix_uses_the_memory_of_earlier_sizes)
{
    struct population all = {.pool = new_pool(nullptr)};
    for (size_t size = 16; size < 3000; size += size / 8)
        churn(&all, (struct mix){size, size, 500}, 2000);
    require_about_twice(&all);
    tarn_pool_destroy(all.pool);
}
END_TEST

START_TEST(a_few_objects_take_little)
{
    tarn_pool *const pool = new_pool(nullptr);
    const size_t empty_bytes = test_pool_stats(pool).held_bytes;
    for (int i = 0; i < 4; i++)
        ck_assert_ptr_nonnull(tarn_object_alloc(pool, 48));
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, empty_bytes + 1280);
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_large_object_goes_back_at_once)
{
    tarn_pool *const pool = new_pool(nullptr);
    const size_t empty_bytes = test_pool_stats(pool).held_bytes;
    for (size_t size = 8 * KIB + 1; size < 64 * MIB; size *= 3) {
        void *const object = tarn_object_alloc(pool, size);
        ck_assert_uint_ge(test_pool_stats(pool).held_bytes, empty_bytes + size);
        tarn_object_free(object);
        ck_assert_uint_eq(test_pool_stats(pool).held_bytes, empty_bytes);
    }
    tarn_pool_destroy(pool);
}
END_TEST

/* Allocates until that is refused, frees everything, and returns the bytes that were granted. */
static size_t fill_and_empty(tarn_pool *pool, size_t size)
{
    size_t granted_bytes = 0;
    void *newest = nullptr;
    for (void **object; (object = tarn_object_alloc(pool, size)); granted_bytes += size) {
        *object = newest;
        newest = object;
    }
    for (void **object; (object = newest); tarn_object_free(object))
        newest = *object;
    return granted_bytes;
}

START_TEST(a_limit_is_there_for_each_size_in_turn)
{
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_int_eq(tarn_pool_set_limit(pool, 256 * KIB), 0);
    const size_t sizes[] = {64, 900, 60000, 32, 3000, 200 * KIB, 200};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ck_assert_uint_ge(fill_and_empty(pool, sizes[i]), 150 * KIB);
        ck_assert_uint_le(test_pool_stats(pool).held_bytes, 256 * KIB);
    }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_pool_shrinks_after_a_burst)
{
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_int_eq(tarn_pool_set_limit(pool, 8 * MIB), 0);
    ck_assert_uint_ge(fill_and_empty(pool, 100), 5 * MIB); /* checked mode adds red zones */
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, 400 * KIB);
    tarn_pool_destroy(pool);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("holding");
    ADD_CASE(suite, "small", nullptr, a_few_objects_take_little, a_large_object_goes_back_at_once,
             a_limit_is_there_for_each_size_in_turn);
    TCase *const lasting =
        ADD_CASE(suite, "lasting", TAG_SLOW, a_drifting_mix_uses_the_memory_of_earlier_sizes,
                 a_pool_shrinks_after_a_burst);
    tcase_add_loop_test(lasting, a_steady_mix_holds_about_twice_its_peak, 0, COUNT_OF(mixes));
    return suite;
}
