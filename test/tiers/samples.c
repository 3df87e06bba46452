/* The profile's table of stacks and live samples, with made-up stacks and addresses. */
#include "profile/samples.h"
#include "tiers/fixture.h"

/* So many that some share a chain of either hash table. */
enum { STACKS = 2000, SAMPLES = 2 * STACKS, LISTS = 2 };

/* A request this far above the mean is always sampled, and so stands for itself alone. */
enum { MEAN_BYTES = 1, SAMPLE_BYTES = 1000 };

static struct tn_link *lists[LISTS];
static struct tn_bucket copies[STACKS];

/* Stacks come in pairs, of which one begins the other. */
static void add(size_t stack_number, const void *memory, size_t list)
{
    const struct tn_stack stack = {2 + stack_number % 2, {nullptr, (void *)(stack_number / 2)}};
    tn_samples_add(&lists[list], &stack, memory, SAMPLE_BYTES, MEAN_BYTES);
}

START_TEST(buckets_agree_with_a_model)
{
    begin_round(_i);
    static struct tn_bucket model[STACKS];
    static struct {
        const void *memory;
        size_t stack;
    } samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        samples[i].memory = (void *)(random_below(100000) * SAMPLES + i);
        samples[i].stack = i < STACKS ? i : random_below(STACKS);
        add(samples[i].stack, samples[i].memory, i % LISTS);
        model[samples[i].stack].cumulative.bytes += SAMPLE_BYTES;
    }
    for (size_t i = 0; i < SAMPLES; i++) {
        if (random_below(3) == 0)
            tn_samples_end_at(samples[i].memory);
        else if (i % LISTS != 0)
            model[samples[i].stack].live.bytes += SAMPLE_BYTES;
    }
    tn_samples_end_all(&lists[0]);

    ck_assert_uint_eq(tn_samples_bucket_count(), STACKS);
    ck_assert_uint_eq(tn_samples_copy_buckets(copies, 1), 1);
    ck_assert_uint_eq(tn_samples_copy_buckets(copies, STACKS), STACKS);
    for (const struct tn_bucket *copy = copies; copy < copies + STACKS; copy++) {
        const struct tn_bucket *const expected =
            &model[(uintptr_t)copy->stack.frames[1] * 2 + copy->stack.depth - 2];
        REQUIRE(copy->live.bytes == expected->live.bytes);
        REQUIRE(copy->live.allocations == expected->live.bytes / SAMPLE_BYTES * TN_ESTIMATE_ONE);
        REQUIRE(copy->cumulative.bytes == expected->cumulative.bytes);
    }
    tn_samples_reset();
    REQUIRE(tn_samples_bucket_count() == 0 && !lists[1]);
}
END_TEST

START_TEST(a_sample_with_no_record_is_dropped_whole)
{
    begin_round(0);
    refuse_after(TN_OS_MAP, (size_t)_i); /* the bucket's, then the sample's */
    add(0, lists, 0);
    tn_samples_copy_buckets(copies, STACKS);
    REQUIRE(!lists[0] && copies[0].live.bytes == 0 && copies[0].cumulative.bytes == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("samples");
    ADD_ROUNDS(suite, "table", nullptr, 2, buckets_agree_with_a_model,
               a_sample_with_no_record_is_dropped_whole);
    return suite;
}
