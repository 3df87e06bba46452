/* Plain, aligned, packed and zeroed allocation, realloc and free. */
#include "api/helpers.h"

/* One size from each way of getting memory, and both sides of the line for tarn_free. */
static const size_t sizes[] = {
    0, 1, 17, 200, 1000, 4 * KIB, 20 * KIB, 64 * KIB - 1, 64 * KIB, 300 * KIB, 3 * MIB,
};

static tarn_pool *pool;

static void make_pool(void)
{
    pool = new_pool(nullptr);
}

static void end_pool(void)
{
    tarn_pool_destroy(pool);
    require_nothing_held();
}

START_TEST(blocks_are_aligned_and_disjoint)
{
    enum { SIZES = 3000 };
    static void *blocks[SIZES];
    for (size_t size = 0; size < SIZES; size++) {
        blocks[size] = filled(pool, size, (int)size);
        REQUIRE(is_aligned(blocks[size], alignof(max_align_t)));
        REQUIRE(tarn_strdup(pool, "odd") != nullptr);
    }
    for (size_t size = 0; size < SIZES; size++)
        REQUIRE(is_filled(blocks[size], size, (int)size));
}
END_TEST

/* A header's room is easily forgotten where a size is just under a block's. */
START_TEST(sizes_around_each_power_of_two_fit)
{
    for (size_t power = 256; power <= MIB; power *= 2)
        for (size_t size = power - 160; size <= power + 16; size += 8) {
            tarn_pool *const child = new_pool(pool);
            const void *const first = filled(child, size, 'a');
            const void *const second = filled(child, size, 'b');
            REQUIRE(is_filled(first, size, 'a') && is_filled(second, size, 'b'));
            tarn_pool_destroy(child);
        }
}
END_TEST

START_TEST(size_zero_is_not_null)
{
    for (size_t i = 0; i < 1000; i++) {
        REQUIRE(is_aligned(tarn_alloc(pool, 0), alignof(max_align_t)));
        REQUIRE(tarn_calloc(pool, 0, SIZE_MAX) && tarn_calloc(pool, SIZE_MAX, 0));
        REQUIRE(is_aligned(tarn_alloc_aligned(pool, 0, 256), 256));
        REQUIRE(tarn_realloc(pool, nullptr, 0, 0) && tarn_memdup(pool, nullptr, 0));
        REQUIRE(tarn_realloc(pool, filled(pool, i, 1), i, 0));
    }
}
END_TEST

/* The inline path has a test of its own for sizes whose type is narrow. */
START_TEST(narrow_sizes_behave_as_wide_ones)
{
    static const volatile uint32_t narrow_sizes[] = {0, 1, 16, 17, UINT32_MAX - 15, UINT32_MAX};
    ck_assert_int_eq(tarn_pool_set_limit(pool, MIB), 0);
    for (size_t i = 0; i < 1000; i++) {
        const uint32_t size = narrow_sizes[i % COUNT_OF(narrow_sizes)];
        char *const memory = tarn_alloc(pool, size);
        const char *const next = tarn_alloc(pool, 1);
        REQUIRE(size > MIB ? !memory : memory && (next < memory || next >= memory + size + !size));
    }
}
END_TEST

START_TEST(every_alignment_is_honoured_at_every_size)
{
    for (size_t alignment = 1; alignment <= 4 * MIB; alignment *= 2) {
        void *blocks[COUNT_OF(sizes)];
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            blocks[i] = tarn_alloc_aligned(pool, sizes[i], alignment);
            REQUIRE(is_aligned(blocks[i], alignment));
            memset(blocks[i], (int)i, sizes[i]);
        }
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            REQUIRE(is_filled(blocks[i], sizes[i], (int)i));
            tarn_free(pool, blocks[i], sizes[i]);
        }
    }
}
END_TEST

START_TEST(alignment_one_packs_bytes)
{
    enum { PIECES = 10000, PIECE_BYTES = 3 };
    size_t adjacent = 0;
    uintptr_t previous = 0;
    for (size_t i = 0; i < PIECES; i++) {
        const uintptr_t piece = (uintptr_t)tarn_alloc_aligned(pool, PIECE_BYTES, 1);
        adjacent += piece - previous == PIECE_BYTES || previous - piece == PIECE_BYTES;
        previous = piece;
    }
    ck_assert_uint_gt(adjacent, PIECES * 99 / 100);
}
END_TEST

START_TEST(calloc_zeroes_memory_that_was_used_before)
{
    for (size_t life = 0; life < 4; life++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            void *const memory = tarn_calloc(pool, 2, sizes[i]);
            REQUIRE(is_aligned(memory, alignof(max_align_t)) && is_filled(memory, 2 * sizes[i], 0));
            memset(memory, 0xFF, 2 * sizes[i]);
            if (life == 0)
                tarn_free(pool, memory, 2 * sizes[i]);
        }
        tarn_pool_clear(pool);
        if (life == 2)
            tarn_heap_trim();
    }
}
END_TEST

START_TEST(memdup_copies_every_byte)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const void *const original = filled(pool, sizes[i], (int)i);
        const void *const copy = tarn_memdup(pool, original, sizes[i]);
        REQUIRE(is_aligned(copy, alignof(max_align_t)) && is_filled(copy, sizes[i], (int)i));
        REQUIRE(sizes[i] == 0 || copy != original);
    }
}
END_TEST

