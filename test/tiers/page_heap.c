/* The page heap, with no cache above it. */
#include "heap/page_map.h"
#include "heap/shelves.h"
#include "tiers/runs.h"

#include <sys/resource.h>

/* The last word of each page says who has it. */
static size_t *stamp_at(struct run run, size_t offset)
{
    return (size_t *)(run.start + offset + TN_PAGE_BYTES) - 1;
}

static void stamp(struct run run, size_t holder)
{
    for (size_t offset = 0; offset < run.bytes; offset += TN_PAGE_BYTES)
        *stamp_at(run, offset) = holder;
}

static void require_stamps(struct run run, size_t holder)
{
    for (size_t offset = 0; offset < run.bytes; offset += TN_PAGE_BYTES) {
        REQUIRE(*stamp_at(run, offset) == holder);
        REQUIRE(tn_pages_block_of(stamp_at(run, offset)) == (void *)run.start);
    }
}

static void check_and_give(struct run run, size_t holder)
{
    require_stamps(run, holder);
    give(run);
    REQUIRE(!tn_pages_span_of(run.start) && !tn_pages_block_of(run.start + run.bytes / 2));
}

static struct run take_at_random(size_t pages)
{
    const struct tn_page_request request = {.is_dense = random_below(8) == 0,
                                            .wants_zeroes = random_below(4) == 0};
    const struct run run = try_take(pages, request);
    if (request.wants_zeroes)
        require_stamps(run, 0);
    return run;
}

static struct run resize_at_random(struct run run, size_t pages, size_t holder)
{
    char *const start = tn_pages_resize(run.start, pages);
    if (!start)
        return run;
    require_stamps((struct run){start, tn_min(run.bytes, pages * TN_PAGE_BYTES)}, holder);
    return (struct run){start, pages * TN_PAGE_BYTES};
}

static void disturb(bool may_refuse, bool is_fixed)
{
    const enum tn_os_call call = (enum tn_os_call)random_below(TN_OS_BARRIER);
    if (may_refuse && random_below(2))
        refuse_after(call, random_below(3));
    else
        stop_refusing(call);
    if (random_below(4) == 0) {
        const size_t free_bytes = tn_pages_totals().free_bytes;
        const size_t released_bytes = tn_pages_release_all();
        REQUIRE(may_refuse || (released_bytes == free_bytes && tn_pages_totals().free_bytes == 0));
    }
    if (random_below(4) == 0)
        tn_pages_end_epoch();
    tn_budget_repay(tn_budget_granted());
    if (is_fixed)
        tn_budget_fix_ceiling(random_below(16 * MIB));
    tn_budget_grant(1, random_size(16 * MIB));
    tn_pages_settle();
}

/* The rounds go through each page size, with and without refusals and a fixed ceiling. */
START_TEST(spans_agree_with_a_model)
{
    begin_round(_i);
    const bool may_refuse = _i / PAGE_SIZES % 2;
    static struct run runs[100];
    size_t out_bytes = 0;
    for (size_t step = 0; step < 3000; step++) {
        const size_t i = random_below(COUNT_OF(runs));
        const size_t pages = random_size(step % 16 ? 100 : 2000);
        out_bytes -= runs[i].bytes;
        if (!runs[i].start) {
            runs[i] = take_at_random(pages);
            REQUIRE(runs[i].start || may_refuse);
        } else if (random_below(4) == 0) {
            runs[i] = resize_at_random(runs[i], pages, i + 1);
        } else {
            check_and_give(runs[i], i + 1);
            runs[i] = (struct run){};
        }
        stamp(runs[i], i + 1);
        out_bytes += runs[i].bytes;
        if (random_below(50) == 0)
            disturb(may_refuse, _i >= 2 * PAGE_SIZES);
        require_settled(out_bytes);
        REQUIRE(may_refuse || tn_shelf_bytes(TN_SPAN_STUCK) == 0);
    }
}
END_TEST

START_TEST(neighbours_join_in_any_order)
{
    begin_round(_i);
    struct run runs[16];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = take(10);
    const char *const start = runs[0].start;
    for (size_t left = COUNT_OF(runs); left > 0; left--) {
        const size_t i = random_below(left);
        give(runs[i]);
        runs[i] = runs[left - 1];
    }
    const struct run whole = take(10 * COUNT_OF(runs));
    REQUIRE(whole.start == start);
}
END_TEST

START_TEST(the_best_resident_fit_is_taken_first)
{
    begin_round(_i);
    static const size_t lengths[] = {200, 65, 170, 69};
    struct run holes[COUNT_OF(lengths)];
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        holes[i] = take(lengths[i]);
        take(1);
    }
    for (size_t i = 0; i < COUNT_OF(holes); i++)
        give(holes[i]);
    REQUIRE(take(66).start == holes[3].start && take(70).start == holes[2].start);
    REQUIRE(take(171).start == holes[0].start && take(65).start == holes[1].start);
}
END_TEST

