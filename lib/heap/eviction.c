#include "heap/eviction.h"

#include "heap/budget.h"
#include "heap/regions.h"
#include "heap/shelves.h"
#include "os/os.h"

enum {
    STEPS_PER_CEILING = TN_RESERVE_BYTES / TN_EVICTION_STEP_BYTES,
    /* The spans that one hold of the lock picks, or moves between shelves. */
    SPANS_PER_HOLD = 8
};

/* Up to this much of unused span records stays resident between epochs, for the next burst. */
static constexpr size_t KEPT_RECORD_BYTES = 256 * TN_KIB;

/* The middle of a long chain may leave this much too much dirty, and then evicts most of that. So
 * its nodes join into whole huge pages however small the share is, and go in few system calls. More
 * would burden another thread that gives pages back meanwhile. */
static constexpr size_t CHAIN_SLACK_BYTES = 4 * TN_HUGE_PAGE_BYTES;
static constexpr size_t CHAIN_STEP_BYTES = 3 * TN_HUGE_PAGE_BYTES;

/* Lazy spans that could not serve a request make way for its pages, until the extra has room for
 * this many such requests. With more, a program with many buffers loses pieces that it needs. */
enum { SPANS_TO_MAKE_ROOM_FOR = 4 };

/* Under the lock: spans that are on their way to the lazy shelf. */
static size_t becoming_lazy_bytes;

/* One thread's work on one shelf. */
struct pass {
    enum tn_span_state shelf;
    size_t share_bytes; /* it ends once the shelf has no more */
    size_t step_bytes;  /* how far below that a long span is cut, in the same system call */
    bool may_be_lazy;
};

struct victim {
    struct tn_span *span;
    bool is_to_be_lazy;
};

size_t tn_eviction_dirty_share(void)
{
    return tn_excess(tn_budget_dirty_ceiling(), tn_budget_granted());
}

/* Narrows a shelved span to its last `bytes`, or else takes it whole. Advice on part of a huge page
 * splits it for good, so where the step allows, the cut is widened to their boundaries. */
static void cut_victim_locked(struct tn_span *span, size_t bytes, bool spares_huge_pages)
{
    const size_t pages = tn_round_up(bytes, TN_PAGE_BYTES) >> TN_PAGE_SHIFT;
    uintptr_t from = tn_round_up(span->first_page, TN_HUGE_PAGE_PAGES);
    uintptr_t to = tn_round_down(tn_span_end(span), TN_HUGE_PAGE_PAGES);
    if (spares_huge_pages && from < to) {
        from = to - tn_min(tn_round_up(pages, TN_HUGE_PAGE_PAGES), to - from);
    } else {
        to = tn_span_end(span);
        from = to - tn_min(pages, span->pages);
    }
    if (!tn_shelves_cut_locked(span, from, to - from))
        tn_shelves_cut_locked(span, span->first_page, span->pages);
}

/* Of dirty spans the longest go first, as they take the fewest system calls; of lazy ones the
 * shortest, as they serve the fewest requests. What the lazy shelf has no room for goes before what
 * it has, so that the pages that stay lie together. */
static struct victim pick_locked(const struct pass *pass)
{
    const size_t excess = tn_shelf_bytes(pass->shelf) - pass->share_bytes + pass->step_bytes;
    const size_t room =
        pass->may_be_lazy
            ? tn_excess(tn_budget_extra(), tn_shelf_bytes(TN_SPAN_LAZY) + becoming_lazy_bytes)
            : 0;
    const struct tn_span_set *const shelf = tn_shelf(pass->shelf);
    struct tn_span *const span =
        pass->shelf == TN_SPAN_LAZY ? tn_span_set_best_fit(shelf, 1) : tn_span_set_longest(shelf);
    const bool fits = tn_min(excess, tn_span_bytes(span)) <= room;
    cut_victim_locked(span, fits ? excess : excess - room, pass->step_bytes >= TN_HUGE_PAGE_BYTES);
    const struct victim victim = {span, fits && tn_span_bytes(span) <= room};
    if (victim.is_to_be_lazy)
        becoming_lazy_bytes += tn_span_bytes(span);
    return victim;
}

/* Returns the state that the victim's pages are now in. */
static enum tn_span_state tell_kernel(struct victim victim)
{
    char *const start = tn_span_start(victim.span);
    const size_t bytes = tn_span_bytes(victim.span);
    if (victim.is_to_be_lazy && tn_os_release_lazily(start, bytes))
        return TN_SPAN_LAZY;
    return tn_os_zero(start, bytes) ? TN_SPAN_RETURNED : TN_SPAN_STUCK;
}

/* A kernel page that spans share can go once they are all returned. `boundary` is the page at which
 * two of them met before they were joined. The record stays that of a shelved span. */
static void release_shared_page_locked(struct tn_span *joined, uintptr_t boundary)
{
    const size_t unit_pages = tn_pages_per_kernel_page();
    const uintptr_t first_page = tn_round_down(boundary, unit_pages);
    if (first_page == boundary || first_page < joined->first_page ||
        first_page + unit_pages > tn_span_end(joined) ||
        !tn_shelves_cut_locked(joined, first_page, unit_pages))
        return;
    tn_shelves_unlock();
    const enum tn_span_state state = tell_kernel((struct victim){joined, false});
    tn_shelves_lock();
    tn_shelves_put_locked(joined, state);
}

