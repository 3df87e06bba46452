#include "tiers/runs.h"

#include "heap/shelves.h"
#include "heap/zeroing.h"

#include <stdlib.h>

struct run try_take(size_t pages, struct tn_page_request request)
{
    const struct tn_span *const span = tn_pages_take(pages, TN_SPAN_WHOLE, &request);
    if (!span)
        return (struct run){};
    REQUIRE(span->pages == pages && span->state == TN_SPAN_WHOLE);
    if (request.wants_zeroes && !request.is_zero)
        tn_zero(tn_span_start(span), tn_span_bytes(span));
    return (struct run){tn_span_start(span), tn_span_bytes(span)};
}

struct run take_untouched(size_t pages)
{
    const struct run run = try_take(pages, PLAIN);
    REQUIRE(run.start != nullptr);
    return run;
}

struct run take(size_t pages)
{
    const struct run run = take_untouched(pages);
    memset(run.start, 1, run.bytes);
    return run;
}

void give(struct run run)
{
    struct tn_block *const block = (struct tn_block *)run.start;
    REQUIRE(block != nullptr);
    block->next = nullptr;
    tn_pages_give(block);
}

void require_settled(size_t out_bytes)
{
    const struct tn_page_totals totals = tn_pages_totals();
    const size_t dirty_bytes =
        totals.free_bytes - totals.lazy_bytes - tn_shelf_bytes(TN_SPAN_STUCK);
    REQUIRE(totals.out_bytes == out_bytes && totals.mapped_bytes == tn_shelves.mapped_bytes);
    REQUIRE(dirty_bytes <= tn_excess(tn_budget_dirty_ceiling(), tn_budget_granted()));
    REQUIRE(totals.lazy_bytes <= tn_budget_ceiling() - tn_budget_dirty_ceiling());
    REQUIRE(kernel.calls_under_lock == 0);
    REQUIRE_SOUND(tn_pages_verify());
}

size_t proc_bytes(const char *path, const char *field)
{
    FILE *const file = fopen(path, "r");
    REQUIRE(file != nullptr);
    char line[256];
    do
        REQUIRE(fgets(line, sizeof line, file) != nullptr);
    while (strncmp(line, field, strlen(field)) != 0);
    fclose(file);
    return strtoul(line + strlen(field), nullptr, 10) * KIB;
}
