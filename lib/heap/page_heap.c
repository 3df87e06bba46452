#include "heap/page_heap.h"

#include "heap/budget.h"
#include "heap/eviction.h"
#include "heap/regions.h"
#include "heap/shelves.h"
#include "heap/zeroing.h"
#include "os/checking.h"
#include "os/os.h"
#include "os/poison.h"

/* Joining a span and cutting it out again is most of the cost of a give and a take, so this much of
 * what was given last stays unjoined. More would take too long to join in one hold of the lock. */
static constexpr size_t MAX_RECENT_BYTES = (TN_LISTED_SPAN_PAGES - 1) * TN_PAGE_BYTES;

enum {
    /* The spans of a chain that one hold of the lock takes back: a few microseconds' work. */
    SPANS_PER_HOLD = 32,
    /* A search for a run tries one span for so many of its pages, which costs far less than their
     * faults; and no more than makes a short hold of the lock. */
    PAGES_PER_RUN_TRIED = 16,
    MAX_RUNS_TRIED = 32
};

/* Eviction leaves a long block in parts on different shelves, so this looks for a run around the
 * longest spans of one. */
static struct tn_span *find_run_locked(enum tn_span_state shelf, size_t pages)
{
    struct tn_span *span = tn_span_set_longest(tn_shelf(shelf));
    for (size_t left = tn_min(1 + pages / PAGES_PER_RUN_TRIED, MAX_RUNS_TRIED); span && left > 0;
         left--) {
        struct tn_span *const first = tn_shelves_run_around_locked(span, pages);
        if (first)
            return first;
        span = tn_span_set_next_shorter(tn_shelf(shelf), span);
    }
    return nullptr;
}

/* Returns a span that has `pages` within reach when no free one does, or NULL. Memory that may
 * still be resident comes first. Drops the lock to map or fill. */
static TN_SLOW struct tn_span *find_further_locked(size_t pages, bool is_dense)
{
    tn_shelves_make_free_locked(TN_SPAN_RECENT, SIZE_MAX);
    struct tn_span *span = tn_span_set_best_fit(tn_shelf(TN_SPAN_FREE), pages);
    if (!span)
        span = tn_span_set_best_fit(tn_shelf(TN_SPAN_STUCK), pages);
    if (!span)
        span = tn_span_set_best_fit(tn_shelf(TN_SPAN_LAZY), pages);
    if (!span && is_dense &&
        tn_shelf_bytes(TN_SPAN_FREE) + TN_HUGE_PAGE_BYTES <= tn_eviction_dirty_share()) {
        tn_regions_add_huge_page_locked();
        span = tn_span_set_best_fit(tn_shelf(TN_SPAN_FREE), pages);
    }
    if (!span)
        span = find_run_locked(TN_SPAN_LAZY, pages);
    if (!span)
        span = find_run_locked(TN_SPAN_FREE, pages);
    if (!span)
        span = tn_span_set_best_fit(tn_shelf(TN_SPAN_RETURNED), pages);
    return span ? span : tn_regions_grow_locked(pages);
}

static struct tn_span *find_and_claim_locked(size_t pages, bool is_dense, size_t *returned_bytes)
{
    struct tn_span *span = tn_span_set_best_fit(tn_shelf(TN_SPAN_FREE), pages);
    if (!span)
        span = find_further_locked(pages, is_dense);
    return span ? tn_shelves_claim_locked(span, pages, returned_bytes) : nullptr;
}

struct tn_span *tn_pages_take(size_t pages, enum tn_span_state state,
                              struct tn_page_request *request)
{
    const size_t bytes = pages << TN_PAGE_SHIFT;
    size_t returned_bytes = 0;
    tn_shelves_lock();
    struct tn_span *span = tn_span_set_take_listed(tn_shelf(TN_SPAN_RECENT), pages);
    const bool is_recent = span != nullptr;
    if (!is_recent)
        span = find_and_claim_locked(pages, request->is_dense, &returned_bytes);
    if (!span) {
        tn_shelves_unlock();
        return nullptr;
    }
    tn_shelves_hand_out_locked(span, state);
    TN_ADD(tn_shelves.out_bytes, bytes);
    tn_budget_note_demand_locked(tn_shelves.out_bytes);
    if (!is_recent) {
        /* If zeroing would have released lazy pages, keeping some would not have paid. */
        if (!request->wants_zeroes || bytes <= TN_MAX_REWRITTEN_BYTES)
            tn_evict_for_faults_locked(span, returned_bytes);
        tn_evict_dirty_locked(); /* a huge page or a locked region adds dirty memory */
    }
    tn_shelves_unlock();
    request->is_zero = returned_bytes == bytes;
    return span;
}