/* Returns the bytes that the kernel has taken for good. */
static size_t evict_locked(struct victim victim)
{
    struct tn_span *const span = victim.span;
    const uintptr_t first_page = span->first_page;
    const uintptr_t end_page = tn_span_end(span);
    const size_t bytes = tn_span_bytes(span);
    tn_shelves_unlock();
    const enum tn_span_state state = tell_kernel(victim);
    tn_shelves_lock();
    if (victim.is_to_be_lazy)
        becoming_lazy_bytes -= bytes;
    tn_shelves_put_locked(span, state);
    if (state == TN_SPAN_LAZY)
        return 0;
    /* Before Linux 5.18, unmapping is the only way to give up locked pages. */
    if (state == TN_SPAN_STUCK)
        return tn_regions_unmap_locked(span, TN_PAGE_BYTES);
    release_shared_page_locked(span, first_page);
    if (span->state == TN_SPAN_RETURNED)
        release_shared_page_locked(span, end_page);
    if (span->state == TN_SPAN_RETURNED)
        tn_regions_unmap_islet_locked(span);
    return bytes;
}

/* Returns the bytes that the kernel has taken for good. */
static size_t run_locked(const struct pass *pass)
{
    /* Other threads go on freeing while the lock is dropped; what they add is theirs to evict. */
    const size_t goal_bytes = tn_excess(tn_shelf_bytes(pass->shelf), pass->share_bytes);
    size_t evicted_bytes = 0;
    size_t released_bytes = 0;
    size_t count;
    do {
        struct victim victims[SPANS_PER_HOLD];
        for (count = 0; count < SPANS_PER_HOLD && evicted_bytes < goal_bytes &&
                        tn_shelf_bytes(pass->shelf) > pass->share_bytes;
             count++) {
            victims[count] = pick_locked(pass);
            evicted_bytes += tn_span_bytes(victims[count].span);
        }
        for (size_t i = 0; i < count; i++)
            released_bytes += evict_locked(victims[i]);
    } while (count == SPANS_PER_HOLD);
    return released_bytes;
}

static void run_and_tidy_locked(const struct pass *pass)
{
    tn_budget_note_released_locked(run_locked(pass));
    tn_regions_unmap_surplus_locked();
    if (tn_shelves.records.idle_slabs * tn_os_page_bytes() > KEPT_RECORD_BYTES)
        tn_meta_shrink(&tn_shelves.records);
}

static TN_SLOW void evict_dirty_below_locked(size_t share, size_t step)
{
    tn_shelves_make_free_locked(TN_SPAN_RECENT, SIZE_MAX);
    run_and_tidy_locked(&(struct pass){.shelf = TN_SPAN_FREE,
                                       .share_bytes = share,
                                       .step_bytes = tn_min(step, share),
                                       .may_be_lazy = true});
}

void tn_evict_dirty_locked(void)
{
    const size_t share = tn_eviction_dirty_share();
    if (tn_shelves_dirty_bytes() > share)
        evict_dirty_below_locked(
            share, tn_min(tn_budget_dirty_ceiling() / STEPS_PER_CEILING, TN_EVICTION_STEP_BYTES));
}

void tn_evict_most_dirty_locked(void)
{
    const size_t share = tn_eviction_dirty_share();
    if (tn_excess(tn_shelves_dirty_bytes(), share) > CHAIN_SLACK_BYTES)
        evict_dirty_below_locked(share + CHAIN_SLACK_BYTES, CHAIN_STEP_BYTES);
}

void tn_evict_lazy_locked(void)
{
    run_and_tidy_locked(&(struct pass){.shelf = TN_SPAN_LAZY, .share_bytes = tn_budget_extra()});
}

void tn_evict_for_faults_locked(const struct tn_span *span, size_t faulted_bytes)
{
    tn_budget_note_faulted_locked(faulted_bytes, tn_span_bytes(span), tn_shelves.out_bytes);
    const size_t lazy_bytes = tn_shelf_bytes(TN_SPAN_LAZY);
    const size_t room_bytes =
        tn_min(tn_span_bytes(span), tn_budget_extra() / SPANS_TO_MAKE_ROOM_FOR) *
        SPANS_TO_MAKE_ROOM_FOR;
    const size_t share_bytes =
        tn_max(tn_excess(lazy_bytes, faulted_bytes), tn_budget_extra() - room_bytes);
    if (faulted_bytes > 0 && lazy_bytes > share_bytes)
        run_and_tidy_locked(&(struct pass){.shelf = TN_SPAN_LAZY, .share_bytes = share_bytes});
}

size_t tn_evict_all_locked(void)
{
    tn_shelves_make_free_locked(TN_SPAN_RECENT, SIZE_MAX);
    const size_t dirty_bytes = run_locked(&(struct pass){.shelf = TN_SPAN_FREE});
    return dirty_bytes + run_locked(&(struct pass){.shelf = TN_SPAN_LAZY});
}

void tn_evict_span_locked(struct tn_span *span)
{
    tn_span_mark(span, TN_SPAN_MOVING);
    evict_locked((struct victim){span, false});
    tn_regions_unmap_surplus_locked();
}

void tn_eviction_retry_stuck_locked(void)
{
    /* Other threads may add to the shelf while the lock is dropped, so the turns are counted. */
    for (size_t turns = tn_shelf_bytes(TN_SPAN_STUCK) >> TN_PAGE_SHIFT;
         turns > 0 && tn_shelf_bytes(TN_SPAN_STUCK) > 0; turns--) {
        tn_shelves_make_free_locked(TN_SPAN_STUCK, SPANS_PER_HOLD);
        tn_shelves_unlock();
        tn_shelves_lock();
    }
}
