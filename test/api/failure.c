/* Bad input and OOM handlers. */
#include "api/helpers.h"

#include <setjmp.h>
#include <unistd.h>

enum { WITNESS_BYTES = 40 };

static tarn_pool *pool;
static void *witness;
static tarn_pool_stats stats_before;

static void make_pool(void)
{
    pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, record_oom);
    defer_note(pool, "once");
    witness = filled(pool, WITNESS_BYTES, 'w');
    stats_before = test_pool_stats(pool);
}

static void require_pool_unchanged_and_usable(void)
{
    const tarn_pool_stats stats = test_pool_stats(pool);
    ck_assert_mem_eq(&stats, &stats_before, sizeof stats);
    use_memory(pool, MIB, 100);
    ck_assert(is_filled(witness, WITNESS_BYTES, 'w'));
    tarn_pool_destroy(pool);
    ck_assert_str_eq(journal(), "once");
    require_nothing_held();
}

/* Requires one call of the handler, and ENOMEM after it. */
#define REQUIRE_REFUSED(call)                                                                      \
    (oom_record.calls = 0, REQUIRE_FAILS(call, nullptr, ENOMEM),                                   \
     REQUIRE(oom_record.calls == 1 && oom_record.pool == pool))

/* Volatile, since a compiler that sees the size warns of it. */
static void require_size_refused(volatile size_t size)
{
    REQUIRE_REFUSED(tarn_alloc(pool, size));
    REQUIRE(oom_record.size == size);
    REQUIRE_REFUSED(tarn_calloc(pool, 1, size));
    REQUIRE_REFUSED(tarn_calloc(pool, size, 1));
    REQUIRE_REFUSED(tarn_alloc_aligned(pool, size, 1));
    REQUIRE_REFUSED(tarn_alloc_aligned(pool, size, 64));
    REQUIRE_REFUSED(tarn_alloc_aligned(pool, size, MIB));
    REQUIRE_REFUSED(tarn_realloc(pool, nullptr, 0, size));
    REQUIRE_REFUSED(tarn_realloc(pool, witness, WITNESS_BYTES, size));
    REQUIRE_REFUSED(tarn_memdup(pool, witness, size));
    REQUIRE_FAILS(tarn_allocator_alloc(tarn_allocator_default(), size), nullptr, ENOMEM);
}

/* Adding a header or rounding up makes each of these wrap around. */
START_TEST(sizes_that_overflow_are_refused)
{
    for (size_t gap = 0; gap < 300; gap++)
        require_size_refused(SIZE_MAX - gap);
    for (size_t gap = 256; gap <= 16 * MIB; gap *= 2)
        for (size_t nudge = 0; nudge <= 128; nudge += 16)
            require_size_refused(SIZE_MAX - gap - nudge);
}
END_TEST

START_TEST(sizes_that_cannot_be_mapped_are_refused)
{
    require_size_refused(IMPOSSIBLE_BYTES);
    if (sizeof(size_t) == sizeof(uint32_t))
        return;
    /* These become small if a count of pages is cut to 32 bits. */
    for (size_t size = SIZE_MAX / 2 + 1; size > SIZE_MAX >> 15; size /= 2) {
        require_size_refused(size - 1);
        require_size_refused(size + KIB);
    }
}
END_TEST

START_TEST(products_that_overflow_are_refused)
{
    const size_t root_of_range = (size_t)1 << (4 * sizeof(size_t));
    REQUIRE_REFUSED(tarn_calloc(pool, root_of_range, root_of_range));
    REQUIRE_REFUSED(tarn_calloc(pool, SIZE_MAX / 2 + 2, 2));
    REQUIRE_REFUSED(tarn_calloc(pool, 16, SIZE_MAX / 16 + 2));
    REQUIRE_REFUSED(tarn_calloc(pool, SIZE_MAX, SIZE_MAX));
    REQUIRE_REFUSED(tarn_alloc_aligned(pool, SIZE_MAX / 2 + 1, SIZE_MAX / 2 + 1));
}
END_TEST

START_TEST(an_alignment_must_be_a_power_of_two)
{
    static const size_t alignments[] = {0, 3, 6, 24, 4095, 4097, SIZE_MAX / 2, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        REQUIRE_FAILS(tarn_alloc_aligned(pool, 0, alignments[i]), nullptr, EINVAL);
        REQUIRE_FAILS(tarn_alloc_aligned(pool, 8, alignments[i]), nullptr, EINVAL);
        REQUIRE_FAILS(tarn_alloc_aligned(pool, MIB, alignments[i]), nullptr, EINVAL);
    }
    ck_assert_uint_eq(oom_record.calls, 0);
}
END_TEST

