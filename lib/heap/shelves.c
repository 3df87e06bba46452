#include "heap/shelves.h"

#include "heap/page_map.h"

enum {
    /* The most spans that one claim joins. More would lengthen the hold of the lock. */
    REACH_SPANS = 16,
    /* How far back from a kept span a run of neighbours may begin. */
    RUN_LEAD_SPANS = 4
};

struct tn_shelves tn_shelves = {
    .records = {.record_bytes = sizeof(struct tn_span), .lock = &tn_shelves.lock}};

struct tn_span *tn_shelves_describe_locked(uintptr_t first_page, size_t pages)
{
    /* A reader with a stale pointer may be looking at the record, so it must not be wiped. */
    struct tn_span *const span = tn_meta_take_spare(&tn_shelves.records);
    if (span)
        tn_span_place(span, first_page, pages);
    return span;
}

void tn_shelves_discard_locked(struct tn_span *span)
{
    tn_span_mark(span, TN_SPAN_UNUSED);
    tn_meta_give(&tn_shelves.records, span);
}

/* The span that has `page` at one of its ends, or NULL if the heap does not have that page. */
static struct tn_span *span_at(uintptr_t page)
{
    struct tn_span *const span = tn_page_map_get(page);
    return span && span->state != TN_SPAN_UNUSED && page - span->first_page < span->pages ? span
                                                                                          : nullptr;
}

struct tn_span *tn_shelves_at_locked(uintptr_t page)
{
    struct tn_span *const span = span_at(page);
    return span && span->state >= TN_SPAN_FREE ? span : nullptr;
}

size_t tn_shelves_count_neighbours_locked(const struct tn_span *span)
{
    return (size_t)(span_at(span->first_page - 1) != nullptr) +
           (span_at(tn_span_end(span)) != nullptr);
}

static void mark_ends_locked(struct tn_span *span, enum tn_span_state state)
{
    tn_span_mark(span, state);
    tn_page_map_set(span->first_page, span);
    tn_page_map_set(tn_span_end(span) - 1, span);
}

void tn_shelves_adopt_locked(struct tn_span *span)
{
    tn_shelves.mapped_bytes += tn_span_bytes(span);
    tn_shelves.islands = tn_shelves.islands + 1 - tn_shelves_count_neighbours_locked(span);
}

void tn_shelves_disown_locked(struct tn_span *span)
{
    tn_span_mark(span, TN_SPAN_UNUSED);
    tn_shelves.mapped_bytes -= tn_span_bytes(span);
    tn_shelves.islands = tn_shelves.islands + tn_shelves_count_neighbours_locked(span) - 1;
}

static void absorb_locked(struct tn_span *span, struct tn_span *neighbour)
{
    tn_span_set_remove(tn_shelf(neighbour->state), neighbour);
    tn_span_place(span, tn_min(span->first_page, neighbour->first_page),
                  span->pages + neighbour->pages);
    tn_shelves_discard_locked(neighbour);
}

static void shelve_locked(struct tn_span *span, enum tn_span_state state)
{
    mark_ends_locked(span, state);
    tn_span_set_add(tn_shelf(state), span);
}

void tn_shelves_put_locked(struct tn_span *span, enum tn_span_state state)
{
    /* Readers must stop trusting the span before its extent changes. */
    tn_span_mark(span, TN_SPAN_MOVING);
    struct tn_span *const neighbours[2] = {span_at(span->first_page - 1),
                                           span_at(tn_span_end(span))};
    for (size_t side = 0; side < 2; side++)
        if (neighbours[side] && neighbours[side]->state == state)
            absorb_locked(span, neighbours[side]);
    shelve_locked(span, state);
}

void tn_shelves_make_free_locked(enum tn_span_state shelf, size_t count)
{
    for (; count > 0 && tn_shelf_bytes(shelf) > 0; count--) {
        struct tn_span *const span = tn_span_set_longest(tn_shelf(shelf));
        tn_span_set_remove(tn_shelf(shelf), span);
        tn_shelves_put_locked(span, TN_SPAN_FREE);
    }
}

/* Narrows a shelved span, and takes it off its shelf. Its state and its ends in the page map are
 * left to the caller. */
