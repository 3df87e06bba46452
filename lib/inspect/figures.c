#include "inspect/figures.h"

#include "check/watch.h"
#include "pool/extra.h"

static bool were_stopped; /* by the caller already; touched while they are */

bool tn_figures_stop(void)
{
    const bool are_stopped = tn_threads_are_stopped();
    if (!are_stopped && !tn_threads_stop())
        return false;
    were_stopped = are_stopped;
    return true;
}

void tn_figures_resume(void)
{
    if (!were_stopped)
        tn_threads_resume();
}

tarn_pool_stats tn_figures_of(const tarn_pool *pool)
{
    const uint32_t listed = __atomic_load_n(&pool->head.cleanups_listed, __ATOMIC_RELAXED);
    const uint32_t cancelled = __atomic_load_n(&pool->head.cleanups_cancelled, __ATOMIC_RELAXED);
    return (tarn_pool_stats){.pools = 1,
                             .used_bytes = tn_pool_used_bytes(pool),
                             .held_bytes = tn_pool_held_bytes(pool),
                             .cleanups = tn_excess(listed, cancelled),
                             .clears = TARN_LOAD(pool->head.clears),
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
    walk.is_alone = true;
    if (!top)
        tn_walk_step(&walk, true);
    return walk;
}
