/* Corners of the pool tier that ordinary use seldom meets, through the public interface. */
#include "pool/verify.h"
#include "tiers/fixture.h"

#include <unistd.h>

/* A release zeroes only whole pages of the kernel, and a node may share those at its two ends. */
START_TEST(calloc_zeroes_the_ends_that_a_node_shares_with_neighbours)
{
    begin_round(_i);
    tarn_heap_set_max_free(0);
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t size = 70 * KIB; size < 150 * KIB; size += 4 * KIB) {
        void *const dirty = filled(pool, size, 1);
        const void *const neighbour = filled(pool, size, 2);
        tarn_free(pool, dirty, size);
        const void *const zeroed = tarn_calloc(pool, 1, size);
        REQUIRE(zeroed && is_filled(zeroed, size, 0) && is_filled(neighbour, size, 2));
    }
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

/* A loop like this one gets the same block each time. */
START_TEST(a_pool_in_a_busy_loop_has_nothing_of_the_last)
{
    begin_round(0);
    tarn_pool *const parent = new_pool(nullptr);
    for (size_t turn = 0; turn < 5000; turn++) {
        const bool has_handler = random_below(2);
        tarn_pool_set_oom_handler(parent, has_handler ? record_oom : nullptr);
        tarn_pool *const pool = new_pool(parent);
        /* Not every turn, so that most are as tight as a program's loop. */
        if (turn % 8 == 0) {
            const tarn_pool_stats stats = test_pool_stats(pool);
            REQUIRE(stats.clears == 0 && stats.cleanups == 0 && stats.used_bytes == 0);
        }
        oom_record.calls = 0;
        REQUIRE(!tarn_alloc(pool, SIZE_MAX) && oom_record.calls == has_handler);
        if (random_below(2))
            tarn_pool_clear(pool);
        size_t calls = 0;
        defer(pool, count_call, &calls);
        tarn_pool_destroy(pool);
        REQUIRE(calls == 1);
    }
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

/* After packed bytes, such a size and its padding wrap around to a few bytes that would fit. */
START_TEST(an_aligned_size_that_wraps_is_refused_wherever_the_window_ends)
{
    tarn_pool *const pool = new_pool(nullptr);
    const volatile size_t size = SIZE_MAX;
    for (size_t packed_bytes = 0; packed_bytes < 16; packed_bytes++) {
        REQUIRE(tarn_alloc_aligned(pool, 1, 1) != nullptr);
        for (size_t alignment = 1; alignment <= 64; alignment *= 2)
            REQUIRE_FAILS(tarn_alloc_aligned(pool, size, alignment), nullptr, ENOMEM);
    }
}
END_TEST

/* Among so many random keys, some five pairs have the same 32-bit hash. */
START_TEST(keys_with_equal_hashes_are_kept_apart)
{
    tarn_pool *const pool = new_pool(nullptr);
    uint64_t state = 1;
    for (size_t i = 0; i < 200000; i++) {
        char key[32];
        snprintf(key, sizeof key, "%llx", (unsigned long long)test_random(&state));
        REQUIRE(!tarn_pool_data(pool, key) && tarn_pool_set_data(pool, key, pool) == 0);
    }
}
END_TEST

START_TEST(a_long_tag_that_is_no_utf8_is_cut_at_the_limit)
{
    char tag[100] = "";
    memset(tag, 0x80, sizeof tag - 1);
    tarn_pool *const pool = new_pool(nullptr);
    REQUIRE(tarn_pool_set_tag(pool, tag) == 0);
    ck_assert_uint_eq(strlen(tarn_pool_tag(pool)), 63);
}
END_TEST

/* An error path destroys its pool, and then reports errno. */
START_TEST(reaping_leaves_errno_alone)
{
    tarn_pool *const pool = new_pool(nullptr);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    REQUIRE(tarn_pool_adopt_process(pool, child, TARN_PROCESS_WAIT) == 0 && wait_for(child) == 0);
    errno = EDOM;
    tarn_pool_destroy(pool);
    REQUIRE(errno == EDOM);
}
END_TEST

START_TEST(the_oom_handler_is_told_the_size_that_was_asked_for)
{
    static const size_t sizes[] = {1001, 5 * KIB + 1, 100 * KIB + 1, MIB + 1};
    begin_round(0);
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, record_oom);
    refuse_after(TN_OS_MAP, 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        while (tarn_alloc(pool, sizes[i]))
            continue;
        ck_assert_uint_eq(oom_record.size, sizes[i]);
    }
}
END_TEST

/* The strings end at every distance from a page's edge. */
START_TEST(a_limit_cuts_the_unused_middle_out_of_a_first_block)
{
    begin_round(_i);
    for (size_t packed_bytes = 1; packed_bytes < 9 * KIB;
         packed_bytes += packed_bytes % KIB < 980 ? 97 : 5) {
        tarn_pool *pool = nullptr;
        for (size_t life = 0; life < 2; life++) {
            tarn_pool_destroy(pool);
            pool = new_pool(nullptr);
            use_memory(pool, life == 0 ? 30 * KIB : 100, 100);
        }
        void *const packed = memset(tarn_alloc_aligned(pool, packed_bytes, 1), 'p', packed_bytes);
        const tarn_pool_stats before = test_pool_stats(pool);
        REQUIRE(before.held_bytes >= 30 * KIB && tarn_pool_set_limit(pool, 64 * KIB) == 0);
        const tarn_pool_stats after = test_pool_stats(pool);
        REQUIRE(after.held_bytes <= packed_bytes + 9 * KIB &&
                after.used_bytes == before.used_bytes);
        use_memory(pool, 40 * KIB, 100);
        REQUIRE(is_filled(packed, packed_bytes, 'p'));
        REQUIRE_SOUND(tn_verify_all());
        tarn_pool_destroy(pool);
        require_nothing_held();
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("pools");
    ADD_ROUNDS(suite, "page sizes", nullptr, PAGE_SIZES,
               calloc_zeroes_the_ends_that_a_node_shares_with_neighbours);
    ADD_CASE(suite, "cases", nullptr, a_pool_in_a_busy_loop_has_nothing_of_the_last,
             an_aligned_size_that_wraps_is_refused_wherever_the_window_ends,
             keys_with_equal_hashes_are_kept_apart, a_long_tag_that_is_no_utf8_is_cut_at_the_limit,
             reaping_leaves_errno_alone, the_oom_handler_is_told_the_size_that_was_asked_for);
    ADD_ROUNDS(suite, "loans", TAG_NATIVE, PAGE_SIZES,
               a_limit_cuts_the_unused_middle_out_of_a_first_block);
    return suite;
}