START_TEST(a_block_from_elsewhere_is_ignored)
{
    begin_round(_i);
    struct tn_block stranger = {.next = (struct tn_block *)take(3).start};
    stranger.next->next = nullptr;
    REQUIRE(!tn_pages_span_of(&stranger) && !tn_pages_block_of(nullptr));
    tn_pages_give(&stranger);
    require_settled(0);
}
END_TEST

START_TEST(the_heap_grows_in_few_steps)
{
    begin_round(_i);
    for (size_t i = 0; i < 128; i++)
        REQUIRE(try_take(MIB / TN_PAGE_BYTES, PLAIN).start);
    ck_assert_uint_le(kernel.calls[TN_OS_MAP], 32); /* the page map's leaves are among them */
    ck_assert_uint_le(tn_pages_totals().mapped_bytes, 192 * MIB);

    /* A 32-bit address space may have room for one largest block, but not for two. */
    const struct run largest = try_take(TN_MAX_BLOCK_BYTES / TN_PAGE_BYTES, PLAIN);
    REQUIRE(!largest.start || sizeof(size_t) == sizeof(uint32_t));
    const size_t mapped_bytes = tn_pages_totals().mapped_bytes;
    REQUIRE(!try_take(TN_MAX_BLOCK_BYTES / TN_PAGE_BYTES, PLAIN).start);
    REQUIRE(tn_pages_totals().mapped_bytes == mapped_bytes);
    require_settled(128 * MIB + largest.bytes);
}
END_TEST

START_TEST(ever_larger_spans_leave_little_address_space_behind)
{
    begin_round(_i);
    for (size_t bytes = 32 * MIB; bytes < 64 * MIB; bytes += MIB) {
        give(try_take(bytes / TN_PAGE_BYTES, PLAIN));
        ck_assert_uint_le(tn_pages_totals().mapped_bytes, 256 * MIB);
    }
    tn_pages_release_all();
    ck_assert_uint_eq(tn_pages_totals().mapped_bytes, 0);
}
END_TEST

START_TEST(a_run_of_frees_makes_few_system_calls)
{
    begin_round(_i);
    static struct run runs[4096];
    tn_budget_fix_ceiling(4 * MIB);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = try_take(1, PLAIN);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        give(runs[i]);
    ck_assert_uint_ge(tn_pages_totals().free_bytes, 3 * MIB);
    ck_assert_uint_le(kernel.calls[TN_OS_RELEASE], COUNT_OF(runs) / 16);
}
END_TEST

START_TEST(a_short_span_is_taken_again_as_it_was_given)
{
    begin_round(_i);
    const struct run runs[] = {take(2), take(3), take(2)};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        give(runs[i]);
    require_settled(0);
    REQUIRE(take(3).start == runs[1].start && take(2).start == runs[2].start);
}
END_TEST

START_TEST(a_sparse_zeroed_span_stays_out_of_memory)
{
    begin_round(_i);
    /* Whatever is kept, dirty or lazy, is what a careless heap would clear by writing. */
    if (_i >= PAGE_SIZES)
        tn_budget_fix_ceiling(SIZE_MAX);
    for (size_t cycle = 0; cycle < 3; cycle++)
        give(take(PAGES_IN(40 * MIB)));
    for (size_t cycle = 0; cycle < 6; cycle++) {
        const struct run run = try_take(PAGES_IN(40 * MIB), ZEROED);
        REQUIRE(run.start != nullptr);
        ck_assert_uint_le(resident_bytes_in(run.start, run.bytes), 256 * KIB);
        REQUIRE(run.start[0] == 0 && run.start[run.bytes / 2] == 0);
        run.start[0] = run.start[run.bytes / 2] = 1;
        give(run);
    }
}
END_TEST

START_TEST(an_impossible_request_costs_nothing)
{
    begin_round(_i);
    take(PAGES_IN(MIB));
    give(take(PAGES_IN(8 * MIB)));
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){1024 * MIB, 1024 * MIB}) == 0);
    const struct tn_page_totals before = tn_pages_totals();
    REQUIRE(!try_take(PAGES_IN(TN_MAX_BLOCK_BYTES), PLAIN).start);
    REQUIRE(!tn_pages_could_fit_after_trim(TN_MAX_BLOCK_BYTES));
    const struct tn_page_totals after = tn_pages_totals();
    REQUIRE(after.free_bytes == before.free_bytes && after.mapped_bytes == before.mapped_bytes);
    REQUIRE(kernel.calls[TN_OS_RELEASE] == 0);
}
END_TEST

START_TEST(a_request_that_a_trim_makes_room_for_is_told_so)
{
    begin_round(_i);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB}) == 0);
    tn_budget_fix_ceiling(SIZE_MAX);
    const struct run cached = take_untouched(PAGES_IN(140 * MIB));
    REQUIRE(!try_take(PAGES_IN(150 * MIB), PLAIN).start);
    REQUIRE(tn_pages_could_fit_after_trim(150 * MIB) && !tn_pages_could_fit_after_trim(257 * MIB));
    give(cached);
    tn_pages_release_all();
    take_untouched(PAGES_IN(150 * MIB));
}
END_TEST

