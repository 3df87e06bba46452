/* Changes the length of a span that is handed out. */
#include "heap/budget.h"
#include "heap/eviction.h"
#include "heap/page_heap.h"
#include "heap/page_map.h"
#include "heap/regions.h"
#include "heap/shelves.h"
#include "os/checking.h"
#include "os/os.h"
#include "os/poison.h"

#include <string.h>

/* A shorter span is not worth the hole that remapping it leaves. */
static constexpr size_t MIN_REMAPPED_BYTES = 256 * TN_KIB;

/* A span that the kernel cannot move is copied in such pieces, each released before the next. */
static constexpr size_t COPY_PIECE_BYTES = TN_HUGE_PAGE_BYTES;

/* The span has gained `pages`, of which `faulted_bytes` come from the kernel. It may drop the
 * lock. */
static void note_growth_locked(const struct tn_span *span, size_t pages, size_t faulted_bytes)
{
    TN_ADD(tn_shelves.out_bytes, pages << TN_PAGE_SHIFT);
    tn_budget_note_demand_locked(tn_shelves.out_bytes);
    tn_evict_for_faults_locked(span, faulted_bytes);
}

static void note_shrinkage_locked(size_t pages)
{
    TN_SUBTRACT(tn_shelves.out_bytes, pages << TN_PAGE_SHIFT);
    tn_budget_note_demand_locked(tn_shelves.out_bytes);
}

/* Returns the rest of the span, which is in no state yet; or NULL. */
static struct tn_span *cut_tail_locked(struct tn_span *span, size_t pages)
{
    struct tn_span *const tail =
        tn_shelves_describe_locked(span->first_page + pages, span->pages - pages);
    if (tail) {
        tn_span_place(span, span->first_page, pages);
        tn_page_map_set(tn_span_end(span) - 1, span);
    }
    return tail;
}

bool tn_pages_split(void *start, size_t pages)
{
    tn_shelves_lock();
    struct tn_span *const tail = cut_tail_locked(tn_pages_span_of(start), pages);
    if (tail)
        tn_shelves_hand_out_locked(tail, TN_SPAN_WHOLE);
    tn_shelves_unlock();
    return tail != nullptr;
}

static bool shrink_locked(struct tn_span *span, size_t pages)
{
    struct tn_span *const tail = cut_tail_locked(span, pages);
    if (!tail)
        return false;
    note_shrinkage_locked(tail->pages);
    tn_shelves_put_locked(tail, TN_SPAN_FREE);
    tn_evict_dirty_locked();
    return true;
}

static bool extend_locked(struct tn_span *span, size_t pages)
{
    const size_t added_pages = pages - span->pages;
    struct tn_span *next = tn_shelves_at_locked(tn_span_end(span));
    if (!next || !tn_shelves_reach_locked(next, added_pages))
        return false;
    size_t returned_bytes = 0;
    next = tn_shelves_claim_locked(next, added_pages, &returned_bytes);
    if (!next)
        return false;
    tn_shelves_discard_locked(next);
    tn_span_place(span, span->first_page, pages);
    tn_page_map_cover(span);
    note_growth_locked(span, added_pages, returned_bytes);
    return true;
}

/* Strikes a span out of the books so that the kernel may move it, unless a reader is about. */
static bool try_disown_locked(struct tn_span *span)
{
    /* Asking first keeps a reader from missing a span that will stay where it is. */
    if (!tn_regions_afford_hole(tn_span_bytes(span), MIN_REMAPPED_BYTES) || tn_pages_are_pinned())
        return false;
    tn_shelves_disown_locked(span);
    if (!tn_pages_are_pinned())
        return true;
    tn_shelves_adopt_locked(span);
    tn_shelves_hand_out_locked(span, TN_SPAN_WHOLE);
    return false;
}

/* Has the kernel lengthen the span, wherever there is room. The page map's memory is taken first,
 * since the move cannot be undone. */
static void *remap(struct tn_span *span, size_t pages)
{
    struct tn_page_map_stock stock;
    if ((span->first_page | span->pages | pages) % tn_pages_per_kernel_page() != 0 ||
        !tn_page_map_stock_up(&stock, pages))
        return nullptr;
    tn_shelves_lock();
    const bool may_move = try_disown_locked(span);
    tn_shelves_unlock();
    const size_t bytes = pages << TN_PAGE_SHIFT;
    void *const start =
        may_move ? tn_os_remap(tn_span_start(span), tn_span_bytes(span), bytes) : nullptr;
    tn_page_map_reserve_from(&stock, tn_page_of(start), start ? pages : 0);
    if (!may_move)
        return nullptr;
    if (start)
        tn_leak_note_roots(start, bytes);
    tn_shelves_lock();
    const size_t added_pages = pages - span->pages;
    if (start)
        tn_span_place(span, tn_page_of(start), pages);
    tn_shelves_adopt_locked(span);
    tn_shelves_hand_out_locked(span, TN_SPAN_WHOLE);
    if (start)
        note_growth_locked(span, added_pages, added_pages << TN_PAGE_SHIFT);
    tn_shelves_unlock();
    return start;
}