START_TEST(missing_arguments_are_invalid)
{
    REQUIRE_FAILS(tarn_memdup(pool, nullptr, 1), nullptr, EINVAL);
    REQUIRE_FAILS(tarn_cleanup_register(pool, nullptr, pool), nullptr, EINVAL);
    REQUIRE_FAILS(tarn_cleanup_register_pre(pool, nullptr, pool), nullptr, EINVAL);
    REQUIRE_FAILS(tarn_pool_set_data(pool, nullptr, pool), -1, EINVAL);
    ck_assert_ptr_null(tarn_pool_data(pool, nullptr));
    ck_assert_uint_eq(oom_record.calls, 0);
}
END_TEST

START_TEST(a_failed_realloc_keeps_a_large_block)
{
    void *const block = filled(pool, MIB, 'b');
    stats_before = test_pool_stats(pool);
    REQUIRE_REFUSED(tarn_realloc(pool, block, MIB, SIZE_MAX));
    REQUIRE_REFUSED(tarn_realloc(pool, block, MIB, IMPOSSIBLE_BYTES));
    ck_assert(is_filled(block, MIB, 'b'));
}
END_TEST

static jmp_buf recovery;

static void jump_out(tarn_pool *failed, size_t size)
{
    record_oom(failed, size);
    longjmp(recovery, 1);
}

static void *trim(void *unused)
{
    tarn_heap_trim();
    return unused;
}

START_TEST(a_handler_may_longjmp)
{
    tarn_pool_set_oom_handler(pool, jump_out);
    setjmp(recovery);
    if (oom_record.calls < 3) {
        tarn_alloc(pool, IMPOSSIBLE_BYTES);
        ck_abort_msg("the handler did not jump");
    }
    run_in_thread(trim, nullptr);
}
END_TEST

static void use_tarn(tarn_pool *failed, size_t size)
{
    tarn_pool *const child = new_pool(failed);
    use_memory(child, MIB, KIB);
    tarn_pool_destroy(child);
    run_in_thread(trim, nullptr);
    note(tarn_strdup(failed, "handled"));
    record_oom(failed, size);
}

START_TEST(a_handler_may_use_tarn)
{
    pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, use_tarn);
    REQUIRE_REFUSED(tarn_alloc(pool, IMPOSSIBLE_BYTES));
    ck_assert_str_eq(journal(), "handled");
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(only_later_children_inherit_a_handler)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const earlier = new_pool(root);
    ck_assert_int_eq(tarn_pool_set_oom_handler(root, record_oom), 0);
    pool = new_pool(new_pool_with(root, tarn_allocator_default()));
    ck_assert_int_eq(tarn_pool_set_oom_handler(root, nullptr), 0);

    REQUIRE_FAILS(tarn_alloc(earlier, SIZE_MAX), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_alloc(root, SIZE_MAX), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_alloc(new_pool(root), SIZE_MAX), nullptr, ENOMEM);
    ck_assert_uint_eq(oom_record.calls, 0);
    REQUIRE_REFUSED(tarn_alloc(pool, SIZE_MAX));
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(failure_prints_nothing)
{
    FILE *const output = tmpfile();
    ck_assert_ptr_nonnull(output);
    ck_assert_int_ge(dup2(fileno(output), STDOUT_FILENO), 0);
    ck_assert_int_ge(dup2(fileno(output), STDERR_FILENO), 0);
    require_size_refused(SIZE_MAX);
    require_size_refused(IMPOSSIBLE_BYTES);
    REQUIRE_FAILS(tarn_alloc_aligned(pool, 1, 3), nullptr, EINVAL);
    REQUIRE_FAILS(tarn_pool_reparent(pool, pool), -1, EINVAL);
    fflush(nullptr);
    ck_assert_int_eq(lseek(fileno(output), 0, SEEK_END), 0);
    fclose(output);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("failure");
    TCase *const input = ADD_CASE(
        suite, "input", nullptr, sizes_that_overflow_are_refused,
        sizes_that_cannot_be_mapped_are_refused, products_that_overflow_are_refused,
        an_alignment_must_be_a_power_of_two, missing_arguments_are_invalid,
        a_failed_realloc_keeps_a_large_block, a_handler_may_longjmp, failure_prints_nothing);
    tcase_add_checked_fixture(input, make_pool, require_pool_unchanged_and_usable);
    ADD_CASE(suite, "handlers", nullptr, a_handler_may_use_tarn,
             only_later_children_inherit_a_handler);
    return suite;
}
