/* Changing the length of a span that is handed out. */
#include "tiers/runs.h"

#include <sys/mman.h>

static struct run resize(struct run run, size_t bytes)
{
    char *const start = tn_pages_resize(run.start, PAGES_IN(bytes));
    REQUIRE(start && tn_pages_block_of(start + bytes - 1) == (void *)start);
    REQUIRE(is_filled(start, tn_min(run.bytes, bytes), 1));
    memset(start + run.bytes, 1, tn_excess(bytes, run.bytes));
    return (struct run){start, bytes};
}

START_TEST(a_span_changes_in_place_while_there_is_room)
{
    begin_round(_i);
    struct run run = take(10);
    const struct run neighbour = take(100);
    const char *const start = run.start;
    give(neighbour);
    run = resize(run, MIB); /* over dirty pages and returned ones */
    REQUIRE(run.start == start);
    run = resize(run, 8 * KIB);
    REQUIRE(run.start == start && !tn_pages_span_of(start + run.bytes));
    require_settled(run.bytes);
}
END_TEST

enum hindrance { NONE, REMAP_REFUSED, PINNED, SEVERAL_MAPPINGS, HINDRANCES };

START_TEST(a_growing_buffer_is_resident_once_and_all_goes_back)
{
    begin_round(_i);
    const enum hindrance hindrance = (enum hindrance)(_i / PAGE_SIZES);
    if (hindrance == REMAP_REFUSED)
        refuse_after(TN_OS_REMAP, 0);
    if (hindrance == PINNED)
        tn_pages_pin();
    take(1);
    struct run run = take(PAGES_IN(512 * KIB));
    take(1);
    while (run.bytes < 80 * MIB) {
        char *const inner_page = (char *)tn_round_up((uintptr_t)run.start + 1, 64 * KIB);
        if (hindrance == SEVERAL_MAPPINGS)
            REQUIRE(madvise(inner_page, 64 * KIB, MADV_RANDOM) == 0);
        const char *const old_page = inner_page;
        run = resize(run, tn_round_up(run.bytes + run.bytes / 2, TN_PAGE_BYTES));
        REQUIRE(hindrance != PINNED || is_mapped(old_page));
        require_settled(run.bytes + 2 * TN_PAGE_BYTES);
    }
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmHWM:"), run.bytes + 12 * MIB);
    give(run);
    ck_assert_uint_eq(tn_budget_ceiling(), TN_RESERVE_BYTES);
    ck_assert_uint_le(proc_bytes("/proc/self/smaps_rollup", "Rss:"), TN_RESERVE_BYTES + 4 * MIB);
}
END_TEST

START_TEST(a_span_that_is_cut_from_a_region_moves_untouched)
{
    begin_round(0);
    take_untouched(PAGES_IN(64 * MIB));
    const struct run run = take_untouched(PAGES_IN(8 * MIB));
    const struct run neighbour = take(1);
    REQUIRE(neighbour.start == run.start + run.bytes);
    run.start[run.bytes - 1] = 1;
    char *const start = tn_pages_resize(run.start, PAGES_IN(12 * MIB));
    REQUIRE(start && start[run.bytes - 1] == 1 && is_filled(neighbour.start, neighbour.bytes, 1));
    ck_assert_uint_le(resident_bytes_in(start, 12 * MIB), 64 * KIB);
    REQUIRE(!tn_pages_span_of(run.start));
    require_settled(76 * MIB + neighbour.bytes);
}
END_TEST

START_TEST(a_refusal_changes_nothing)
{
    begin_round(_i);
    const struct run run = take(PAGES_IN(4 * MIB));
    refuse_after(TN_OS_REMAP, 0);
    refuse_after(TN_OS_MAP, (size_t)_i / PAGE_SIZES);
    REQUIRE(!tn_pages_resize(run.start, PAGES_IN(64 * MIB)) &&
            !tn_pages_resize(run.start, SIZE_MAX));
    REQUIRE(is_filled(run.start, run.bytes, 1));
    REQUIRE(tn_pages_block_of(run.start + run.bytes - 1) == (void *)run.start);
    require_settled(run.bytes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("page resize");
    ADD_ROUNDS(suite, "in place", nullptr, PAGE_SIZES, a_span_changes_in_place_while_there_is_room);
    ADD_ROUNDS(suite, "refusals", nullptr, 2 * PAGE_SIZES, a_refusal_changes_nothing);
    ADD_ROUNDS(suite, "growth", TAG_NATIVE, HINDRANCES * PAGE_SIZES,
               a_growing_buffer_is_resident_once_and_all_goes_back);
    ADD_CASE(suite, "moves", TAG_NATIVE, a_span_that_is_cut_from_a_region_moves_untouched);
    return suite;
}