/* Hands out `pages` from `first` on, which may be NULL, as the new place of a span that grows. */
static struct tn_span *claim_target_locked(struct tn_span *first, size_t pages)
{
    struct tn_span *const target =
        first ? tn_shelves_claim_locked(first, pages, &(size_t){}) : nullptr;
    if (target) {
        tn_shelves_hand_out_locked(target, TN_SPAN_WHOLE);
        TN_ADD(tn_shelves.out_bytes, tn_span_bytes(target));
    }
    return target;
}

/* Where free memory that is resident anyway has room for `pages`, or NULL. The longest span leaves
 * the most room to go on growing. */
static struct tn_span *find_resident_locked(size_t pages)
{
    struct tn_span *longest = tn_span_set_longest(tn_shelf(TN_SPAN_FREE));
    struct tn_span *const lazy = tn_span_set_longest(tn_shelf(TN_SPAN_LAZY));
    if (lazy && (!longest || lazy->pages > longest->pages))
        longest = lazy;
    return longest && longest->pages >= pages ? tn_shelves_run_around_locked(longest, pages)
                                              : nullptr;
}

static void *copy(struct tn_span *span, struct tn_span *target)
{
    memcpy(tn_span_start(target), tn_span_start(span), tn_span_bytes(span));
    tn_shelves_lock();
    note_shrinkage_locked(span->pages);
    tn_shelves_put_locked(span, TN_SPAN_FREE);
    tn_evict_dirty_locked();
    tn_shelves_unlock();
    return tn_span_start(target);
}

/* Copies the span to a new mapping, which the kernel will be able to move the next time. */
static void *migrate(struct tn_span *span, size_t pages)
{
    tn_shelves_lock();
    struct tn_span *const target = claim_target_locked(tn_regions_grow_locked(pages), pages);
    tn_shelves_unlock();
    if (!target)
        return nullptr;
    const size_t bytes = tn_span_bytes(span);
    for (size_t done = 0; done < bytes; done += COPY_PIECE_BYTES) {
        const size_t piece_bytes = tn_min(bytes - done, COPY_PIECE_BYTES);
        memcpy(tn_span_start(target) + done, tn_span_start(span) + done, piece_bytes);
        tn_os_release(tn_span_start(span) + done, piece_bytes);
    }
    tn_shelves_lock();
    note_shrinkage_locked(span->pages);
    tn_evict_span_locked(span);
    tn_evict_dirty_locked();
    tn_shelves_unlock();
    return tn_span_start(target);
}

/* Copying to resident pages costs a fraction of faulting new ones in, so those come first. */
static void *grow(struct tn_span *span, size_t pages)
{
    tn_shelves_lock();
    const struct tn_span *const next = tn_shelves_at_locked(tn_span_end(span));
    struct tn_span *const resident = find_resident_locked(pages);
    const bool is_extended =
        (!resident || (next && next->state != TN_SPAN_RETURNED)) && extend_locked(span, pages);
    struct tn_span *const target = is_extended ? nullptr : claim_target_locked(resident, pages);
    tn_shelves_unlock();
    if (is_extended)
        return tn_span_start(span);
    void *const moved = target ? copy(span, target) : remap(span, pages);
    return moved ? moved : migrate(span, pages);
}

void *tn_pages_resize(void *start, size_t pages)
{
    struct tn_span *const span = tn_pages_span_of(start);
    if (!span || pages > TN_MAX_BLOCK_BYTES >> TN_PAGE_SHIFT)
        return nullptr;
    const size_t old_pages = span->pages;
    if (pages == old_pages)
        return start;
    /* A memory checker's marks would stay behind, on pages that go to other uses. */
    if (tn_checking_may_be_on())
        tn_poison_allow(start, tn_span_bytes(span));
    if (pages > old_pages)
        return grow(span, pages);
    tn_shelves_lock();
    const bool is_shrunk = shrink_locked(span, pages);
    tn_shelves_unlock();
    return is_shrunk ? start : nullptr;
}
