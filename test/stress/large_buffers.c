/* A server whose every request has one large buffer, of varying size, soon stops faulting. */
#include "heap/zeroing.h"
#include "stress/kernel.h"
#include "support/resident.h"
#include "tiers/runs.h"

enum habit { ALLOCATED, ON_AN_EXPLICIT_ALLOCATOR, GROWN, ZEROED_FIRST, HABITS };

/* Each buffer has from a quarter of this to all of it. */
static const size_t largest_sizes[] = {4 * MIB, 14 * MIB, 48 * MIB};

#define GROWTH_STEP_BYTES (64 * KIB)

static void write_pages(char *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += TN_PAGE_BYTES)
        start[offset] = 1;
}

static void serve(tarn_pool *server, enum habit habit, size_t bytes)
{
    tarn_pool *const pool = new_pool(server);
    const size_t step_bytes = habit == GROWN ? GROWTH_STEP_BYTES : bytes;
    char *buffer = nullptr;
    for (size_t size = 0; size < bytes; size += step_bytes) {
        buffer = habit == ZEROED_FIRST ? tarn_calloc(pool, 1, bytes)
                                       : tarn_realloc(pool, buffer, size, size + step_bytes);
        REQUIRE(buffer != nullptr && (habit != ZEROED_FIRST || is_filled(buffer, bytes, 0)));
        write_pages(buffer + size, step_bytes);
    }
    for (size_t offset = 0; offset < bytes; offset += step_bytes)
        REQUIRE(buffer[offset] == 1);
    tarn_pool_destroy(pool);
}

/* Returns the bytes of their buffers. */
static size_t serve_many(tarn_pool *server, enum habit habit, size_t largest_bytes, size_t requests)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < requests; i++) {
        const size_t bytes = largest_bytes - random_below(largest_bytes / 4 * 3);
        serve(server, habit, bytes);
        total_bytes += bytes;
    }
    return total_bytes;
}

START_TEST(their_memory_is_used_again_and_does_not_pile_up)
{
    enum { LEARNING_REQUESTS = 30, MEASURED_REQUESTS = 50 };
    const enum habit habit = (enum habit)(_i % HABITS);
    const size_t largest_bytes = tn_min(largest_sizes[_i / HABITS],
                                        habit == ZEROED_FIRST ? TN_MAX_REWRITTEN_BYTES : SIZE_MAX);
    begin_round(_i * PAGE_SIZES);
    tarn_pool *const server = tarn_pool_create_with(
        nullptr, habit == ON_AN_EXPLICIT_ALLOCATOR ? tarn_allocator_create() : nullptr);
    serve_many(server, habit, largest_bytes, LEARNING_REQUESTS);
    const size_t start_bytes = faulted_bytes();
    const size_t served_bytes = serve_many(server, habit, largest_bytes, MEASURED_REQUESTS);
    ck_assert_uint_le(faulted_bytes() - start_bytes, served_bytes / 4);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"),
                      2 * (largest_bytes + TN_RESERVE_BYTES));
    test_verify();
}
END_TEST

/* Small allocations that last cut free memory into pieces, which must not come to fill the extra.
 */
START_TEST(overlapping_requests_still_find_their_memory_in_the_long_run)
{
    enum { OPEN_REQUESTS = 8, STEPS = 4000, MEASURED_STEPS = 1000, STEPS_PER_SURVIVOR = 7 };
    const size_t largest_bytes = (_i ? 8 : 4) * MIB;
    begin_round(_i * PAGE_SIZES);
    tarn_pool *const server = new_pool(nullptr);
    tarn_pool *requests[OPEN_REQUESTS] = {};
    size_t start_bytes = 0;
    size_t served_bytes = 0;
    for (size_t steps_left = STEPS; steps_left > 0; steps_left--) {
        if (steps_left == MEASURED_STEPS) {
            start_bytes = faulted_bytes();
            served_bytes = 0;
        }
        if (steps_left % STEPS_PER_SURVIVOR == 0)
            REQUIRE(tarn_alloc(server, TN_PAGE_BYTES + 1) != nullptr);
        tarn_pool **const request = &requests[random_below(OPEN_REQUESTS)];
        if (*request) {
            tarn_pool_destroy(*request);
            *request = nullptr;
            continue;
        }
        const size_t bytes = largest_bytes - random_below(largest_bytes / 4 * 3);
        *request = new_pool(server);
        char *const buffer = tarn_alloc(*request, bytes);
        REQUIRE(buffer != nullptr);
        write_pages(buffer, bytes);
        served_bytes += bytes;
    }
    ck_assert_uint_le(faulted_bytes() - start_bytes, served_bytes / 5);
}
END_TEST

START_TEST(a_buffer_that_grows_again_peaks_near_its_size)
{
    const size_t bytes = 128 * MIB;
    begin_round(0);
    for (size_t request = 0; request < 4; request++)
        serve(nullptr, GROWN, bytes);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"), bytes + bytes / 4);
}
END_TEST

/* The search for written pages must neither miss a lone byte nor pass either end. */
START_TEST(a_zeroed_buffer_shows_nothing_of_the_last_one)
{
    enum { REQUESTS = 40 };
    begin_round(_i);
    for (size_t request = 0; request < REQUESTS; request++) {
        tarn_pool *const pool = new_pool(nullptr);
        const size_t bytes = MIB - random_below(MIB / 2 + TN_PAGE_BYTES);
        char *const buffer =
            request % 2 ? tarn_calloc(pool, 1, bytes) : tarn_object_calloc(pool, 1, bytes);
        REQUIRE(buffer != nullptr && is_filled(buffer, bytes, 0));
        const size_t widest_gap = TN_PAGE_BYTES << random_below(6);
        for (size_t at = random_below(widest_gap); at < bytes; at += random_below(widest_gap))
            buffer[at] = 1;
        buffer[bytes - 1] = 1;
        test_verify();
        tarn_pool_destroy(pool);
    }
}
END_TEST

START_TEST(a_sparse_table_soon_sheds_the_pages_of_a_full_one)
{
    const size_t bytes = (_i ? 24 : 6) * MIB;
    begin_round(0);
    for (size_t request = 0; request < 4; request++)
        serve(nullptr, ZEROED_FIRST, bytes);
    for (size_t request = 0; request < 4; request++) {
        tarn_pool *const pool = new_pool(nullptr);
        char *const table = tarn_calloc(pool, 1, bytes);
        REQUIRE(table != nullptr && table[bytes / 2]++ == 0);
        if (request > 1)
            ck_assert_uint_le(
                resident_bytes_in((void *)tn_round_up((uintptr_t)table, MIB), bytes - MIB), MIB);
        tarn_pool_destroy(pool);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("large buffers");
    ADD_ROUNDS(suite, "varying", TAG_NATIVE, COUNT_OF(largest_sizes) * HABITS,
               their_memory_is_used_again_and_does_not_pile_up);
    ADD_ROUNDS(suite, "overlapping", TAG_NATIVE, 2,
               overlapping_requests_still_find_their_memory_in_the_long_run);
    ADD_CASE(suite, "repeated", TAG_NATIVE, a_buffer_that_grows_again_peaks_near_its_size);
    ADD_ROUNDS(suite, "zeroes", nullptr, 2 * PAGE_SIZES,
               a_zeroed_buffer_shows_nothing_of_the_last_one);
    ADD_ROUNDS(suite, "sparse", TAG_NATIVE, 2, a_sparse_table_soon_sheds_the_pages_of_a_full_one);
    return suite;
}
