/* The ceiling on free memory. The tests play the page heap's part. */
#include "heap/budget.h"
#include "heap/block.h"
#include "heap/quota.h"
#include "tiers/fixture.h"

START_TEST(grants_agree_with_a_model)
{
    begin_round(_i);
    size_t ceiling = TN_RESERVE_BYTES, granted = 0;
    for (size_t step = 0; step < 20000; step++) {
        const size_t room = tn_excess(ceiling, granted);
        const size_t least = random_below(2) ? random_size(4 * MIB) : tn_max(room, 1) + step % 2;
        const size_t most = least + random_size(4 * MIB) - 1;
        const size_t expected = room < least ? 0 : tn_min(room, most);
        REQUIRE(tn_budget_grant(least, most) == expected);
        granted += expected;
        const size_t repaid = random_size(granted + 1) - 1;
        tn_budget_repay(repaid);
        granted -= repaid;
        if (random_below(100) == 0)
            tn_budget_fix_ceiling(ceiling = random_size(64 * MIB) - 1);
        REQUIRE(tn_budget_granted() == granted && tn_budget_ceiling() == ceiling);
    }
}
END_TEST

enum { SEATS = 2 };

static void *compete_for_credit(void *seated)
{
    atomic_size_t *const holders = seated;
    for (size_t turn = 0; turn < 50000; turn++) {
        if (tn_budget_grant(KIB, KIB)) {
            REQUIRE(++*holders <= SEATS);
            --*holders;
            tn_budget_repay(KIB);
        }
    }
    return nullptr;
}

START_TEST(threads_together_stay_under_the_ceiling)
{
    atomic_size_t holders = 0;
    tn_budget_fix_ceiling(SEATS * KIB);
    run_in_threads(2 * SEATS, compete_for_credit, &holders);
    REQUIRE(tn_budget_granted() == 0);
}
END_TEST

START_TEST(an_epoch_ends_for_one_caller)
{
    const uint64_t start_ms = 5 * TN_EPOCH_MS;
    REQUIRE(!tn_budget_epoch_is_over(start_ms));
    REQUIRE(!tn_budget_epoch_is_over(start_ms + TN_EPOCH_MS - 1));
    REQUIRE(tn_budget_epoch_is_over(start_ms + TN_EPOCH_MS));
    REQUIRE(!tn_budget_epoch_is_over(start_ms + TN_EPOCH_MS));

    /* A long silence is reported once. */
    REQUIRE(tn_budget_epoch_is_over(start_ms + 10 * TN_EPOCH_MS));
    REQUIRE(!tn_budget_epoch_is_over(start_ms + 10 * TN_EPOCH_MS + 1));
}
END_TEST

/* The program takes `bytes` from the kernel, and frees them. */
static void fault_in(size_t bytes)
{
    tn_budget_note_demand_locked(bytes);
    tn_budget_note_faulted_locked(bytes, TN_PAGE_BYTES, bytes);
    tn_budget_note_demand_locked(0);
}

START_TEST(only_memory_that_is_taken_again_raises_the_ceiling)
{
    fault_in(100 * MIB);
    tn_budget_note_released_locked(60 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 0);
    fault_in(100 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 60 * MIB);
    fault_in(100 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 60 * MIB);

    tn_budget_fix_ceiling(MIB);
    tn_budget_note_released_locked(60 * MIB);
    fault_in(100 * MIB);
    ck_assert_uint_eq(tn_budget_ceiling(), MIB);
}
END_TEST

START_TEST(the_extra_never_exceeds_what_is_in_use_by_more_than_half)
{
    REQUIRE(tn_budget_grant(2 * MIB, 2 * MIB));
    tn_budget_note_released_locked(SIZE_MAX); /* the sum must not wrap */
    tn_budget_note_released_locked(1);
    for (int i = 0; i < 10; i++)
        fault_in(6 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 6 * MIB);
}
END_TEST

/* What a crowd of caches can reserve between them. They give it up again. */
static size_t quotas_of_a_crowd(void)
{
    while (tn_quota_widen(0, KIB, 16 * KIB) > 0)
        continue;
    const size_t bytes = tn_budget_granted();
    tn_budget_repay(bytes);
    return tn_round_up(bytes, 16 * KIB);
}

