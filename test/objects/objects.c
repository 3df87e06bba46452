/* The contract of <tarn/object.h>. */
#include "api/helpers.h"

static const size_t sizes[] = {0, 1, 8, 9, 24, 100, 1000, 1001, 5000, 8192, 8193, 70000, 3 * MIB};

static void *new_object(tarn_pool *pool, size_t size, int byte)
{
    void *const object = tarn_object_alloc(pool, size);
    REQUIRE(object && is_aligned(object, alignof(max_align_t)));
    REQUIRE(tarn_object_size(object) >= size);
    return memset(object, byte, tarn_object_size(object));
}

START_TEST(objects_are_apart_and_die_with_their_pool)
{
    tarn_pool *const pool = new_pool(nullptr);
    for (int life = 0; life < 3; life++) {
        void *objects[COUNT_OF(sizes)];
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            objects[i] = new_object(pool, sizes[i], (int)i);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            REQUIRE(is_filled(objects[i], tarn_object_size(objects[i]), (int)i));
        for (int i = 0; i < 100; i++)
            tarn_object_free(new_object(pool, 40, 1));
        tarn_pool_clear(pool);
        ck_assert_uint_le(test_pool_stats(pool).held_bytes, 64 * KIB);
    }
    tarn_object_free(nullptr);
    ck_assert_uint_eq(tarn_object_size(nullptr), 0);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

START_TEST(calloc_zeroes_memory_that_is_used_again)
{
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t i = 0; i < 5 * COUNT_OF(sizes); i++) {
        const size_t size = sizes[i % COUNT_OF(sizes)];
        tarn_object_free(new_object(pool, size, 0xFF));
        void *const object = tarn_object_calloc(pool, 1, size);
        REQUIRE(object && is_filled(object, size, 0));
        tarn_object_free(object);
    }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_failure_is_reported_once_and_keeps_the_object)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, record_oom);
    oom_record.calls = 0;
    REQUIRE_FAILS(tarn_object_calloc(pool, SIZE_MAX / 2, 3), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_object_alloc(pool, SIZE_MAX), nullptr, ENOMEM);
    ck_assert_uint_eq(oom_record.calls, 2);
    ck_assert_int_eq(tarn_pool_set_limit(pool, 4 * MIB), 0);
    const size_t refused[] = {5 * MIB, IMPOSSIBLE_BYTES, SIZE_MAX - 15, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *const object = new_object(pool, sizes[i], 7);
        for (size_t k = 0; k < COUNT_OF(refused); k++) {
            oom_record.calls = 0;
            REQUIRE_FAILS(tarn_object_realloc(pool, object, refused[k]), nullptr, ENOMEM);
            REQUIRE(oom_record.calls == 1 && oom_record.size == refused[k]);
            REQUIRE(is_filled(object, sizes[i], 7));
        }
        tarn_object_free(object);
    }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(shrinking_succeeds_in_a_full_pool)
{
    tarn_pool *const pool = new_pool(nullptr);
    void *objects[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        objects[i] = new_object(pool, sizes[i], 3);
    ck_assert_int_eq(tarn_pool_set_limit(pool, 1), 0);
    while (tarn_object_alloc(pool, 1)) {
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *const shrunk = tarn_object_realloc(pool, objects[i], sizes[i] / 5);
        REQUIRE(shrunk && is_filled(shrunk, sizes[i] / 5, 3));
        objects[i] = shrunk;
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        tarn_object_free(objects[i]);
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, 64 * KIB);
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(growing_in_small_steps_copies_linearly)
{
    tarn_pool *const pool = new_pool(nullptr);
    char *object = nullptr;
    size_t copied_bytes = 0;
    for (size_t size = 100; size <= 4 * MIB; size += 100) {
        const uintptr_t before = (uintptr_t)object;
        REQUIRE(object = tarn_object_realloc(pool, object, size));
        memset(object + size - 100, 5, 100);
        copied_bytes += (uintptr_t)object == before ? 0 : size;
    }
    ck_assert(is_filled(object, 4 * MIB - 100, 5));
    ck_assert_uint_le(copied_bytes, 20 * MIB);
    ck_assert_uint_le(test_pool_stats(pool).held_bytes, 7 * MIB);
    tarn_pool_destroy(pool);
}
END_TEST

struct farewell {
    tarn_pool *pool;
    void *object;
};

static void replace_object(void *data)
{
    const struct farewell *const farewell = data;
    REQUIRE(is_filled(farewell->object, 50, 9));
    tarn_object_free(farewell->object);
    new_object(farewell->pool, 20000, 1);
    note("ran");
}

START_TEST(a_cleanup_may_use_objects)
{
    struct farewell farewell = {.pool = new_pool(nullptr)};
    defer(farewell.pool, replace_object, &farewell);
    farewell.object = new_object(farewell.pool, 50, 9);
    tarn_pool_destroy(farewell.pool);
    ck_assert_ptr_nonnull(strstr(journal(), "ran"));
    require_nothing_held();
}
END_TEST

struct slot {
    void *object;
    size_t size;
    int byte;
};

static void change_at_random(tarn_pool *pool, struct slot *slot, uint64_t *state)
{
    const size_t size = test_random(state) % ((size_t)2 << test_random(state) % 17);
    REQUIRE(is_filled(slot->object, slot->size, slot->byte));
    if (test_random(state) % 2) {
        tarn_object_free(slot->object);
        *slot = (struct slot){};
        if (test_random(state) % 4 == 0)
            return;
    }
    void *const object = tarn_object_realloc(pool, slot->object, size);
    if (!object)
        return;
    REQUIRE(is_filled(object, size < slot->size ? size : slot->size, slot->byte));
    REQUIRE(tarn_object_size(object) >= size);
    *slot = (struct slot){object, tarn_object_size(object), (int)(test_random(state) % 128)};
    memset(object, slot->byte, slot->size);
}

/* Plainly, wiped, under a limit that often refuses, and sampled. */
START_TEST(random_calls_keep_contents_and_figures)
{
    struct slot slots[300] = {};
    uint64_t state = (uint64_t)_i;
    tarn_pool *const pool = new_pool(nullptr);
    REQUIRE(_i != 1 || tarn_pool_set_wipe(pool) == 0);
    REQUIRE(_i != 2 || tarn_pool_set_limit(pool, 300 * KIB) == 0);
    REQUIRE(_i != 3 || tarn_profile_start(16 * KIB) == 0);
    for (int step = 0; step < 8000; step++)
        change_at_random(pool, &slots[test_random(&state) % COUNT_OF(slots)], &state);
    tarn_profile_stop();
    size_t live_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        live_bytes += slots[i].size;
    ck_assert_uint_ge(test_pool_stats(pool).used_bytes, live_bytes);
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        tarn_object_free(slots[i].object);
    ck_assert_uint_le(test_pool_stats(pool).used_bytes, KIB);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("objects");
    TCase *const contract =
        ADD_CASE(suite, "contract", nullptr, objects_are_apart_and_die_with_their_pool,
                 calloc_zeroes_memory_that_is_used_again,
                 a_failure_is_reported_once_and_keeps_the_object, shrinking_succeeds_in_a_full_pool,
                 growing_in_small_steps_copies_linearly, a_cleanup_may_use_objects);
    tcase_add_loop_test(contract, random_calls_keep_contents_and_figures, 0, 4);
    return suite;
}
