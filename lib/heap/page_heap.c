#include "heap/page_heap.h"

#include "heap/budget.h"
#include "heap/meta.h"
#include "heap/page_map.h"
#include "heap/span_set.h"
#include "os/checking.h"
#include "os/lock.h"
#include "os/os.h"
#include "os/poison.h"
#include "os/sanitizer.h"

#include <string.h>

/* The heap grows by half of itself, within these bounds: small steps use up the kernel's count of
 * mappings, and large ones the process's limit on address space. */
#define MIN_GROWTH_BYTES TN_HUGE_PAGE_BYTES
#define MAX_GROWTH_BYTES (64 * TN_MIB)

/* Shorter spans stay mapped, since each hole costs the kernel a mapping. */
#define MIN_UNMAP_BYTES TN_MIB

/* Releasing goes this far below the ceiling, so that a long run of frees makes few system calls. */
#define RELEASE_STEP_BYTES (2 * TN_MIB)
#define RELEASE_STEPS_PER_CEILING 8U

#define HUGE_PAGE_PAGES (TN_HUGE_PAGE_BYTES >> TN_PAGE_SHIFT)

static struct tn_lock lock;

static atomic_size_t pins; /* any thread */
static _Thread_local __attribute__((tls_model("initial-exec"))) size_t own_pins;

/* All under the lock. */
static struct tn_meta span_records = {.record_bytes = sizeof(struct tn_span)};
static struct tn_span_set free_spans;
static struct tn_span_set returned_spans;
static size_t out_bytes;
static size_t mapped_bytes;
static bool has_failed_to_release; /* so returned spans may not be zero */

static struct tn_span_set *set_of(enum tn_span_state state)
{
    return state == TN_SPAN_FREE ? &free_spans : &returned_spans;
}

static size_t pages_per_kernel_page(void)
{
    return tn_os_page_bytes() >> TN_PAGE_SHIFT;
}

static uintptr_t end_page_of(const struct tn_span *span)
{
    return span->first_page + span->pages;
}

static void discard_locked(struct tn_span *span)
{
    span->state = TN_SPAN_UNUSED;
    tn_meta_give(&span_records, span);
}

/* The span in `state` that has `page` at one of its ends, or NULL. */
static struct tn_span *neighbour_at(uintptr_t page, enum tn_span_state state)
{
    struct tn_span *const span = tn_page_map_get(page);
    return span && span->state == state && page - span->first_page < span->pages ? span : NULL;
}

static void absorb_locked(struct tn_span *span, struct tn_span *neighbour)
{
    if (!neighbour)
        return;
    tn_span_set_remove(set_of(neighbour->state), neighbour);
    span->first_page = tn_min(span->first_page, neighbour->first_page);
    span->pages += neighbour->pages;
    discard_locked(neighbour);
}

/* Puts a span that is in no set into the one for `state`, as it is. */
static void shelve_locked(struct tn_span *span, enum tn_span_state state)
{
    span->state = (uint8_t)state;
    tn_page_map_set(span->first_page, 1, span);
    tn_page_map_set(end_page_of(span) - 1, 1, span);
    tn_span_set_add(set_of(state), span);
}

static void join_and_shelve_locked(struct tn_span *span, enum tn_span_state state)
{
    absorb_locked(span, neighbour_at(span->first_page - 1, state));
    absorb_locked(span, neighbour_at(end_page_of(span), state));
    shelve_locked(span, state);
}

/* Takes `pages` from `first_page` on out of a shelved span, and leaves the rest shelved. The caller
 * sets the result's state. Returns NULL, with nothing changed, if there is no record for a rest. */
static struct tn_span *cut_out_locked(struct tn_span *span, uintptr_t first_page, size_t pages)
{
    const struct tn_span sides[2] = {
        {.first_page = span->first_page, .pages = first_page - span->first_page},
        {.first_page = first_page + pages, .pages = end_page_of(span) - first_page - pages}};
    struct tn_span *rests[2] = {NULL, NULL};
    for (size_t side = 0; side < 2; side++) {
        if (sides[side].pages > 0 && !(rests[side] = tn_meta_take(&span_records))) {
            if (rests[0])
                discard_locked(rests[0]);
            return NULL;
        }
    }
    tn_span_set_remove(set_of(span->state), span);
    for (size_t side = 0; side < 2; side++) {
        if (rests[side]) {
            *rests[side] = sides[side];
            shelve_locked(rests[side], span->state);
        }
    }
    span->first_page = first_page;
    span->pages = pages;
    return span;
}

