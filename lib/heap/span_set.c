#include "heap/span_set.h"

enum { LESSER, GREATER };

/* A parent outranks its branches. Ranks that look random keep the depth logarithmic; one round of
 * scattering leaves evenly spaced addresses too regular. */
static uint64_t rank_of(const struct tn_span *span)
{
    return tn_rescatter(tn_scatter(span->first_page));
}

/* The side of `pivot` on which `span` belongs. */
static unsigned side_of(const struct tn_span *span, const struct tn_span *pivot)
{
    if (span->pages != pivot->pages)
        return span->pages > pivot->pages ? GREATER : LESSER;
    return span->first_page > pivot->first_page ? GREATER : LESSER;
}

static void tree_add(struct tn_span **place, struct tn_span *span)
{
    while (*place && rank_of(*place) > rank_of(span))
        place = &(*place)->branch[side_of(span, *place)];

    /* The span takes this place, and the subtree that was here is split around it. */
    struct tn_span *rest = *place;
    struct tn_span **ends[2] = {&span->branch[LESSER], &span->branch[GREATER]};
    *place = span;
    while (rest) {
        const unsigned side = side_of(rest, span);
        *ends[side] = rest;
        ends[side] = &rest->branch[!side];
        rest = *ends[side];
    }
    *ends[LESSER] = *ends[GREATER] = nullptr;
}

static void tree_remove(struct tn_span **place, const struct tn_span *span)
{
    while (*place != span)
        place = &(*place)->branch[side_of(span, *place)];

    /* Its two branches are zipped together in its place. */
    struct tn_span *tops[2] = {span->branch[LESSER], span->branch[GREATER]};
    while (tops[LESSER] && tops[GREATER]) {
        const unsigned side = rank_of(tops[GREATER]) > rank_of(tops[LESSER]) ? GREATER : LESSER;
        *place = tops[side];
        place = &tops[side]->branch[!side];
        tops[side] = *place;
    }
    *place = tops[LESSER] ? tops[LESSER] : tops[GREATER];
}

void tn_span_set_add(struct tn_span_set *set, struct tn_span *span)
{
    TN_ADD(set->bytes, tn_span_bytes(span));
    if (span->pages >= TN_LISTED_SPAN_PAGES) {
        tree_add(&set->tree, span);
        return;
    }
    tn_list_push(&set->lists[span->pages], &span->link);
    set->lengths_present |= UINT64_C(1) << span->pages;
}

void tn_span_set_remove(struct tn_span_set *set, struct tn_span *span)
{
    TN_SUBTRACT(set->bytes, tn_span_bytes(span));
    if (span->pages >= TN_LISTED_SPAN_PAGES) {
        tree_remove(&set->tree, span);
        return;
    }
    tn_list_remove(&span->link);
    if (!set->lists[span->pages])
        set->lengths_present &= ~(UINT64_C(1) << span->pages);
}

struct tn_span *tn_span_set_take_listed(struct tn_span_set *set, size_t pages)
{
    struct tn_span *const span =
        pages < TN_LISTED_SPAN_PAGES ? (struct tn_span *)set->lists[pages] : nullptr;
    if (span)
        tn_span_set_remove(set, span);
    return span;
}

struct tn_span *tn_span_set_best_fit(const struct tn_span_set *set, size_t pages)
{
    const uint64_t adequate = pages < TN_LISTED_SPAN_PAGES ? set->lengths_present >> pages : 0;
    if (adequate)
        return (struct tn_span *)set->lists[pages + (size_t)__builtin_ctzll(adequate)];
    struct tn_span *best = nullptr;
    for (struct tn_span *span = set->tree; span;) {
        const bool fits = span->pages >= pages;
        if (fits)
            best = span;
        span = span->branch[fits ? LESSER : GREATER];
    }
    return best;
}

struct tn_span *tn_span_set_longest(const struct tn_span_set *set)
{
    struct tn_span *const span = tn_span_set_next_shorter(set, nullptr);
    if (span || !set->lengths_present)
        return span;
    return (struct tn_span *)set->lists[tn_log2(set->lengths_present)];
}

struct tn_span *tn_span_set_next_shorter(const struct tn_span_set *set,
                                         const struct tn_span *previous)
{
    struct tn_span *next = nullptr;
    for (struct tn_span *span = set->tree; span;) {
        const bool follows = !previous || side_of(previous, span) == GREATER;
        if (follows)
            next = span;
        span = span->branch[follows ? GREATER : LESSER];
    }
    return next;
}

const char *tn_span_set_verify(const struct tn_span_set *set,
                               const char *(*check_span)(const struct tn_span *span))
{
    const char *fault = nullptr;
    size_t bytes = 0;
    for (size_t pages = 0; pages < TN_LISTED_SPAN_PAGES; pages++) {
        if (!set->lists[pages] != !(set->lengths_present >> pages & 1))
            return "a span list's mark is wrong";
        for (const struct tn_link *link = set->lists[pages]; link && !fault; link = link->next) {
            const struct tn_span *const span = (const struct tn_span *)link;
            fault = span->pages == pages ? check_span(span) : "a span is on the wrong list";
            bytes += tn_span_bytes(span);
        }
    }
    /* A misplaced member is never reached, and so goes missing from the total. */
    for (const struct tn_span *span = nullptr;
         !fault && (span = tn_span_set_next_shorter(set, span));) {
        fault = check_span(span);
        for (unsigned side = LESSER; side <= GREATER; side++)
            if (span->branch[side] && rank_of(span->branch[side]) > rank_of(span))
                fault = "a span outranks its parent in the ordered set";
        bytes += tn_span_bytes(span);
    }
    if (!fault && bytes != set->bytes)
        fault = "a span set's total is wrong";
    return fault;
}