START_TEST(a_span_can_be_released_without_a_new_record)
{
    begin_round(_i);
    const struct run large = take(4 * MIB / TN_PAGE_BYTES);
    const struct run arena = try_take(768 * MIB / TN_PAGE_BYTES, PLAIN);
    give(arena);
    refuse_after(TN_OS_MAP, 0);
    size_t out_bytes = 0;
    for (struct run run; (run = try_take(1, PLAIN)).start;)
        out_bytes += run.bytes;
    REQUIRE(out_bytes < arena.bytes); /* so it is records that ran out */
    tn_budget_fix_ceiling(MIB);
    give(large);
    require_settled(out_bytes);
}
END_TEST

START_TEST(huge_pages_are_for_dense_requests_within_the_budget)
{
    begin_round(_i);
    take(1);
    tn_budget_fix_ceiling(TN_HUGE_PAGE_BYTES - 1);
    REQUIRE(try_take(1, DENSE).start && kernel.calls[TN_OS_HUGE_PAGES] == 0);
    tn_budget_fix_ceiling(TN_HUGE_PAGE_BYTES);
    refuse_after(TN_OS_HUGE_PAGES, 0);
    REQUIRE(try_take(1, DENSE).start && kernel.calls[TN_OS_HUGE_PAGES] == 1);
    REQUIRE(tn_pages_totals().free_bytes == 0);
    stop_refusing(TN_OS_HUGE_PAGES);
    const struct run run = try_take(1, DENSE);
    if (tn_os_fill_huge_page(tn_os_map(TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES), false)) {
        REQUIRE(is_aligned(run.start, TN_HUGE_PAGE_BYTES));
        REQUIRE(tn_pages_totals().free_bytes == TN_HUGE_PAGE_BYTES - TN_PAGE_BYTES);
    }
    require_settled(4 * TN_PAGE_BYTES);
}
END_TEST

START_TEST(a_kernel_page_goes_back_with_the_last_of_its_parts)
{
    begin_round(_i);
    tn_budget_fix_ceiling(0);
    struct run runs[64];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = take(3);
    const char *const start = runs[0].start;
    for (size_t left = COUNT_OF(runs); left > 0; left--) {
        const size_t i = random_below(left);
        REQUIRE(is_filled(runs[i].start, runs[i].bytes, 1));
        give(runs[i]);
        runs[i] = runs[left - 1];
    }
    ck_assert_uint_eq(resident_bytes_in(start, COUNT_OF(runs) * 3 * TN_PAGE_BYTES), 0);
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    const struct run run = take(100);
    struct tn_span *const neighbour = tn_pages_span_of(take(1).start);
    give(run);
    struct tn_span *const span = tn_page_map_get(tn_page_of(run.start));
    REQUIRE_NOTICED(tn_pages_verify(), tn_shelf(TN_SPAN_FREE)->bytes, 0, "do not add up");
    REQUIRE_NOTICED(tn_pages_verify(), tn_shelves.islands, 0, "islands");
    REQUIRE_NOTICED(tn_pages_verify(), span->state, TN_SPAN_WHOLE, "in use is shelved");
    REQUIRE_NOTICED(tn_pages_verify(), span->first_page, span->first_page + 1, "page map");
    REQUIRE_NOTICED(tn_pages_verify(), neighbour->state, TN_SPAN_FREE, "not joined");
    struct tn_span *const returned = tn_page_map_get(neighbour->first_page + 1);
    REQUIRE_NOTICED(tn_pages_verify(), returned->pages, returned->pages - 1, "page map");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("page heap");
    ADD_ROUNDS(suite, "model", nullptr, 4 * PAGE_SIZES, spans_agree_with_a_model);
    ADD_ROUNDS(suite, "spans", nullptr, PAGE_SIZES, neighbours_join_in_any_order,
               the_best_resident_fit_is_taken_first, a_block_from_elsewhere_is_ignored,
               a_run_of_frees_makes_few_system_calls, a_short_span_is_taken_again_as_it_was_given,
               huge_pages_are_for_dense_requests_within_the_budget);
    ADD_ROUNDS(suite, "memory", TAG_NATIVE, PAGE_SIZES, the_heap_grows_in_few_steps,
               ever_larger_spans_leave_little_address_space_behind,
               a_span_can_be_released_without_a_new_record,
               a_kernel_page_goes_back_with_the_last_of_its_parts,
               an_impossible_request_costs_nothing,
               a_request_that_a_trim_makes_room_for_is_told_so);
    ADD_ROUNDS(suite, "zeroes", TAG_NATIVE, 2 * PAGE_SIZES,
               a_sparse_zeroed_span_stays_out_of_memory);
    ADD_CASE(suite, "checker", nullptr, the_checker_notices_damage);
    return suite;
}
