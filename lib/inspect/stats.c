/* Statistics of subtrees and of the heap. */
#include "check/quarantine.h"
#include "check/watch.h"
#include "heap/heap.h"
#include "heap/meta.h"
#include "inspect/figures.h"

/* The caller's struct may be from an earlier release, or a later one. */
static void deliver(void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
    memset(to, 0, to_bytes);
    memcpy(to, from, tn_min(to_bytes, from_bytes));
}

void tarn_pool_get_stats(const tarn_pool *pool, tarn_pool_stats *stats, size_t stats_size)
{
    tn_pool_check_use(tn_pool_or_world(pool));
    tarn_pool_stats sum = {0};
    if (tn_figures_stop()) {
        for (struct tn_walk walk = tn_figures_walk(pool); walk.pool; tn_walk_step(&walk, true)) {
            const tarn_pool_stats own = tn_figures_of(walk.pool);
            tn_figures_add(&sum, &own);
        }
        tn_figures_resume();
    }
    deliver(stats, stats_size, &sum, sizeof sum);
}

static tarn_heap_stats heap_figures(void)
{
    const struct tn_page_totals pages = tn_pages_totals();
    const struct tn_central_totals central = tn_central_totals();
    const size_t allocator_bytes = tn_explicit_free_bytes();
    size_t thread_bytes = 0;
    for (struct tn_thread *record = NULL; (record = tn_record_next(record));)
        thread_bytes += tn_cache_free_bytes(tn_cache_of(record));
    const size_t cached_bytes = thread_bytes + allocator_bytes + central.slot_bytes;
    const size_t fragment_bytes = central.fragment_bytes + tn_quarantine_bytes();
    return (tarn_heap_stats){.held_bytes =
                                 tn_excess(pages.out_bytes, cached_bytes + fragment_bytes),
                             .free_bytes = cached_bytes + pages.free_bytes,
                             .returned_bytes = pages.returned_bytes,
                             .thread_cache_bytes = thread_bytes,
                             .allocator_cache_bytes = allocator_bytes,
                             .central_cache_bytes = central.slot_bytes,
                             .page_heap_bytes = pages.free_bytes,
                             .fragment_bytes = fragment_bytes,
                             .mapped_bytes = pages.mapped_bytes,
                             .metadata_bytes = tn_meta_resident_bytes(),
                             .quarantine_bytes = tn_quarantine_bytes()};
}

void tarn_heap_get_stats(tarn_heap_stats *stats, size_t stats_size)
{
    const tarn_heap_stats figures = heap_figures();
    deliver(stats, stats_size, &figures, sizeof figures);
}