START_TEST(caches_make_way_while_demand_swings)
{
    ck_assert_uint_eq(quotas_of_a_crowd(), 12 * MIB);
    tn_budget_note_released_locked(100 * MIB);
    fault_in(2 * MIB);
    ck_assert_uint_eq(quotas_of_a_crowd(), 10 * MIB);
    fault_in(50 * MIB);
    ck_assert_uint_eq(quotas_of_a_crowd(), 4 * MIB);
    tn_budget_fix_ceiling(128 * MIB);
    ck_assert_uint_eq(quotas_of_a_crowd(), 96 * MIB - tn_budget_shortfall());
}
END_TEST

START_TEST(a_release_is_remembered_into_the_next_epoch_only)
{
    tn_budget_note_released_locked(50 * MIB);
    for (int epoch = 0; epoch < _i; epoch++)
        tn_budget_end_epoch_locked(0);
    fault_in(80 * MIB);
    fault_in(80 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), _i < 2 ? 50 * MIB : 0);
}
END_TEST

START_TEST(each_epoch_lowers_the_extra_to_half_more_than_its_swing)
{
    tn_budget_note_released_locked(100 * MIB);
    fault_in(100 * MIB);
    tn_budget_end_epoch_locked(70 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 100 * MIB);

    tn_budget_note_demand_locked(90 * MIB);
    tn_budget_note_demand_locked(50 * MIB);
    tn_budget_end_epoch_locked(50 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 60 * MIB);

    tn_budget_end_epoch_locked(50 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 0);
}
END_TEST

START_TEST(missed_epochs_end_together)
{
    tn_budget_epoch_is_over(TN_EPOCH_MS);
    tn_budget_note_released_locked(100 * MIB);
    fault_in(100 * MIB);
    REQUIRE(tn_budget_epoch_is_over(3 * TN_EPOCH_MS - 1));
    tn_budget_end_epoch_locked(0);
    ck_assert_uint_eq(tn_budget_extra(), 100 * MIB);

    fault_in(100 * MIB);
    REQUIRE(tn_budget_epoch_is_over(5 * TN_EPOCH_MS - 1));
    tn_budget_end_epoch_locked(0);
    ck_assert_uint_eq(tn_budget_extra(), 0);
}
END_TEST

START_TEST(ever_longer_spans_are_not_taken_again)
{
    tn_budget_note_given_locked(50 * MIB);
    tn_budget_note_released_locked(50 * MIB);
    tn_budget_note_faulted_locked(75 * MIB, 75 * MIB, 75 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 0);
    tn_budget_note_faulted_locked(50 * MIB, 50 * MIB, 125 * MIB);
    ck_assert_uint_eq(tn_budget_extra(), 50 * MIB);
}
END_TEST

START_TEST(credit_comes_out_of_the_reserve_alone)
{
    tn_budget_note_released_locked(100 * MIB);
    fault_in(100 * MIB);
    ck_assert_uint_eq(tn_budget_dirty_ceiling(), TN_RESERVE_BYTES);
    ck_assert_uint_eq(tn_budget_grant(1, SIZE_MAX), TN_RESERVE_BYTES);
}
END_TEST

START_TEST(a_cap_binds_until_the_ceiling_is_fixed)
{
    tn_budget_note_released_locked(100 * MIB);
    fault_in(100 * MIB);
    tn_budget_cap(20 * MIB);
    REQUIRE(tn_budget_ceiling() == 20 * MIB && tn_budget_dirty_ceiling() == TN_RESERVE_BYTES);
    tn_budget_cap(SIZE_MAX);
    ck_assert_uint_eq(tn_budget_extra(), 100 * MIB);
    tn_budget_cap(MIB);
    REQUIRE(tn_budget_ceiling() == MIB && tn_budget_dirty_ceiling() == MIB);
    tn_budget_fix_ceiling(50 * MIB);
    REQUIRE(tn_budget_ceiling() == 50 * MIB && tn_budget_dirty_ceiling() == 50 * MIB);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("budget");
    ADD_CASE(suite, "credit", nullptr, grants_agree_with_a_model,
             threads_together_stay_under_the_ceiling);
    ADD_CASE(suite, "ceiling", nullptr, an_epoch_ends_for_one_caller,
             only_memory_that_is_taken_again_raises_the_ceiling,
             the_extra_never_exceeds_what_is_in_use_by_more_than_half,
             caches_make_way_while_demand_swings,
             each_epoch_lowers_the_extra_to_half_more_than_its_swing, missed_epochs_end_together,
             ever_longer_spans_are_not_taken_again, credit_comes_out_of_the_reserve_alone,
             a_cap_binds_until_the_ceiling_is_fixed);
    ADD_ROUNDS(suite, "memory of releases", nullptr, 3,
               a_release_is_remembered_into_the_next_epoch_only);
    return suite;
}