static void unmap_long_spans_locked(void)
{
    const size_t unit_pages = pages_per_kernel_page();
    struct tn_span *span;
    while (pins == 0 && (span = tn_span_set_longest(&returned_spans)) &&
           tn_span_bytes(span) >= MIN_UNMAP_BYTES) {
        const uintptr_t first_page = tn_round_up(span->first_page, unit_pages);
        const size_t pages = tn_round_down(end_page_of(span), unit_pages) - first_page;
        if (!cut_out_locked(span, first_page, pages))
            return;
        if (!tn_os_unmap(tn_span_start(span), tn_span_bytes(span))) {
            join_and_shelve_locked(span, TN_SPAN_RETURNED);
            return;
        }
        mapped_bytes -= tn_span_bytes(span);
        tn_page_map_forget(first_page, pages);
        discard_locked(span);
    }
}

static bool map_locked(size_t bytes, size_t alignment)
{
    struct tn_span *const span = tn_meta_take(&span_records);
    if (!span)
        return false;
    bytes = tn_round_up(bytes, tn_max(alignment, tn_os_page_bytes()));
    void *const start = tn_os_map(bytes, alignment);
    span->first_page = tn_page_of(start);
    span->pages = bytes >> TN_PAGE_SHIFT;
    if (!start || !tn_page_map_reserve(span->first_page, span->pages)) {
        if (start)
            tn_os_unmap(start, bytes);
        discard_locked(span);
        return false;
    }
    tn_leak_note_roots(start, bytes);
    mapped_bytes += bytes;
    join_and_shelve_locked(span, TN_SPAN_RETURNED);
    return true;
}

/* A returned span of at least `pages`, mapped for the purpose if need be, or NULL. */
static struct tn_span *find_returned_locked(size_t pages)
{
    struct tn_span *const span = tn_span_set_best_fit(&returned_spans, pages);
    if (span)
        return span;
    /* Ever larger requests would otherwise leave ever more address space behind. */
    if (returned_spans.bytes > MAX_GROWTH_BYTES)
        unmap_long_spans_locked();
    const size_t bytes = pages << TN_PAGE_SHIFT;
    const size_t step_bytes = tn_min(tn_max(mapped_bytes / 2, MIN_GROWTH_BYTES), MAX_GROWTH_BYTES);
    if ((bytes >= step_bytes || !map_locked(step_bytes, TN_HUGE_PAGE_BYTES)) &&
        !map_locked(bytes, TN_PAGE_BYTES))
        return NULL;
    return tn_span_set_best_fit(&returned_spans, pages);
}

/* Turns one huge page of returned memory into free memory. Drops the lock meanwhile. */
static void add_huge_page_locked(void)
{
    struct tn_span *span = tn_span_set_best_fit(&returned_spans, HUGE_PAGE_PAGES);
    if (!span ||
        tn_round_up(span->first_page, HUGE_PAGE_PAGES) + HUGE_PAGE_PAGES > end_page_of(span))
        span = find_returned_locked(2 * HUGE_PAGE_PAGES - 1);
    if (!span ||
        !cut_out_locked(span, tn_round_up(span->first_page, HUGE_PAGE_PAGES), HUGE_PAGE_PAGES))
        return;
    span->state = TN_SPAN_MOVING;
    const bool is_lasting = tn_budget_would_keep_locked();
    tn_unlock(&lock);
    const bool is_resident = tn_os_fill_huge_page(tn_span_start(span), is_lasting);
    tn_lock(&lock);
    if (is_resident)
        tn_budget_note_faulted_locked(TN_HUGE_PAGE_BYTES, out_bytes + TN_HUGE_PAGE_BYTES);
    join_and_shelve_locked(span, is_resident ? TN_SPAN_FREE : TN_SPAN_RETURNED);
}

/* How many free bytes the page heap may keep. */
static size_t share_bytes(void)
{
    return tn_excess(tn_budget_ceiling(), tn_budget_granted());
}