/* Where the block is, when it is resized. */
enum placement { NEWEST, BURIED, PACKED, OVERALIGNED, PLACEMENTS };

static void resize(enum placement placement, size_t old_size, size_t new_size)
{
    tarn_pool *const child = new_pool(pool);
    const void *const before = filled(child, 24, 'b');
    void *const old = placement < PACKED
                          ? tarn_alloc(child, old_size)
                          : tarn_alloc_aligned(child, old_size, placement == PACKED ? 1 : 8 * KIB);
    memset(old, 'o', old_size);
    const size_t cover_size = placement == BURIED ? old_size : 0;
    const void *const cover = placement == BURIED ? filled(child, cover_size, 'c') : nullptr;

    void *const resized = tarn_realloc(child, old, old_size, new_size);
    REQUIRE(resized == old || is_aligned(resized, alignof(max_align_t)));
    REQUIRE(is_filled(resized, old_size < new_size ? old_size : new_size, 'o'));
    memset(resized, 'n', new_size);
    const void *const after = filled(child, 100, 'a');
    REQUIRE(is_filled(resized, new_size, 'n'));
    tarn_free(child, resized, new_size);
    filled(child, new_size, 'z');
    REQUIRE(is_filled(before, 24, 'b') && is_filled(cover, cover_size, 'c'));
    REQUIRE(is_filled(after, 100, 'a'));
    tarn_pool_destroy(child);
}

START_TEST(realloc_keeps_contents_and_neighbours)
{
    for (size_t from = 0; from < COUNT_OF(sizes); from++)
        for (size_t to = 0; to < COUNT_OF(sizes); to++)
            resize((enum placement)_i, sizes[from], sizes[to]);
}
END_TEST

START_TEST(realloc_of_null_allocates)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *const memory = tarn_realloc(pool, nullptr, 0, sizes[i]);
        REQUIRE(is_aligned(memory, alignof(max_align_t)));
        memset(memory, 1, sizes[i]);
    }
}
END_TEST

START_TEST(free_ignores_null)
{
    const void *const memory = filled(pool, 32, 'x');
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        tarn_free(pool, nullptr, sizes[i]);
    filled(pool, 32, 'y');
    ck_assert(is_filled(memory, 32, 'x'));
}
END_TEST

/* Even a pool that has grown large must keep such a block apart. */
START_TEST(a_large_block_goes_back_at_once)
{
    for (size_t size = 64 * KIB; size <= 4 * MIB; size *= 2) {
        void *const blocks[] = {
            tarn_alloc(pool, size),
            tarn_calloc(pool, 1, size),
            tarn_alloc_aligned(pool, size, 1),
            tarn_alloc_aligned(pool, size, 64 * KIB),
            tarn_realloc(pool, tarn_alloc(pool, 100), 100, size),
            tarn_realloc(pool, tarn_alloc(pool, 2 * size), 2 * size, size),
        };
        use_memory(pool, 2 * MIB, KIB);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            const size_t held_bytes = test_pool_stats(pool).held_bytes;
            tarn_free(pool, blocks[i], size);
            ck_assert_uint_le(test_pool_stats(pool).held_bytes, held_bytes - size);
        }
    }
}
END_TEST

/* A search for each block would take some 10^9 steps, each to another page. */
START_TEST(freeing_takes_constant_time)
{
    enum { BLOCKS = sizeof(void *) > 4 ? 100000 : 10000 };
    static void *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++)
        REQUIRE((blocks[i] = tarn_alloc(pool, 64 * KIB)) != nullptr);
    for (size_t i = 0; i < BLOCKS / 2; i++) {
        tarn_free(pool, blocks[BLOCKS / 2 + i], 64 * KIB);
        tarn_free(pool, blocks[i], 64 * KIB);
    }
    ck_assert_uint_lt(test_pool_stats(pool).held_bytes, 64 * KIB);
}
END_TEST

START_TEST(a_large_block_leaves_the_current_one_in_use)
{
    const char *const first = tarn_alloc(pool, 16);
    filled(pool, MIB, 1);
    ck_assert_ptr_eq(tarn_alloc(pool, 16), first + 16);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("memory");
    TCase *const contents = ADD_CASE(
        suite, "contents", nullptr, blocks_are_aligned_and_disjoint,
        sizes_around_each_power_of_two_fit, size_zero_is_not_null, narrow_sizes_behave_as_wide_ones,
        every_alignment_is_honoured_at_every_size, calloc_zeroes_memory_that_was_used_before,
        memdup_copies_every_byte, realloc_of_null_allocates, free_ignores_null);
    tcase_add_loop_test(contents, realloc_keeps_contents_and_neighbours, 0, PLACEMENTS);
    TCase *const layout = ADD_CASE(suite, "layout", TAG_NATIVE, alignment_one_packs_bytes,
                                   a_large_block_goes_back_at_once, freeing_takes_constant_time,
                                   a_large_block_leaves_the_current_one_in_use);
    tcase_add_checked_fixture(contents, make_pool, end_pool);
    tcase_add_checked_fixture(layout, make_pool, end_pool);
    return suite;
}
