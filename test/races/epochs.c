/* What other threads are made to wait for when the ceiling falls. */
#include "heap/budget.h"
#include "os/os.h"
#include "stress/kernel.h"

static uint64_t clock_ms = 1;
static atomic_size_t releases;

static uint64_t read_clock(void)
{
    return clock_ms;
}

static void *stand_by(void *unused)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, MIB, KIB);
    tarn_pool_destroy(pool);
    return unused;
}

/* Has another thread do a whole request in the middle of the first release. */
static bool note_release(enum tn_os_call call)
{
    if (call == TN_OS_RELEASE && releases++ == 0)
        run_in_thread(stand_by, nullptr);
    return false;
}

static void use_once(size_t bytes)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, bytes, 100 * KIB);
    tarn_pool_destroy(pool);
}

/* The cycles leave more than the reserve in the page heap. */
START_TEST(the_page_heaps_excess_goes_while_other_threads_run)
{
    tn_os_simulate(&(struct tn_os_simulation){.now_ms = read_clock});
    for (size_t cycle = 0; cycle < 6; cycle++)
        use_once(96 * MIB);
    ck_assert_uint_gt(test_heap_stats().page_heap_bytes, TN_RESERVE_BYTES);

    tn_os_simulate(&(struct tn_os_simulation){.should_fail = note_release, .now_ms = read_clock});
    for (; clock_ms < 4 * TN_EPOCH_MS; clock_ms += 10)
        use_once(0);
    ck_assert_uint_gt(releases, 0);
    ck_assert_uint_le(test_heap_stats().free_bytes, tarn_heap_max_free());
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("epochs");
    ADD_CASE(suite, "decay", TAG_NATIVE, the_page_heaps_excess_goes_while_other_threads_run);
    return suite;
}
