/* Memory above 4 KiB that tarn_free was given is used again by its pool. */
#include "api/helpers.h"

enum { IN_FLIGHT = 12 };

struct piece {
    void *memory;
    size_t size;
    int byte;
};

static void put(tarn_pool *pool, struct piece *piece, size_t size, uint64_t random)
{
    REQUIRE(is_filled(piece->memory, piece->size, piece->byte));
    const uint64_t manner = random % 5;
    if (manner != 0)
        tarn_free(pool, piece->memory, piece->size);
    void *const memory = manner == 0   ? tarn_realloc(pool, piece->memory, piece->size, size)
                         : manner == 1 ? tarn_calloc(pool, 1, size)
                         : manner == 2 ? tarn_alloc_aligned(pool, size, (size_t)1 << random % 9)
                                       : tarn_alloc(pool, size);
    REQUIRE(memory && (manner != 1 || is_filled(memory, size, 0)));
    *piece = (struct piece){memory, size, (int)(random >> 8 & 0xFF)};
    memset(memory, piece->byte, size);
}

static const struct {
    size_t least_bytes;
    size_t spread_bytes;
} streams[] = {{4 * KIB + 1, 1},
               {4 * KIB + 1, 2 * KIB},
               {8 * KIB, 1},
               {5 * KIB, 11 * KIB},
               {5 * KIB, 70 * KIB}};

enum setting { ALONE, IN_A_LARGE_POOL, BESIDE_SMALL_ALLOCATIONS, UNDER_A_LIMIT, SETTINGS };

/* Buffers are replaced in random order, by every kind of allocation. */
START_TEST(a_stream_holds_little_more_than_is_in_flight)
{
    enum { MESSAGES = 10000, SMALL_BYTES = 48 };
    const enum setting setting = (enum setting)(_i % SETTINGS);
    const size_t least_bytes = streams[_i / SETTINGS].least_bytes;
    const size_t spread_bytes = streams[_i / SETTINGS].spread_bytes;
    const size_t allowed_bytes = 3 * IN_FLIGHT * (least_bytes + spread_bytes) + 128 * KIB;
    tarn_pool *const pool = new_pool(nullptr);
    if (setting == UNDER_A_LIMIT)
        REQUIRE(tarn_pool_set_limit(pool, allowed_bytes) == 0);
    size_t lasting_bytes = setting == IN_A_LARGE_POOL ? MIB : 0;
    use_memory(pool, lasting_bytes, 64);

    struct piece pieces[IN_FLIGHT] = {{}};
    static const void *small[MESSAGES];
    uint64_t seed = (uint64_t)_i;
    for (size_t i = 0; i < MESSAGES; i++) {
        struct piece *const piece = &pieces[test_random(&seed) % IN_FLIGHT];
        const size_t size = least_bytes + (size_t)(test_random(&seed) % spread_bytes);
        put(pool, piece, size, test_random(&seed));
        if (setting == BESIDE_SMALL_ALLOCATIONS) {
            small[i] = filled(pool, SMALL_BYTES, 's');
            lasting_bytes += SMALL_BYTES;
        }
    }
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, lasting_bytes * 5 / 4 + allowed_bytes);
    for (size_t i = 0; setting == BESIDE_SMALL_ALLOCATIONS && i < MESSAGES; i++)
        REQUIRE(is_filled(small[i], SMALL_BYTES, 's'));
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

/* Before its first free, a pool packs such buffers into shared nodes. They are then taken again at
 * the same size, or in small pieces. */
START_TEST(buffers_that_shared_a_node_are_used_again)
{
    enum { BUFFERS = 500, BUFFER_BYTES = 6000 };
    static void *buffers[BUFFERS];
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = filled(pool, BUFFER_BYTES, 'b');
    const tarn_pool_stats full = test_pool_stats(pool);
    for (size_t i = 0; i < BUFFERS; i += 2)
        tarn_free(pool, buffers[i], BUFFER_BYTES);
    ck_assert_uint_eq(test_pool_stats(pool).used_bytes, full.used_bytes / 2);

    use_memory(pool, full.used_bytes / 2, _i ? 48 : BUFFER_BYTES);
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, full.held_bytes + 128 * KIB);
    for (size_t i = 1; i < BUFFERS; i += 2)
        REQUIRE(is_filled(buffers[i], BUFFER_BYTES, 'b'));
}
END_TEST

START_TEST(freeing_packed_bytes_takes_no_others_from_the_count)
{
    enum { PACKED_BYTES = 4 * KIB + 1, ROUNDS = 1000 };
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, MIB, 64);
    for (size_t i = 0; i < ROUNDS; i++) {
        const size_t before = test_pool_stats(pool).used_bytes;
        tarn_free(pool, tarn_alloc_aligned(pool, PACKED_BYTES, 1), PACKED_BYTES);
        const tarn_pool_stats after = test_pool_stats(pool);
        ck_assert_uint_ge(after.used_bytes, before);
        ck_assert_uint_le(after.used_bytes, after.held_bytes);
    }
}
END_TEST

START_TEST(a_clear_forgets_the_holes)
{
    tarn_pool *const pool = new_pool(nullptr);
    REQUIRE(tarn_pool_uuid(pool) != nullptr); /* so that the extra outlives the clear */
    for (int life = 0; life < 4; life++) {
        void *buffers[40];
        for (size_t i = 0; i < COUNT_OF(buffers); i++)
            buffers[i] = filled(pool, 5000, (int)i);
        tarn_pool *const other = new_pool(nullptr);
        const void *const witness = filled(other, 60 * KIB, 'w');
        for (size_t i = 0; i < COUNT_OF(buffers); i++) {
            REQUIRE(is_filled(buffers[i], 5000, (int)i));
            tarn_free(pool, buffers[i], 5000);
            if (i == 0)
                use_memory(pool, 100 * KIB, 5000);
        }
        REQUIRE(is_filled(witness, 60 * KIB, 'w'));
        tarn_pool_destroy(other);
        tarn_pool_clear(pool);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("holes");
    /* A checked pool keeps what was freed out of use. */
    TCase *const reuse = ADD_CASE(suite, "reuse", TAG_NATIVE, nullptr);
    tcase_add_loop_test(reuse, a_stream_holds_little_more_than_is_in_flight, 0,
                        SETTINGS * COUNT_OF(streams));
    tcase_add_loop_test(reuse, buffers_that_shared_a_node_are_used_again, 0, 2);
    ADD_CASE(suite, "clears", nullptr, freeing_packed_bytes_takes_no_others_from_the_count,
             a_clear_forgets_the_holes);
    return suite;
}