static struct tn_span *find_locked(size_t pages, bool is_dense)
{
    struct tn_span *span = tn_span_set_best_fit(&free_spans, pages);
    if (!span && is_dense && free_spans.bytes + TN_HUGE_PAGE_BYTES <= share_bytes()) {
        add_huge_page_locked();
        span = tn_span_set_best_fit(&free_spans, pages);
    }
    return span ? span : find_returned_locked(pages);
}

struct tn_span *tn_pages_take(size_t pages, enum tn_span_state state,
                              const struct tn_page_request *request)
{
    bool is_zeroed = false;
    tn_lock(&lock);
    struct tn_span *span = find_locked(pages, request->is_dense);
    if (span && (span = cut_out_locked(span, span->first_page, pages))) {
        out_bytes += tn_span_bytes(span);
        tn_budget_note_demand_locked(out_bytes);
        if (span->state == TN_SPAN_RETURNED)
            tn_budget_note_faulted_locked(tn_span_bytes(span), out_bytes);
        is_zeroed = span->state == TN_SPAN_RETURNED && !has_failed_to_release &&
                    pages_per_kernel_page() == 1;
        span->state = (uint8_t)state;
        tn_page_map_set(span->first_page, pages, span);
    }
    tn_unlock(&lock);
    if (span && request->must_be_zero && !is_zeroed)
        memset(tn_span_start(span), 0, tn_span_bytes(span));
    if (request->is_dense)
        tn_pages_settle();
    return span;
}

/* A kernel page that `page` shares with its neighbours can go once they are all returned. */
static void release_shared_page_locked(const struct tn_span *joined, uintptr_t page)
{
    const size_t unit_pages = pages_per_kernel_page();
    const uintptr_t first_page = tn_round_down(page, unit_pages);
    if (first_page != page && first_page >= joined->first_page &&
        first_page + unit_pages <= end_page_of(joined) &&
        !tn_os_release((void *)(first_page << TN_PAGE_SHIFT), tn_os_page_bytes()))
        has_failed_to_release = true;
}

/* Releases a span that is in no set. Drops the lock meanwhile. */
static void release_locked(struct tn_span *span)
{
    const uintptr_t first_page = span->first_page;
    const uintptr_t end_page = end_page_of(span);
    span->state = TN_SPAN_MOVING;
    tn_unlock(&lock);
    const bool is_released = tn_os_release(tn_span_start(span), tn_span_bytes(span));
    tn_lock(&lock);
    has_failed_to_release |= !is_released;
    join_and_shelve_locked(span, TN_SPAN_RETURNED);
    release_shared_page_locked(span, first_page);
    release_shared_page_locked(span, end_page);

    /* The map's entries inside the joined span are no longer needed; some pages of them have just
     * become wholly so. */
    const size_t entries_per_page = tn_os_page_bytes() / sizeof(void *);
    const uintptr_t from =
        tn_max(tn_round_down(first_page - 1, entries_per_page), span->first_page + 1);
    const uintptr_t to = tn_min(tn_round_up(end_page + 1, entries_per_page), end_page_of(span) - 1);
    tn_page_map_forget(from, tn_excess(to, from));
}

/* Longest spans go first: they take the fewest system calls. Returns the bytes released. */
static size_t release_down_to_locked(size_t kept_bytes)
{
    /* Other threads go on freeing while the lock is dropped; what they add is theirs to release. */
    const size_t goal_bytes = tn_excess(free_spans.bytes, kept_bytes);
    size_t released_bytes = 0;
    while (released_bytes < goal_bytes && free_spans.bytes > kept_bytes) {
        struct tn_span *const span = tn_span_set_longest(&free_spans);
        const size_t excess_bytes = tn_round_up(free_spans.bytes - kept_bytes, TN_PAGE_BYTES);
        const size_t pages = tn_min(excess_bytes >> TN_PAGE_SHIFT, span->pages);
        if (!cut_out_locked(span, end_page_of(span) - pages, pages))
            tn_span_set_remove(&free_spans, span);
        released_bytes += tn_span_bytes(span);
        release_locked(span);
    }
    tn_meta_shrink(&span_records);
    return released_bytes;
}