/* Takes back the first few spans of a chain, and returns the rest. The blocks are read before the
 * lock is taken, since each is likely to miss the processor's cache. */
static struct tn_block *give_some(struct tn_block *chain)
{
    struct tn_span *spans[SPANS_PER_HOLD];
    size_t count = 0;
    size_t bytes = 0;
    for (; chain && count < SPANS_PER_HOLD && bytes < TN_EVICTION_STEP_BYTES; chain = chain->next) {
        struct tn_span *const span = tn_pages_span_of(chain);
        if (!span)
            continue;
        if (tn_checking_may_be_on())
            tn_poison_allow(chain, tn_span_bytes(span));
        bytes += tn_span_bytes(span);
        spans[count++] = span;
    }
    tn_shelves_lock();
    TN_SUBTRACT(tn_shelves.out_bytes, bytes);
    tn_budget_note_demand_locked(tn_shelves.out_bytes);
    if (tn_shelf_bytes(TN_SPAN_RECENT) + bytes > MAX_RECENT_BYTES)
        tn_shelves_make_free_locked(TN_SPAN_RECENT, SIZE_MAX);
    for (size_t i = 0; i < count; i++) {
        if (bytes <= MAX_RECENT_BYTES) {
            tn_span_mark(spans[i], TN_SPAN_RECENT);
            tn_span_set_add(tn_shelf(TN_SPAN_RECENT), spans[i]);
        } else {
            tn_budget_note_given_locked(tn_span_bytes(spans[i]));
            tn_shelves_put_locked(spans[i], TN_SPAN_FREE);
        }
    }
    if (chain)
        tn_evict_most_dirty_locked();
    else
        tn_evict_dirty_locked();
    tn_shelves_unlock();
    return chain;
}

void tn_pages_give(struct tn_block *chain)
{
    if (!chain)
        tn_pages_settle();
    while (chain)
        chain = give_some(chain);
}

bool tn_pages_could_fit_after_trim(size_t bytes)
{
    /* At the very best a trim makes room for as much as the heap has now. */
    const size_t lacking_bytes = tn_excess(bytes, tn_pages_totals().mapped_bytes);
    void *const probe = lacking_bytes > 0 ? tn_os_map(lacking_bytes, 1) : nullptr;
    if (probe)
        tn_os_unmap(probe, tn_round_up(lacking_bytes, tn_os_page_bytes()));
    return probe || lacking_bytes == 0;
}

void tn_pages_settle(void)
{
    if (tn_shelves_dirty_bytes() <= tn_eviction_dirty_share() &&
        tn_shelf_bytes(TN_SPAN_LAZY) <= tn_budget_extra() && !tn_regions_owe_unmapping())
        return;
    tn_shelves_lock();
    tn_evict_dirty_locked();
    tn_evict_lazy_locked();
    tn_shelves_unlock();
}

static void tidy_and_unlock(void)
{
    tn_regions_unmap_all_locked();
    tn_meta_shrink(&tn_shelves.records);
    tn_shelves_unlock();
}

size_t tn_pages_release_all(void)
{
    tn_shelves_lock();
    tn_eviction_retry_stuck_locked();
    const size_t released_bytes = tn_evict_all_locked();
    tidy_and_unlock();
    return released_bytes;
}

void tn_pages_end_epoch(void)
{
    tn_shelves_lock();
    tn_budget_end_epoch_locked(tn_shelves.out_bytes);
    tn_evict_lazy_locked();
    tn_eviction_retry_stuck_locked();
    tn_evict_dirty_locked();
    tidy_and_unlock();
}

static size_t shelf_bytes_in(const struct tn_shelves *shelves, enum tn_span_state state)
{
    return TN_LOAD(shelves->sets[state - TN_SPAN_FREE].bytes);
}

struct tn_page_totals tn_pages_totals_in(const struct tn_shelves *shelves)
{
    struct tn_page_totals totals = {.out_bytes = TN_LOAD(shelves->out_bytes),
                                    .lazy_bytes = shelf_bytes_in(shelves, TN_SPAN_LAZY),
                                    .returned_bytes = shelf_bytes_in(shelves, TN_SPAN_RETURNED)};
    totals.free_bytes = shelf_bytes_in(shelves, TN_SPAN_FREE) +
                        shelf_bytes_in(shelves, TN_SPAN_RECENT) +
                        shelf_bytes_in(shelves, TN_SPAN_STUCK) + totals.lazy_bytes;
    totals.mapped_bytes = totals.out_bytes + totals.free_bytes + totals.returned_bytes;
    return totals;
}

struct tn_page_totals tn_pages_totals(void)
{
    return tn_pages_totals_in(&tn_shelves);
}

const char *tn_pages_verify(void)
{
    return tn_shelves_verify();
}
