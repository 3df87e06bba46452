/* The page heap, with no cache above it. */
#include "heap/heap.h"
#include "heap/page_map.h"
#include "heap/span_set.h"
#include "tiers/fixture.h"

struct run {
    char *start;
    size_t bytes;
    bool is_zeroed;
};

static struct run try_take(size_t pages, bool is_dense)
{
    struct tn_page_request request = {.is_dense = is_dense,
                                      .must_be_zero = pages % 8 == 0 && pages < 1000};
    const struct tn_span *const span = tn_pages_take(pages, TN_SPAN_WHOLE, &request);
    if (!span)
        return (struct run){0};
    REQUIRE(span->pages == pages && span->state == TN_SPAN_WHOLE);
    return (struct run){tn_span_start(span), tn_span_bytes(span), request.must_be_zero};
}

/* Takes pages, and makes them resident. */
static struct run take(size_t pages)
{
    const struct run run = try_take(pages, false);
    REQUIRE(run.start != NULL);
    memset(run.start, 1, run.bytes);
    return run;
}

static void give(struct run run)
{
    struct tn_block *const block = (struct tn_block *)run.start;
    REQUIRE(block != NULL);
    block->next = NULL;
    tn_pages_give(block);
}

static void require_settled(size_t out_bytes)
{
    const struct tn_page_totals totals = tn_pages_totals();
    REQUIRE(totals.out_bytes == out_bytes);
    REQUIRE(totals.free_bytes <= tn_excess(tn_budget_ceiling(), tn_budget_granted()));
    REQUIRE_SOUND(tn_pages_verify());
}

/* The last word of each page says who has it. */
static size_t *stamp_at(struct run run, size_t offset)
{
    return (size_t *)(run.start + offset + TN_PAGE_BYTES) - 1;
}

static void stamp(struct run run, size_t holder)
{
    const uintptr_t zeroed_from = tn_round_up((uintptr_t)run.start, tn_os_page_bytes());
    const uintptr_t zeroed_to = tn_round_down((uintptr_t)run.start + run.bytes, tn_os_page_bytes());
    for (size_t offset = 0; offset < run.bytes; offset += TN_PAGE_BYTES) {
        size_t *const word = stamp_at(run, offset);
        if (run.is_zeroed && (uintptr_t)word >= zeroed_from && (uintptr_t)word < zeroed_to)
            REQUIRE(*word == 0);
        *word = holder;
    }
}

static void check_and_give(struct run run, size_t holder)
{
    for (size_t offset = 0; offset < run.bytes; offset += TN_PAGE_BYTES) {
        REQUIRE(*stamp_at(run, offset) == holder);
        REQUIRE(tn_pages_block_of(stamp_at(run, offset)) == (void *)run.start);
    }
    give(run);
    REQUIRE(!tn_pages_span_of(run.start) && !tn_pages_block_of(run.start + run.bytes / 2));
}

static void disturb(bool may_refuse)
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
    tn_budget_repay(tn_budget_granted());
    tn_budget_fix_ceiling(random_below(16 * MIB));
    tn_budget_grant(1, random_size(8 * MIB));
    tn_pages_settle();
}

START_TEST(spans_agree_with_a_model)
{
    begin_round(_i);
    const bool may_refuse = _i >= PAGE_SIZES;
    static struct run runs[100];
    size_t out_bytes = 0;
    for (size_t step = 0; step < 3000; step++) {
        const size_t i = random_below(COUNT_OF(runs));
        if (runs[i].start) {
            check_and_give(runs[i], i + 1);
            out_bytes -= runs[i].bytes;
            runs[i] = (struct run){0};
        } else {
            runs[i] = try_take(random_size(step % 16 ? 100 : 1000), random_below(8) == 0);
            REQUIRE(runs[i].start || may_refuse);
            stamp(runs[i], i + 1);
            out_bytes += runs[i].bytes;
        }
        if (random_below(50) == 0)
            disturb(may_refuse);
        require_settled(out_bytes);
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
    static const size_t lengths[] = {100, 5, 70, 9};
    struct run holes[COUNT_OF(lengths)];
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        holes[i] = take(lengths[i]);
        take(1);
    }
    for (size_t i = 0; i < COUNT_OF(holes); i++)
        give(holes[i]);
    REQUIRE(take(6).start == holes[3].start && take(10).start == holes[2].start);
    REQUIRE(take(71).start == holes[0].start && take(5).start == holes[1].start);
}
END_TEST

START_TEST(a_block_from_elsewhere_is_ignored)
{
    begin_round(_i);
    struct tn_block stranger = {.next = (struct tn_block *)take(3).start};
    stranger.next->next = NULL;
    REQUIRE(!tn_pages_span_of(&stranger) && !tn_pages_block_of(NULL));
    tn_pages_give(&stranger);
    require_settled(0);
}
END_TEST