TN_FAST bool narrow_locked(struct tn_span *span, uintptr_t first_page, size_t pages)
{
    const enum tn_span_state state = span->state;
    const size_t head_pages = first_page - span->first_page;
    const size_t tail_pages = span->pages - head_pages - pages;
    if (tn_shelves.records.spare_records < (size_t)(head_pages > 0) + (tail_pages > 0))
        return false;
    tn_span_set_remove(tn_shelf(state), span);
    if (head_pages > 0)
        shelve_locked(tn_shelves_describe_locked(span->first_page, head_pages), state);
    if (tail_pages > 0)
        shelve_locked(tn_shelves_describe_locked(first_page + pages, tail_pages), state);
    tn_span_place(span, first_page, pages);
    return true;
}

bool tn_shelves_cut_locked(struct tn_span *span, uintptr_t first_page, size_t pages)
{
    if (!narrow_locked(span, first_page, pages))
        return false;
    mark_ends_locked(span, TN_SPAN_MOVING);
    return true;
}

bool tn_shelves_reach_locked(const struct tn_span *first, size_t pages)
{
    const struct tn_span *span = first;
    for (unsigned count = 0; span && count < REACH_SPANS; count++) {
        if (tn_span_end(span) - first->first_page >= pages)
            return true;
        span = tn_shelves_at_locked(tn_span_end(span));
    }
    return false;
}

struct tn_span *tn_shelves_run_around_locked(struct tn_span *span, size_t pages)
{
    for (unsigned count = 0; count < RUN_LEAD_SPANS; count++) {
        struct tn_span *const previous = tn_shelves_at_locked(span->first_page - 1);
        if (!previous || previous->state == TN_SPAN_RETURNED)
            break;
        span = previous;
    }
    return tn_shelves_reach_locked(span, pages) ? span : nullptr;
}

static size_t returned_bytes_of(const struct tn_span *part)
{
    return part->state == TN_SPAN_RETURNED ? tn_span_bytes(part) : 0;
}

struct tn_span *tn_shelves_claim_locked(struct tn_span *first, size_t pages, size_t *returned_bytes)
{
    const uintptr_t first_page = first->first_page;
    struct tn_span *span = first;
    while (tn_span_end(span) - first_page < pages)
        span = tn_page_map_get(tn_span_end(span));
    /* Only the last part is cut, so that comes first: nothing can fail afterwards. */
    if (!narrow_locked(span, span->first_page, first_page + pages - span->first_page))
        return nullptr;
    *returned_bytes += returned_bytes_of(span);
    while (span->first_page != first_page) {
        struct tn_span *const part = tn_page_map_get(span->first_page - 1);
        *returned_bytes += returned_bytes_of(part);
        absorb_locked(span, part);
    }
    return span;
}

void tn_shelves_hand_out_locked(struct tn_span *span, enum tn_span_state state)
{
    span->unused_blocks = nullptr;
    span->used_blocks = 0;
    atomic_store_explicit(&span->serial, ++tn_shelves.last_serial, memory_order_release);
    tn_span_mark(span, state);
    tn_page_map_cover(span);
}

static const char *verify_shelved(const struct tn_span *span)
{
    if (span->state < TN_SPAN_FREE)
        return "a span in use is shelved";
    if (tn_page_map_get(span->first_page) != span || tn_page_map_get(tn_span_end(span) - 1) != span)
        return "a free span's ends are not in the page map";
    const struct tn_span *const next = span_at(tn_span_end(span));
    return next && next->state == span->state && span->state != TN_SPAN_RECENT
               ? "neighbouring spans are not joined"
               : nullptr;
}

const char *tn_shelves_verify(void)
{
    size_t bytes = tn_shelves.out_bytes;
    for (size_t i = 0; i < TN_SHELF_COUNT; i++)
        bytes += tn_shelves.sets[i].bytes;
    if (bytes != tn_shelves.mapped_bytes)
        return "the spans do not add up to the mapped bytes";
    if ((tn_shelves.islands == 0) != (bytes == 0) || tn_shelves.islands > bytes >> TN_PAGE_SHIFT)
        return "the count of islands is wrong";
    const char *fault = nullptr;
    for (size_t i = 0; i < TN_SHELF_COUNT && !fault; i++)
        fault = tn_span_set_verify(&tn_shelves.sets[i], verify_shelved);
    return fault;
}
