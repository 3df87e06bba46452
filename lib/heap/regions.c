#include "heap/regions.h"

#include "heap/budget.h"
#include "heap/lookup.h"
#include "heap/page_map.h"
#include "heap/shelves.h"
#include "os/os.h"

/* The heap grows by half of what it has handed out, within these bounds: small steps use up the
 * kernel's count of mappings, and large ones the process's limit on address space. */
static constexpr size_t MIN_GROWTH_BYTES = TN_HUGE_PAGE_BYTES;
static constexpr size_t MAX_GROWTH_BYTES = 64 * TN_MIB;

/* Between epochs, this much returned memory may stay mapped beside one step of growth. Less makes a
 * program with a low ceiling map and unmap in every cycle. */
static constexpr size_t SPARE_ADDRESS_BYTES = 16 * TN_MIB;

/* Shorter returned spans stay mapped, since each hole costs the kernel a mapping. */
static constexpr size_t MIN_HOLE_BYTES = TN_MIB;

enum {
    /* The shortest hole doubles with every so many islands, which keeps even a heap of terabytes
     * well below the usual vm.max_map_count of 65,530. */
    ISLANDS_PER_DOUBLING = 2048,
    MAX_DOUBLINGS = 30
};

static bool was_last_region_locked;   /* under the lock */
static atomic_bool is_unmapping_owed; /* written under the lock, read anywhere */

static size_t growth_bytes(void)
{
    /* The kernel makes all of a locked mapping resident at once. */
    if (was_last_region_locked)
        return MIN_GROWTH_BYTES;
    const size_t half = tn_round_up(tn_shelves.out_bytes / 2, TN_HUGE_PAGE_BYTES);
    return tn_min(tn_max(half, MIN_GROWTH_BYTES), MAX_GROWTH_BYTES);
}

static void *map_with_room_in_page_map(size_t bytes, size_t alignment)
{
    void *const start = tn_os_map(bytes, alignment);
    if (!start || tn_page_map_reserve(tn_page_of(start), bytes >> TN_PAGE_SHIFT))
        return start;
    tn_os_unmap(start, bytes);
    return nullptr;
}

/* A region is for many requests, and made of whole huge pages. Any other mapping is for one. */
static struct tn_span *map_locked(size_t bytes, bool is_region)
{
    struct tn_span *const span = tn_shelves_describe_locked(0, 0);
    if (!span)
        return nullptr;
    tn_shelves_unlock();
    bytes = tn_round_up(bytes, tn_os_page_bytes());
    void *const start = map_with_room_in_page_map(bytes, is_region ? TN_HUGE_PAGE_BYTES : 1);
    const bool is_locked = start && is_region && tn_os_is_born_locked(start);
    if (start)
        tn_leak_note_roots(start, bytes);
    tn_shelves_lock();
    if (!start) {
        tn_shelves_discard_locked(span);
        return nullptr;
    }
    if (is_region)
        was_last_region_locked = is_locked;
    tn_span_place(span, tn_page_of(start), bytes >> TN_PAGE_SHIFT);
    tn_shelves_adopt_locked(span);
    tn_shelves_put_locked(span, is_locked ? TN_SPAN_FREE : TN_SPAN_RETURNED);
    return span;
}

struct tn_span *tn_regions_grow_locked(size_t pages)
{
    const size_t bytes = pages << TN_PAGE_SHIFT;
    struct tn_span *span = bytes < growth_bytes() ? map_locked(growth_bytes(), true) : nullptr;
    if (!span)
        span = map_locked(bytes, false);
    /* Another thread may have mapped the last of the address space meanwhile. */
    return span ? span : tn_span_set_best_fit(tn_shelf(TN_SPAN_RETURNED), pages);
}

static bool holds_huge_page(const struct tn_span *span)
{
    return span && tn_round_up(span->first_page, TN_HUGE_PAGE_PAGES) + TN_HUGE_PAGE_PAGES <=
                       tn_span_end(span);
}

