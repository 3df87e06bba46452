/* Statistics of subtrees and of the heap. */
#include "check/quarantine.h"
#include "heap/meta.h"
#include "inspect/counters.h"
#include "inspect/walker.h"
#include "os/poison.h"

/* The caller's struct may be from an earlier release, or a later one. */
static void deliver(void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
    /* MemorySanitizer has not seen tarn write to its stack, and memcpy would pass that on. */
    tn_poison_allow(from, from_bytes);
    memset(to, 0, to_bytes);
    memcpy(to, from, tn_min(to_bytes, from_bytes));
}

/* A walk that has run out of memory in a busy subtree might go round in circles. */
static bool has_gone_astray(const struct tn_walker *walker, size_t pools)
{
    return walker->is_forgetful && pools > tn_pages_totals().mapped_bytes / TN_SMALLEST_CLASS_BYTES;
}

void tarn_pool_get_stats(const tarn_pool *pool, tarn_pool_stats *stats, size_t stats_size)
{
    tn_pool_check_use(tn_pool_or_world(pool));
    tarn_pool_stats sum = {};
    struct tn_walker walker;
    tn_pages_pin();
    for (bool has_pool =
             tn_walker_begin(&walker, &tn_own_source, (uintptr_t)tn_pool_or_world(pool)) &&
             (pool || tn_walker_step(&walker));
         has_pool && !has_gone_astray(&walker, sum.pools); has_pool = tn_walker_step(&walker)) {
        const tarn_pool_stats own = tn_sighting_figures(&walker.seen);
        tn_figures_add(&sum, &own);
    }
    tn_pages_unpin();
    tn_walker_end(&walker);
    deliver(stats, stats_size, &sum, sizeof sum);
}

void tarn_heap_get_stats(tarn_heap_stats *stats, size_t stats_size)
{
    struct tn_counters counters = {.pages = tn_pages_totals(),
                                   .central = tn_central_totals(),
                                   .allocator_bytes = *tn_explicit_guests_counter(),
                                   .metadata_bytes = tn_meta_resident_bytes(),
                                   .quarantine_bytes = *tn_quarantine_counter()};
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));)
        tn_counters_add_thread(&counters, tn_thread_cache_of(record));
    tarn_heap_stats figures = {};
    tn_counters_add_up(&counters, &figures);
    deliver(stats, stats_size, &figures, sizeof figures);
}
