/* Statistics of subtrees and of the heap. */
#include "allocator/totals.h"
#include "heap/heap.h"
#include "heap/meta.h"
#include "inspect/figures.h"
#include "pool/quarantine.h"
#include "pool/siblings.h"
#include "pool/watch.h"

/* The caller's struct may be from an earlier release, or a later one. */
static void deliver(void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
    memset(to, 0, to_bytes);
    memcpy(to, from, tn_min(to_bytes, from_bytes));
}

void tarn_pool_get_stats(const tarn_pool *pool, tarn_pool_stats *stats, size_t stats_size)
{
    tn_watch_check_use(tn_pool_or_world(pool));
    tarn_pool_stats sum = {0};
    if (tn_visit_begin(NULL)) {
        for (struct tn_walk walk = tn_figures_walk(pool); walk.pool; tn_walk_next(&walk)) {
            const tarn_pool_stats own = tn_figures_of(walk.pool);
            tn_figures_add(&sum, &own);
        }
        tn_visit_end();
    }
    deliver(stats, stats_size, &sum, sizeof sum);
}

/* Every thread is stopped. */
static tarn_heap_stats heap_figures(void)
{
    const struct tn_page_totals pages = tn_pages_totals();
    const struct tn_central_totals central = tn_central_totals();
    const struct tn_cache_totals caches = tn_cache_totals();
    const size_t cached_bytes = caches.thread_bytes + caches.allocator_bytes + central.slot_bytes;
    const size_t fragment_bytes = central.fragment_bytes + tn_quarantine_bytes();
    return (tarn_heap_stats){.held_bytes = pages.out_bytes - cached_bytes - fragment_bytes,
                             .free_bytes = cached_bytes + pages.free_bytes,
                             .returned_bytes = pages.returned_bytes,
                             .thread_cache_bytes = caches.thread_bytes,
                             .allocator_cache_bytes = caches.allocator_bytes,
                             .central_cache_bytes = central.slot_bytes,
                             .page_heap_bytes = pages.free_bytes,
                             .fragment_bytes = fragment_bytes,
                             .mapped_bytes = pages.mapped_bytes,
                             .metadata_bytes = tn_meta_resident_bytes(),
                             .quarantine_bytes = tn_quarantine_bytes()};
}

void tarn_heap_get_stats(tarn_heap_stats *stats, size_t stats_size)
{
    tarn_heap_stats figures = {0};
    struct tn_thread *const self = tn_visit_begin(NULL);
    if (self) {
        tn_siblings_drain_all(self); /* or destroyed pools that are still linked would be held */
        figures = heap_figures();
        tn_visit_end();
    }
    deliver(stats, stats_size, &figures, sizeof figures);
}