START_TEST(the_heap_grows_in_few_steps)
{
    begin_round(_i);
    for (size_t i = 0; i < 128; i++)
        REQUIRE(try_take(MIB / TN_PAGE_BYTES, false).start);
    ck_assert_uint_le(kernel.calls[TN_OS_MAP], 32); /* the page map's leaves are among them */
    ck_assert_uint_le(tn_pages_totals().mapped_bytes, 192 * MIB);

    /* A 32-bit address space may have room for one largest block, but not for two. */
    const struct run largest = try_take(TN_MAX_BLOCK_BYTES / TN_PAGE_BYTES, false);
    REQUIRE(!largest.start || sizeof(size_t) == sizeof(uint32_t));
    const size_t mapped_bytes = tn_pages_totals().mapped_bytes;
    REQUIRE(!try_take(TN_MAX_BLOCK_BYTES / TN_PAGE_BYTES, false).start);
    REQUIRE(tn_pages_totals().mapped_bytes == mapped_bytes);
    require_settled(128 * MIB + largest.bytes);
}
END_TEST

START_TEST(ever_larger_spans_leave_little_address_space_behind)
{
    begin_round(_i);
    for (size_t bytes = 32 * MIB; bytes < 64 * MIB; bytes += MIB) {
        give(try_take(bytes / TN_PAGE_BYTES, false));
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
        runs[i] = try_take(1, false);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        give(runs[i]);
    ck_assert_uint_ge(tn_pages_totals().free_bytes, 3 * MIB);
    ck_assert_uint_le(kernel.calls[TN_OS_RELEASE], COUNT_OF(runs) / 16);
}
END_TEST

START_TEST(a_failed_release_is_not_passed_off_as_zeroes)
{
    begin_round(_i);
    const struct run run = take(64);
    REQUIRE(run.is_zeroed);
    refuse_after(TN_OS_RELEASE, 0);
    refuse_after(TN_OS_UNMAP, 0);
    give(run);
    tn_pages_release_all();
    const struct run again = try_take(64, false);
    REQUIRE(again.start == run.start && is_filled(again.start, again.bytes, 0));
}
END_TEST

START_TEST(nor_is_a_kernel_page_that_failed_to_go_back_in_parts)
{
    begin_round(_i);
    struct run parts[16];
    tn_budget_fix_ceiling(0);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = take(1);
    refuse_after(TN_OS_RELEASE, 0);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        give(parts[i]);
    const struct run again = try_take(COUNT_OF(parts), false);
    REQUIRE(again.start == parts[0].start && is_filled(again.start, again.bytes, 0));
}
END_TEST

START_TEST(a_span_can_be_released_without_a_new_record)
{
    begin_round(_i);
    const struct run large = take(4 * MIB / TN_PAGE_BYTES);
    const struct run arena = try_take(768 * MIB / TN_PAGE_BYTES, false);
    give(arena);
    refuse_after(TN_OS_MAP, 0);
    size_t out_bytes = 0;
    for (struct run run; (run = try_take(1, false)).start;)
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
    REQUIRE(try_take(1, true).start && kernel.calls[TN_OS_HUGE_PAGES] == 0);
    tn_budget_fix_ceiling(TN_HUGE_PAGE_BYTES);
    refuse_after(TN_OS_HUGE_PAGES, 0);
    REQUIRE(try_take(1, true).start && kernel.calls[TN_OS_HUGE_PAGES] == 1);
    REQUIRE(tn_pages_totals().free_bytes == 0);
    stop_refusing(TN_OS_HUGE_PAGES);
    const struct run run = try_take(1, true);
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
    const struct run run = take(3);
    struct tn_span *const neighbour = tn_pages_span_of(take(1).start);
    give(run);
    struct tn_span *const span = tn_page_map_get(tn_page_of(run.start));
    struct tn_span_set *const set =
        (void *)((char *)(span->link.back - span->pages) - offsetof(struct tn_span_set, lists));
    REQUIRE_NOTICED(tn_pages_verify(), set->bytes, 0, "do not add up");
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
    ADD_ROUNDS(suite, "model", NULL, 2 * PAGE_SIZES, spans_agree_with_a_model);
    ADD_ROUNDS(suite, "spans", NULL, PAGE_SIZES, neighbours_join_in_any_order,
               the_best_resident_fit_is_taken_first, a_block_from_elsewhere_is_ignored,
               a_run_of_frees_makes_few_system_calls, a_failed_release_is_not_passed_off_as_zeroes,
               nor_is_a_kernel_page_that_failed_to_go_back_in_parts,
               huge_pages_are_for_dense_requests_within_the_budget);
    ADD_ROUNDS(suite, "memory", TAG_NATIVE, PAGE_SIZES, the_heap_grows_in_few_steps,
               ever_larger_spans_leave_little_address_space_behind,
               a_span_can_be_released_without_a_new_record,
               a_kernel_page_goes_back_with_the_last_of_its_parts);
    ADD_CASE(suite, "checker", NULL, the_checker_notices_damage);
    return suite;
}