void tn_pages_settle(void)
{
    const size_t share = share_bytes();
    if (free_spans.bytes <= share)
        return;
    const size_t step = tn_min(tn_budget_ceiling() / RELEASE_STEPS_PER_CEILING, RELEASE_STEP_BYTES);
    tn_lock(&lock);
    tn_budget_note_released_locked(release_down_to_locked(tn_excess(share, step)));
    tn_unlock(&lock);
}

static void take_back(struct tn_block *chain)
{
    tn_lock(&lock);
    for (; chain; chain = chain->next) {
        struct tn_span *const span = tn_pages_span_of(chain);
        if (span) {
            if (tn_checking_may_be_on())
                tn_poison_allow(chain, tn_span_bytes(span));
            out_bytes -= tn_span_bytes(span);
            join_and_shelve_locked(span, TN_SPAN_FREE);
        }
    }
    tn_budget_note_demand_locked(out_bytes);
    tn_unlock(&lock);
}

void tn_pages_give(struct tn_block *chain)
{
    if (chain)
        take_back(chain);
    tn_pages_settle();
}

size_t tn_pages_release_all(void)
{
    tn_lock(&lock);
    const size_t released_bytes = release_down_to_locked(0);
    unmap_long_spans_locked();
    tn_unlock(&lock);
    return released_bytes;
}

void tn_pages_end_epoch(void)
{
    tn_lock(&lock);
    tn_budget_end_epoch_locked(out_bytes);
    tn_unlock(&lock);
}

void *tn_pages_resize(void *start, size_t pages)
{
    return tn_pages_span_of(start)->pages == pages ? start : NULL;
}

bool tn_pages_could_fit_after_trim(size_t bytes)
{
    const size_t lacking_bytes = tn_excess(bytes, tn_pages_totals().mapped_bytes);
    void *const probe = lacking_bytes > 0 ? tn_os_map(lacking_bytes, 1) : NULL;
    if (probe)
        tn_os_unmap(probe, lacking_bytes);
    return probe || lacking_bytes == 0;
}

void tn_pages_pin(void)
{
    own_pins++;
    pins++;
}

void tn_pages_unpin(void)
{
    pins--;
    own_pins--;
}

void tn_pages_after_fork_in_child(void)
{
    pins = own_pins;
}

struct tn_span *tn_pages_span_of(const void *address)
{
    const uintptr_t page = tn_page_of(address);
    struct tn_span *const span = tn_page_map_get(page);
    const bool is_out = span && (span->state == TN_SPAN_WHOLE || span->state == TN_SPAN_CUT);
    return is_out && page - span->first_page < span->pages ? span : NULL;
}

struct tn_block *tn_pages_block_of(const void *address)
{
    const struct tn_span *const span = tn_pages_span_of(address);
    if (!span || span->state == TN_SPAN_WHOLE)
        return span ? (void *)tn_span_start(span) : NULL;
    const unsigned block_bytes = tn_class_bytes[span->size_class];
    const unsigned offset = (unsigned)((uintptr_t)address % TN_PAGE_BYTES);
    const unsigned start = offset - offset % block_bytes;
    return start + block_bytes <= TN_PAGE_BYTES ? (void *)(tn_span_start(span) + start) : NULL;
}

struct tn_page_totals tn_pages_totals(void)
{
    tn_lock(&lock);
    const struct tn_page_totals totals = {out_bytes, free_spans.bytes, returned_spans.bytes,
                                          mapped_bytes};
    tn_unlock(&lock);
    return totals;
}

static const char *verify_shelved(const struct tn_span *span)
{
    if (span->state != TN_SPAN_FREE && span->state != TN_SPAN_RETURNED)
        return "a span in use is shelved";
    if (tn_page_map_get(span->first_page) != span || tn_page_map_get(end_page_of(span) - 1) != span)
        return "a free span's ends are not in the page map";
    return neighbour_at(end_page_of(span), span->state) ? "neighbouring spans are not joined"
                                                        : NULL;
}

const char *tn_pages_verify(void)
{
    if (out_bytes + free_spans.bytes + returned_spans.bytes != mapped_bytes)
        return "the spans do not add up to the mapped bytes";
    const char *const fault = tn_span_set_verify(&free_spans, verify_shelved);
    return fault ? fault : tn_span_set_verify(&returned_spans, verify_shelved);
}
