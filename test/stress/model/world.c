/* The model's own bookkeeping. */
#include "stress/model/model.h"

void world_init(struct world *world, const struct commons *commons, uint64_t seed)
{
    *world = (struct world){.commons = commons, .random_state = seed};
    for (size_t i = 0; i < WORLD_POOLS; i++)
        world->pools[i] = &world->pool_storage[i];
    for (size_t i = 0; i < WORLD_CLEANUPS; i++) {
        world->cleanup_storage[i].world = world;
        LIST_INSERT_HEAD(&world->vacant_cleanups, &world->cleanup_storage[i], link);
    }
}

struct pool *world_add_pool(struct world *world)
{
    struct pool *const pool = world->pools[world->pool_count];
    memset(pool, 0, offsetof(struct pool, blocks));
    pool->index = world->pool_count++;
    pool->limit_bytes = TARN_UNLIMITED;
    pool->ceiling_bytes = TARN_UNLIMITED;
    return pool;
}

void world_remove_pool(struct world *world, struct pool *pool)
{
    pool_unlink(pool);
    for (size_t i = 0; i < WORLD_ALLOCATORS; i++)
        if (world->allocators[i].owner == pool)
            world->allocators[i] = (struct allocator){};
    struct pool *const last = world->pools[--world->pool_count];
    last->index = pool->index;
    world->pools[last->index] = last;
    world->pools[world->pool_count] = pool;
}

void world_remove_cleanup(struct world *world, struct cleanup *cleanup)
{
    LIST_REMOVE(cleanup, link);
    LIST_INSERT_HEAD(&world->vacant_cleanups, cleanup, link);
}

void pool_link(struct pool *pool, struct pool *parent, tarn_pool *real_parent, unsigned maker)
{
    pool->parent = parent;
    pool->real_parent = real_parent;
    pool->maker = maker;
    if (parent)
        LIST_INSERT_HEAD(&parent->children, pool, sibling);
}

void pool_unlink(struct pool *pool)
{
    if (pool->parent)
        LIST_REMOVE(pool, sibling);
}

bool pool_is_within(const struct pool *pool, const struct pool *ancestor)
{
    while (pool && pool != ancestor)
        pool = pool->parent;
    return pool == ancestor;
}

bool pool_is_limited(const struct pool *pool)
{
    while (pool && pool->limit_bytes == TARN_UNLIMITED)
        pool = pool->parent;
    return pool != nullptr;
}

static size_t count_cleanups(const struct cleanup_list *list)
{
    size_t count = 0;
    for (const struct cleanup *each = LIST_FIRST(list); each; each = LIST_NEXT(each, link))
        count++;
    return count;
}

/* Sums a subtree, or the whole world for NULL. `used_bytes` counts only the blocks on record. */
tarn_pool_stats pool_totals(const struct world *world, const struct pool *top)
{
    tarn_pool_stats totals = {};
    for (size_t i = 0; i < world->pool_count; i++) {
        const struct pool *const pool = world->pools[i];
        if (!pool_is_within(pool, top))
            continue;
        totals.pools++;
        totals.clears += pool->clears;
        totals.cleanups += count_cleanups(&pool->pre_cleanups) + count_cleanups(&pool->cleanups);
        for (size_t k = 0; k < pool->block_count; k++)
            totals.used_bytes += pool->blocks[k].size;
    }
    return totals;
}
