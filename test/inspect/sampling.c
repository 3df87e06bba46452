/* The profiler's estimates, against what was really allocated. Each tolerance is at least six
 * standard deviations. */
#include "inspect/capture.h"
#include "os/os.h"
#include "pool/extra.h"
#include "pool/verify.h"
#include "profile/samples.h"
#include "thread/thread.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct totals {
    double live_count;
    double live_bytes;
    double count;
    double bytes;
};

static struct totals profile_totals(void)
{
    const char *next = profile_text();
    double figures[4];
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char *end;
        figures[i] = strtod(strpbrk(next, "0123456789"), &end);
        next = end;
    }
    return (struct totals){figures[0], figures[1], figures[2], figures[3]};
}

static void require_near(double estimate, size_t bytes, size_t mean_bytes)
{
    ck_assert_double_eq_tol(estimate, (double)bytes, 6 * sqrt((double)bytes * (double)mean_bytes));
}

static size_t rounded(size_t size)
{
    return (size + 15) / 16 * 16;
}

START_TEST(the_profiler_starts_stops_and_forgets)
{
    REQUIRE_FAILS(tarn_profile_write(stdout), -1, EINVAL);
    tarn_profile_stop();
    ck_assert_int_eq(tarn_profile_start(1), 0);
    REQUIRE_FAILS(tarn_profile_start(0), -1, EBUSY);
    tarn_pool *const pool = new_pool(nullptr);
    filled(pool, 1024, 0);
    tarn_profile_stop();
    filled(pool, 64, 0);
    filled(pool, MIB, 0);
    ck_assert_uint_eq(count_matches(profile_text(), "heap profile: 1: 1024 [01: 1024] @"), 1);
    ck_assert_uint_eq(count_matches(profile_text(), "1: 1024 [1: 1024] @"), 1);

    FILE *const full = fopen("/dev/full", "w");
    REQUIRE(full != nullptr);
    REQUIRE_FAILS(tarn_profile_write(full), -1, ENOSPC);
    fclose(full);

    ck_assert_int_eq(tarn_profile_start(1), 0);
    tarn_pool_clear(pool);
    ck_assert_ptr_nonnull(strstr(profile_text(), "heap profile: 0: 0 [00: 0] @ heap_v2/1\n"));
    ck_assert_ptr_null(strstr(profile_text(), "@ 0x"));
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

START_TEST(samples_die_with_their_memory)
{
    ck_assert_int_eq(tarn_profile_start(1), 0);
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const child = new_pool(root);
    void *const small = filled(root, 64, 0);
    void *const large = filled(root, MIB, 0);
    filled(root, 32, 0);
    filled(new_pool(child), 128, 0);
    filled(child, 256, 0);
    ck_assert_double_eq(profile_totals().live_bytes, MIB + 480);
    tarn_free(root, large, MIB);
    tarn_free(root, small, 64);
    ck_assert_double_eq(profile_totals().live_bytes, 480); /* the small one is still held */
    tarn_pool_clear(child);
    ck_assert_double_eq(profile_totals().live_bytes, 96);
    tarn_profile_stop();
    tarn_pool_destroy(root);
    const struct totals totals = profile_totals();
    ck_assert(totals.live_count == 0 && totals.live_bytes == 0);
    ck_assert(totals.count == 5 && totals.bytes == MIB + 480);
}
END_TEST

static const void *filler_return_address;

/* Frees each piece once a newer one lies beyond it, so that its memory cannot be used again. */
__attribute__((noinline)) static void fill_and_free(tarn_pool *pool, size_t total_bytes)
{
    enum { PIECE_BYTES = 512 };
    filler_return_address = __builtin_return_address(0);
    void *previous = nullptr;
    for (size_t bytes = 0; bytes < total_bytes; bytes += PIECE_BYTES) {
        void *const piece = filled(pool, PIECE_BYTES, 1);
        tarn_free(pool, previous, PIECE_BYTES);
        previous = piece;
    }
}

START_TEST(the_profile_names_the_code_that_filled_a_pool_with_freed_memory)
{
    const size_t mean_bytes = 4 * KIB;
    ck_assert_int_eq(tarn_profile_start(mean_bytes), 0);
    tarn_pool *const pool = new_pool(nullptr);
    fill_and_free(pool, 8 * MIB);
    char frame[32];
    snprintf(frame, sizeof frame, "%" PRIxPTR, (uintptr_t)filler_return_address);
    const char *const text = profile_text();
    double live_bytes = 0;
    for (const char *match = text; (match = strstr(match + 1, frame));) {
        const char *const line = memrchr(text, '\n', (size_t)(match - text));
        live_bytes += strtod(strchr(line, ':') + 1, nullptr);
    }
    require_near(live_bytes, 8 * MIB, mean_bytes);
    tarn_pool_destroy(pool);
}
END_TEST

/* Each pattern makes one step, and returns the bytes that it leaves live. */

static size_t small_objects(tarn_pool *pool, uint64_t random)
{
    const size_t size = 1 + random % 200;
    filled(pool, size, 1);
    return rounded(size);
}

static size_t objects_and_strings(tarn_pool *pool, uint64_t random)
{
    REQUIRE(tarn_strdup(pool, "fifteen letters") && tarn_sprintf(pool, "%s", "fifteen letters"));
    return 32 + small_objects(pool, random);
}

static size_t all_sizes(tarn_pool *pool, uint64_t random)
{
    const size_t size = 1 + (random >> 8) % ((size_t)1 << random % 15);
    REQUIRE(is_filled(tarn_calloc(pool, 1, size), size, 0));
    return rounded(size);
}

static size_t short_lived_windows(tarn_pool *pool, uint64_t random)
{
    return small_objects(new_pool(pool), random);
}

/* A point that a freed allocation has passed over must not shield the next one. */
static size_t objects_after_temporaries(tarn_pool *pool, uint64_t random)
{
    tarn_free(pool, filled(pool, 1000, 1), 1000);
    return small_objects(pool, random);
}

static size_t growing_buffers(tarn_pool *pool, uint64_t random)
{
    const size_t final_size = 32 * (1 + random % 30);
    void *buffer = nullptr;
    for (size_t size = 0; size < final_size; size += 32)
        REQUIRE((buffer = tarn_realloc(pool, buffer, size, size + 32)));
    return final_size + small_objects(pool, random >> 8);
}

static size_t shrinking_buffers(tarn_pool *pool, uint64_t random)
{
    const size_t size = 1 + random % 500;
    REQUIRE(tarn_realloc(pool, filled(pool, 600, 1), 600, size));
    return rounded(size);
}

/* The first few free nothing. A checked pool does not use again what the others free, so there it
 * rightly stays in the profile. */
enum { PATTERNS_WITHOUT_FREES = 4 };
static size_t (*const patterns[])(tarn_pool *pool, uint64_t random) = {
    small_objects,   objects_and_strings,       all_sizes,        short_lived_windows,
    growing_buffers, objects_after_temporaries, shrinking_buffers};

START_TEST(live_bytes_are_unbiased)
{
    const size_t mean_bytes = _i % 2 ? 2 * KIB : 64;
    ck_assert_int_eq(tarn_profile_start(mean_bytes), 0);
    tarn_pool *const pool = new_pool(nullptr);
    uint64_t seed = 1;
    size_t bytes = 0;
    while (bytes < 10000 * mean_bytes)
        bytes += patterns[_i / 2](pool, test_random(&seed));
    require_near(profile_totals().live_bytes, bytes, mean_bytes);
    ck_assert_pstr_eq(tn_verify_all(), nullptr);
    tarn_pool_destroy(pool);
    ck_assert_double_eq(profile_totals().live_bytes, 0);
    require_nothing_held();
}
END_TEST

enum { OBJECT_BYTES = 48, OBJECTS_PER_CLEAR = 100, CLEARS = 3000 };

static void *reuse_a_pool(void *parent)
{
    tarn_pool *const pool = new_pool(parent);
    for (unsigned i = 0; i < CLEARS; i++) {
        use_memory(pool, OBJECTS_PER_CLEAR * OBJECT_BYTES, OBJECT_BYTES);
        tarn_pool_clear(pool);
    }
    return nullptr;
}

START_TEST(cumulative_figures_are_unbiased_across_threads)
{
    const size_t threads = 3;
    const size_t mean_bytes = 4 * KIB;
    tarn_pool *const root = new_pool(nullptr);
    run_in_threads(threads, reuse_a_pool, root);
    ck_assert_int_eq(tarn_profile_start(mean_bytes), 0);
    run_in_threads(threads, reuse_a_pool, root);
    const struct totals totals = profile_totals();
    const size_t bytes = threads * CLEARS * OBJECTS_PER_CLEAR * OBJECT_BYTES;
    require_near(totals.bytes, bytes, mean_bytes);
    require_near(totals.count * OBJECT_BYTES, bytes, mean_bytes);
    ck_assert_double_eq(totals.live_bytes, 0);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(sampling_leaves_memory_and_figures_right)
{
    enum { PIECES = 20000 };
    static struct piece {
        char *memory;
        size_t size;
    } pieces[PIECES];
    ck_assert_int_eq(tarn_profile_start(300), 0);
    tarn_pool *const counted = new_pool(nullptr);
    tarn_pool *const mixed = new_pool(nullptr);
    uint64_t seed = 2;
    size_t used_bytes = 0;
    for (size_t i = 0; i < PIECES; i++) {
        used_bytes += all_sizes(counted, test_random(&seed));
        const size_t size = test_random(&seed) % 250;
        const size_t alignment = (size_t)1 << test_random(&seed) % 8;
        char *const memory =
            i % 2 ? tarn_alloc_aligned(mixed, size, alignment) : tarn_alloc(mixed, size);
        REQUIRE(is_aligned(memory, i % 2 ? alignment : 16));
        pieces[i] = (struct piece){memset(memory, (char)i, size), size};

        const size_t index = i - test_random(&seed) % 3 % (i + 1);
        struct piece *const recent = &pieces[index];
        const size_t new_size = test_random(&seed) % 250;
        if (i % 3 == 0) {
            REQUIRE(is_filled(recent->memory, recent->size, (unsigned char)index));
            recent->memory = tarn_realloc(mixed, recent->memory, recent->size, new_size);
            recent->size = new_size;
            memset(recent->memory, (char)index, new_size);
        }
    }
    for (size_t i = 0; i < PIECES; i++)
        REQUIRE(is_filled(pieces[i].memory, pieces[i].size, (unsigned char)i));
    ck_assert_uint_eq(test_pool_stats(counted).used_bytes, used_bytes);
    ck_assert_pstr_eq(tn_verify_all(), nullptr);
    tarn_pool_destroy(counted);
    tarn_pool_destroy(mixed);
    require_nothing_held();
}
END_TEST

START_TEST(a_clear_keeps_what_a_sampled_pool_was_given)
{
    ck_assert_int_eq(tarn_profile_start(1), 0);
    tarn_pool *const pool = new_pool(nullptr);
    filled(pool, 64, 0);
    ck_assert_int_eq(tarn_pool_set_tag(pool, "kept"), 0);
    tarn_pool_clear(pool);
    ck_assert_pstr_eq(tarn_pool_tag(pool), "kept");
    tarn_pool_destroy(pool);
}
END_TEST

static uint64_t clock_ms;

static uint64_t read_clock(void)
{
    return clock_ms;
}

/* It is called too often to write a profile. */
static bool has_live_samples(void)
{
    struct tn_bucket buckets[16];
    struct tn_thread *const self = tn_thread_enter();
    const size_t count = tn_samples_copy_buckets(buckets, COUNT_OF(buckets));
    tn_thread_leave(self);
    REQUIRE(count < COUNT_OF(buckets));
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += buckets[i].live.bytes;
    return bytes > 0;
}

/* Allocates and frees, with `pause_ms` before each piece. Returns how many pieces were sampled. */
static size_t count_samples(tarn_pool *pool, size_t pieces, size_t piece_bytes, unsigned pause_ms)
{
    size_t samples = 0;
    for (size_t i = 0; i < pieces; i++) {
        clock_ms += pause_ms;
        void *const memory = tarn_alloc(pool, piece_bytes);
        /* A sample needs an extra, which is quick to look for, and which a clear ends. */
        if (tn_extra_of(pool)) {
            samples += has_live_samples();
            tarn_pool_clear(pool);
        } else {
            tarn_free(pool, memory, piece_bytes);
        }
    }
    return samples;
}

START_TEST(only_the_default_interval_stretches)
{
    const size_t piece_bytes = 64 * KIB;
    const size_t pieces = 16 * 1024; /* 1 GiB, which has about 1,925 samples at 512 KiB */
    tn_os_simulate(&(struct tn_os_simulation){.now_ms = read_clock});
    ck_assert_int_eq(tarn_profile_start(0), 0);
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_uint_gt(count_samples(pool, pieces, piece_bytes, 0), 1650);
    ck_assert_uint_lt(count_samples(pool, 8 * pieces, piece_bytes, 0), 800);
    ck_assert_uint_gt(count_samples(pool, 2 * pieces, piece_bytes, 1), 3000);

    tarn_profile_stop();
    ck_assert_int_eq(tarn_profile_start(512 * KIB), 0);
    ck_assert_uint_gt(count_samples(pool, 4 * pieces, piece_bytes, 0), 7000);
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_stretched_interval_stays_unbiased)
{
    const size_t piece_bytes = 64 * KIB;
    const size_t pieces_per_ms = 256; /* 16 GiB a second, so the mean settles near 8 MiB */
    const size_t milliseconds = 4000;
    tn_os_simulate(&(struct tn_os_simulation){.now_ms = read_clock});
    ck_assert_int_eq(tarn_profile_start(0), 0);
    tarn_pool *const pool = new_pool(nullptr);
    size_t samples = 0;
    for (; clock_ms < milliseconds; clock_ms++)
        samples += count_samples(pool, pieces_per_ms, piece_bytes, 0);
    ck_assert_uint_lt(samples, 3000 + 2 * milliseconds);
    ck_assert_double_eq_tol(profile_totals().bytes / (double)piece_bytes /
                                (double)(milliseconds * pieces_per_ms),
                            1, 0.08);
    tarn_pool_destroy(pool);
}
END_TEST

static atomic_bool should_stop;

static void *restart_until_stopped(void *unused)
{
    while (!should_stop) {
        tn_os_sleep_us(200);
        const struct totals totals = profile_totals();
        REQUIRE(totals.live_bytes <= totals.bytes);
        tarn_profile_stop();
        REQUIRE(tarn_profile_start(1000) == 0);
    }
    return unused;
}

START_TEST(the_profiler_restarts_while_threads_work)
{
    tarn_pool *const root = new_pool(nullptr);
    REQUIRE(tarn_profile_start(1000) == 0);
    const pthread_t controller = start_thread(restart_until_stopped, nullptr);
    run_in_threads(3, reuse_a_pool, root);
    should_stop = true;
    join_thread(controller);
    tarn_profile_stop();
    tarn_pool_destroy(root);
    ck_assert_double_eq(profile_totals().live_bytes, 0);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("sampling");
    ADD_CASE(suite, "basics", nullptr, the_profiler_starts_stops_and_forgets,
             samples_die_with_their_memory, sampling_leaves_memory_and_figures_right,
             a_clear_keeps_what_a_sampled_pool_was_given);
    ADD_CASE(suite, "stacks", TAG_GLIBC,
             the_profile_names_the_code_that_filled_a_pool_with_freed_memory);
    TCase *const estimates =
        ADD_CASE(suite, "estimates", TAG_SLOW, cumulative_figures_are_unbiased_across_threads,
                 the_profiler_restarts_while_threads_work);
    tcase_add_loop_test(estimates, live_bytes_are_unbiased, 0, 2 * PATTERNS_WITHOUT_FREES);
    tcase_add_loop_test(ADD_CASE(suite, "reuse", TAG_NATIVE, nullptr), live_bytes_are_unbiased,
                        2 * PATTERNS_WITHOUT_FREES, 2 * COUNT_OF(patterns));
    ADD_CASE(suite, "stretching", TAG_NATIVE, only_the_default_interval_stretches,
             a_stretched_interval_stays_unbiased);
    return suite;
}