void tn_regions_add_huge_page_locked(void)
{
    const struct tn_span_set *const returned = tn_shelf(TN_SPAN_RETURNED);
    struct tn_span *span = tn_span_set_best_fit(returned, TN_HUGE_PAGE_PAGES);
    if (!holds_huge_page(span))
        span = tn_span_set_best_fit(returned, 2 * TN_HUGE_PAGE_PAGES - 1);
    if (!span)
        span = map_locked(growth_bytes(), true);
    if (!span || span->state != TN_SPAN_RETURNED ||
        !tn_shelves_cut_locked(span, tn_round_up(span->first_page, TN_HUGE_PAGE_PAGES),
                               TN_HUGE_PAGE_PAGES))
        return;
    const bool is_lasting = tn_budget_would_keep_locked();
    tn_shelves_unlock();
    const bool is_resident = tn_os_fill_huge_page(tn_span_start(span), is_lasting);
    tn_shelves_lock();
    if (is_resident)
        tn_budget_note_faulted_locked(TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES,
                                      tn_shelves.out_bytes + TN_HUGE_PAGE_BYTES);
    tn_shelves_put_locked(span, is_resident ? TN_SPAN_FREE : TN_SPAN_RETURNED);
}

bool tn_regions_afford_hole(size_t bytes, size_t least_bytes)
{
    return bytes >> tn_min(tn_shelves.islands / ISLANDS_PER_DOUBLING, MAX_DOUBLINGS) >= least_bytes;
}

size_t tn_regions_unmap_locked(struct tn_span *span, size_t least_bytes)
{
    const enum tn_span_state state = span->state;
    const uintptr_t first_page = tn_round_up(span->first_page, tn_pages_per_kernel_page());
    const size_t pages =
        tn_excess(tn_round_down(tn_span_end(span), tn_pages_per_kernel_page()), first_page);
    const size_t bytes = pages << TN_PAGE_SHIFT;
    if (!tn_regions_afford_hole(bytes, least_bytes))
        return 0;
    if (tn_pages_are_pinned()) {
        is_unmapping_owed = true;
        return 0;
    }
    if (!tn_shelves_cut_locked(span, first_page, pages))
        return 0;
    /* Once the pages are unmapped another thread may map them, and enter them in the books. */
    tn_shelves_disown_locked(span);
    tn_shelves_unlock();
    tn_page_map_forget(first_page, pages);
    const bool is_unmapped = tn_os_unmap(tn_span_start(span), bytes);
    tn_shelves_lock();
    if (is_unmapped) {
        tn_shelves_discard_locked(span);
        return bytes;
    }
    tn_shelves_adopt_locked(span);
    tn_shelves_put_locked(span, state);
    return 0;
}

void tn_regions_unmap_islet_locked(struct tn_span *span)
{
    if (!tn_regions_afford_hole(tn_span_bytes(span), MIN_HOLE_BYTES) &&
        tn_shelves_count_neighbours_locked(span) == 0)
        tn_regions_unmap_locked(span, 0);
}

static void unmap_down_to_locked(size_t kept_bytes)
{
    TN_STORE(is_unmapping_owed, false);
    /* What other threads return while the lock is dropped is theirs to unmap. */
    size_t left_bytes = tn_excess(tn_shelf_bytes(TN_SPAN_RETURNED), kept_bytes);
    while (left_bytes > 0 && tn_shelf_bytes(TN_SPAN_RETURNED) > kept_bytes) {
        const size_t bytes = tn_regions_unmap_locked(
            tn_span_set_longest(tn_shelf(TN_SPAN_RETURNED)), MIN_HOLE_BYTES);
        if (bytes == 0)
            return;
        left_bytes = tn_excess(left_bytes, bytes);
    }
}

void tn_regions_unmap_all_locked(void)
{
    unmap_down_to_locked(0);
}

void tn_regions_unmap_surplus_locked(void)
{
    unmap_down_to_locked(growth_bytes() + SPARE_ADDRESS_BYTES);
}

bool tn_regions_owe_unmapping(void)
{
    return TN_LOAD(is_unmapping_owed);
}
