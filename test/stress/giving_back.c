/* Free memory goes back under default settings, by the kernel's figures. */
#include "stress/kernel.h"
#include "support/resident.h"
#include "tiers/runs.h"

#define BURST_BYTES (128 * MIB)

/* The reserve, the program itself and the heap's records. */
#define IDLE_BYTES (TN_RESERVE_BYTES + 8 * MIB)

static void use_once(size_t total_bytes, size_t piece_bytes)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, total_bytes, piece_bytes);
    tarn_pool_destroy(pool);
}

static const size_t pieces[] = {128, 10 * KIB, 3 * MIB, BURST_BYTES};

static void burst_thrice(size_t piece_bytes)
{
    simulate_kernel(REAL_KERNEL);
    for (size_t cycle = 0; cycle < 3; cycle++)
        use_once(BURST_BYTES, piece_bytes);
    ck_assert_uint_ge(resident_bytes(), BURST_BYTES / 2);
}

START_TEST(a_silent_process_keeps_only_the_reserve_dirty)
{
    burst_thrice(pieces[_i]);
    ck_assert_uint_le(proc_bytes("/proc/self/smaps_rollup", "Private_Dirty:"), IDLE_BYTES);
}
END_TEST

START_TEST(memory_and_address_space_follow_a_trickle_of_requests)
{
    enum { REQUEST_MS = 200, WAIT_MS = 4 * TN_EPOCH_MS };
    const size_t start_bytes = proc_bytes("/proc/self/status", "VmSize:");
    burst_thrice(pieces[_i]);
    for (size_t request = 0; request < WAIT_MS / REQUEST_MS; request++) {
        pass_time(REQUEST_MS);
        use_once(3000, 3000);
    }
    ck_assert_uint_le(resident_bytes(), IDLE_BYTES);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmSize:"), start_bytes + 2 * IDLE_BYTES);
}
END_TEST

START_TEST(a_sparse_calloc_stays_small_however_often_it_is_made)
{
    const size_t size = _i ? 512 * MIB : 12 * MIB;
    const size_t start_bytes = resident_bytes();
    for (size_t cycle = 0; cycle < 8; cycle++) {
        tarn_pool *const pool = new_pool(nullptr);
        char *const table = tarn_calloc(pool, 1, size);
        REQUIRE(table != nullptr);
        for (size_t at = 0; at < size; at += size / 8)
            REQUIRE(table[at]++ == 0);
        ck_assert_uint_le(resident_bytes(), start_bytes + 2 * MIB);
        tarn_pool_destroy(pool);
    }
}
END_TEST

START_TEST(one_growing_buffer_peaks_near_its_size_and_goes_back)
{
    const size_t step_bytes = 64 * KIB;
    simulate_kernel((enum kernel)_i);
    tarn_pool *const pool = new_pool(nullptr);
    char *buffer = nullptr;
    for (size_t size = 0; size < BURST_BYTES; size += step_bytes) {
        buffer = tarn_realloc(pool, buffer, size, size + step_bytes);
        REQUIRE(buffer != nullptr);
        memset(buffer + size, 1, step_bytes);
    }
    REQUIRE(is_filled(buffer, BURST_BYTES, 1));
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"), BURST_BYTES + BURST_BYTES / 4);
    tarn_pool_destroy(pool);
    ck_assert_uint_le(resident_bytes(), IDLE_BYTES);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("giving back");
    ADD_ROUNDS(suite, "bursts", TAG_NATIVE, COUNT_OF(pieces),
               a_silent_process_keeps_only_the_reserve_dirty,
               memory_and_address_space_follow_a_trickle_of_requests);
    ADD_ROUNDS(suite, "zeroes", TAG_NATIVE, 2,
               a_sparse_calloc_stays_small_however_often_it_is_made);
    ADD_ROUNDS(suite, "buffers", TAG_NATIVE, KERNELS,
               one_growing_buffer_peaks_near_its_size_and_goes_back);
    return suite;
}
