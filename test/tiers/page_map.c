/* The radix tree from pages to spans, on page numbers that stand for no memory. */
#include "heap/page_map.h"
#include "support/resident.h"
#include "tiers/fixture.h"

/* The pages that one leaf covers, and one level above it. */
#define LEAF_PAGES ((uintptr_t)1 << 12)
#define MIDDLE_PAGES (LEAF_PAGES * LEAF_PAGES)

static struct tn_span spans[16];

static void set_all(uintptr_t first_page, size_t pages, struct tn_span *span)
{
    for (size_t i = 0; i < pages; i++)
        tn_page_map_set(first_page + i, span);
}

START_TEST(the_map_agrees_with_an_array)
{
    begin_round(_i);
    static struct tn_span *model[4 * LEAF_PAGES];
    const uintptr_t base = MIDDLE_PAGES - COUNT_OF(model) / 2 + 7;
    REQUIRE(tn_page_map_reserve(base, COUNT_OF(model)));
    for (size_t step = 0; step < 200; step++) {
        const size_t first = random_below(COUNT_OF(model));
        const size_t pages = random_size(COUNT_OF(model) - first);
        struct tn_span *const span = random_below(3) ? &spans[step % COUNT_OF(spans)] : nullptr;
        if (span)
            set_all(base + first, pages, span);
        else
            tn_page_map_forget(base + first, pages);
        /* A forgotten entry may stay. */
        for (size_t i = first; i < first + pages; i++)
            if (span || !tn_page_map_get(base + i))
                model[i] = span;
        for (size_t i = 0; i < COUNT_OF(model); i++)
            REQUIRE(tn_page_map_get(base + i) == model[i]);
    }
}
END_TEST

START_TEST(no_two_pages_share_an_entry)
{
    begin_round(_i);
    const unsigned page_bits = (unsigned)tn_min(8 * sizeof(uintptr_t), 48) - TN_PAGE_SHIFT;
    REQUIRE(tn_page_map_reserve(0, 1));
    tn_page_map_set(0, &spans[0]);
    for (unsigned bit = 0; bit < 8 * sizeof(uintptr_t); bit++) {
        const uintptr_t page = (uintptr_t)1 << bit;
        REQUIRE(tn_page_map_get(page) == nullptr);
        if (bit < page_bits) {
            REQUIRE(tn_page_map_reserve(page, 1));
            tn_page_map_set(page, &spans[1]);
            REQUIRE(tn_page_map_get(page) == &spans[1]);
        }
    }
    REQUIRE(tn_page_map_get(0) == &spans[0] && tn_page_map_get(UINTPTR_MAX) == nullptr);
}
END_TEST

START_TEST(a_refused_reservation_can_be_made_again)
{
    begin_round(_i);
    const size_t pages = 2 * LEAF_PAGES;
    refuse_after(TN_OS_MAP, 0);
    REQUIRE(!tn_page_map_reserve(1, pages) && tn_page_map_get(pages) == nullptr);
    refuse_after(TN_OS_MAP, 1);
    REQUIRE(tn_page_map_reserve(1, pages) && tn_page_map_reserve(2, pages));
    set_all(1, pages, spans);
    REQUIRE(tn_page_map_get(1) == spans && tn_page_map_get(pages) == spans);
}
END_TEST

START_TEST(every_page_of_a_covered_span_leads_to_it)
{
    begin_round(_i);
    const uintptr_t base = MIDDLE_PAGES - 2 * LEAF_PAGES;
    REQUIRE(tn_page_map_reserve(base, 4 * LEAF_PAGES));
    static struct tn_span covered[100];
    for (struct tn_span *span = covered; span < covered + COUNT_OF(covered); span++) {
        const uintptr_t first = base + random_below(8) * TN_HUGE_PAGE_PAGES + random_below(2);
        const size_t pages = random_below(20) * TN_HUGE_PAGE_PAGES + random_size(600);
        tn_span_place(span, first, pages);
        tn_page_map_cover(span);
        REQUIRE(tn_page_map_get(first) == span && tn_page_map_get(first + pages - 1) == span);
        for (uintptr_t page = first - 1; page <= first + pages; page++)
            REQUIRE((tn_page_map_get(page) == span || tn_page_map_get_coarse(page) == span) ==
                    (page - first < pages));
    }
}
END_TEST

START_TEST(a_stock_serves_any_range_of_its_length)
{
    begin_round(_i);
    const uintptr_t first = MIDDLE_PAGES - 1;
    const size_t pages = LEAF_PAGES + 2;
    struct tn_page_map_stock stock;
    REQUIRE(tn_page_map_stock_up(&stock, pages));
    refuse_after(TN_OS_MAP, 0);
    tn_page_map_reserve_from(&stock, first, pages);
    REQUIRE(stock.next <= stock.end);
    set_all(first, pages, spans);
    REQUIRE(tn_page_map_get(first) == spans && tn_page_map_get(first + pages - 1) == spans);
}
END_TEST

START_TEST(forgetting_gives_the_maps_memory_back)
{
    const size_t pages = 4 * MIB / sizeof(void *);
    REQUIRE(tn_page_map_reserve(0, pages));
    set_all(0, pages, spans);
    const size_t full_bytes = resident_bytes();
    tn_page_map_forget(0, pages);
    ck_assert_uint_le(resident_bytes(), full_bytes - 3 * MIB);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("page map");
    ADD_ROUNDS(suite, "entries", nullptr, PAGE_SIZES, the_map_agrees_with_an_array,
               no_two_pages_share_an_entry, a_refused_reservation_can_be_made_again,
               every_page_of_a_covered_span_leads_to_it, a_stock_serves_any_range_of_its_length);
    ADD_CASE(suite, "memory", TAG_NATIVE, forgetting_gives_the_maps_memory_back);
    return suite;
}
