/* A server whose every request has one large buffer, of varying size, soon stops faulting. */
#include "stress/kernel.h"
#include "support/resident.h"
#include "tiers/runs.h"

enum habit { ALLOCATED, ON_AN_EXPLICIT_ALLOCATOR, GROWN, HABITS };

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
    char *buffer = NULL;
    for (size_t size = 0; size < bytes; size += step_bytes) {
        buffer = tarn_realloc(pool, buffer, size, size + step_bytes);
        REQUIRE(buffer != NULL);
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
    const size_t largest_bytes = largest_sizes[_i / HABITS];
    begin_round(_i * PAGE_SIZES);
    tarn_pool *const server = tarn_pool_create_with(
        NULL, habit == ON_AN_EXPLICIT_ALLOCATOR ? tarn_allocator_create() : NULL);
    serve_many(server, habit, largest_bytes, LEARNING_REQUESTS);
    const size_t start_bytes = faulted_bytes();
    const size_t served_bytes = serve_many(server, habit, largest_bytes, MEASURED_REQUESTS);
    ck_assert_uint_le(faulted_bytes() - start_bytes, served_bytes / 4);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"),
                      2 * (largest_bytes + TN_RESERVE_BYTES));
    test_verify();
}
END_TEST

START_TEST(a_buffer_that_grows_again_peaks_near_its_size)
{
    const size_t bytes = 128 * MIB;
    begin_round(0);
    for (size_t request = 0; request < 4; request++)
        serve(NULL, GROWN, bytes);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"), bytes + bytes / 4);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("large buffers");
    ADD_ROUNDS(suite, "varying", TAG_NATIVE, COUNT_OF(largest_sizes) * HABITS,
               their_memory_is_used_again_and_does_not_pile_up);
    ADD_CASE(suite, "repeated", TAG_NATIVE, a_buffer_that_grows_again_peaks_near_its_size);
    return suite;
}
