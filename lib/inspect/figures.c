#include "inspect/figures.h"

#include "pool/watch.h"

tarn_pool_stats tn_figures_of(const tarn_pool *pool)
{
    const uint32_t listed = __atomic_load_n(&pool->head.cleanups_listed, __ATOMIC_RELAXED);
    const uint32_t cancelled = __atomic_load_n(&pool->head.cleanups_cancelled, __ATOMIC_RELAXED);
    return (tarn_pool_stats){.pools = 1,
                             .used_bytes = tn_pool_used_bytes(pool),
                             .held_bytes = TN_LOAD(pool->held_bytes),
                             .cleanups = tn_excess(listed, cancelled),
                             .clears = TN_LOAD(pool->clears),
                             .allocations = tn_watch_allocation_count(pool)};
}

void tn_figures_add(tarn_pool_stats *sum, const tarn_pool_stats *part)
{
    sum->pools += part->pools;
    sum->used_bytes += part->used_bytes;
    sum->held_bytes += part->held_bytes;
    sum->cleanups += part->cleanups;
    sum->clears += part->clears;
    sum->allocations += part->allocations;
}

struct tn_walk tn_figures_walk(const tarn_pool *top)
{
    struct tn_walk walk = tn_walk_from(tn_pool_or_world(top));
    if (!top)
        tn_walk_next(&walk);
    return walk;
}
