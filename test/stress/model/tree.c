/* Operations on the tree, and on what is attached to a pool. */
#include "stress/model/model.h"

static const char *const keys[POOL_KEYS] = {"", "a", "ab", "a key that is longer than the others"};

/* Returns the real pool that stands for `parent`. The top of a world has two kinds of parent. */
static tarn_pool *draw_real_parent(struct world *world, const struct pool *parent)
{
    if (parent)
        return parent->real;
    return one_in(world, 4) ? nullptr : world->commons->parent;
}

void op_create(struct world *world, struct pool *pool)
{
    if (world->pool_count == WORLD_POOLS)
        return;
    struct pool *const parent = one_in(world, 6) ? nullptr : pool;
    tarn_pool *const real_parent = draw_real_parent(world, parent);
    tarn_allocator *const allocator = one_in(world, 8) ? draw_allocator(world) : nullptr;
    tarn_pool *const real =
        allocator ? tarn_pool_create_with(real_parent, allocator) : tarn_pool_create(real_parent);
    if (!was_granted(world, parent, real, 0))
        return;

    struct pool *const child = world_add_pool(world);
    child->real = real;
    child->has_handler = parent && parent->has_handler;
    child->allocator = parent ? parent->allocator : tarn_allocator_default();
    if (allocator)
        child->allocator = allocator;
    pool_link(child, parent, real_parent, world->thread);
}

void op_reparent(struct world *world, struct pool *pool)
{
    if (pool->pins > 0)
        return;
    struct pool *const parent =
        one_in(world, 6) ? nullptr : world->pools[draw(world, world->pool_count)];
    tarn_pool *const real_parent = draw_real_parent(world, parent);
    const int result = tarn_pool_reparent(pool->real, real_parent);
    if (parent && pool_is_within(parent, pool)) {
        REQUIRE(result == -1 && errno == EINVAL);
    } else if (result != 0) {
        REQUIRE(result == -1 && errno == ENOMEM && pool_is_limited(parent));
        forget_oom();
    } else {
        pool_unlink(pool);
        pool_link(pool, parent, real_parent, world->thread);
    }
    REQUIRE(tarn_pool_parent(pool->real) == pool->real_parent);
}

void op_tag(struct world *world, struct pool *pool)
{
    char tag[2 * TAG_BYTES] = {};
    const int letter = 'a' + (int)draw(world, 26);
    memset(tag, letter, draw(world, one_in(world, 4) ? sizeof tag : 16));
    const bool has_tag = !one_in(world, 8);
    if (!was_granted(world, pool, tarn_pool_set_tag(pool->real, has_tag ? tag : nullptr) == 0, 0))
        return;
    pool->has_tag = has_tag;
    memcpy(pool->tag, tag, TAG_BYTES - 1);
}

void op_data(struct world *world, struct pool *pool)
{
    const size_t key = draw(world, POOL_KEYS);
    void *const value = one_in(world, 8) ? nullptr : &world->pool_storage[draw(world, WORLD_POOLS)];
    if (was_granted(world, pool, tarn_pool_set_data(pool->real, keys[key], value) == 0, 0))
        pool->data[key] = value;
}

void op_handler(struct world *world, struct pool *pool)
{
    pool->has_handler = !one_in(world, 4);
    REQUIRE(tarn_pool_set_oom_handler(pool->real, pool->has_handler ? note_oom : nullptr) == 0);
}

void op_limit(struct world *world, struct pool *pool)
{
    if (world->teardown)
        return;
    const size_t bytes = one_in(world, 4) ? TARN_UNLIMITED : draw(world, KIB << draw(world, 12));
    if (!was_granted(world, pool, tarn_pool_set_limit(pool->real, bytes) == 0, 0))
        return;
    const size_t held_bytes = test_pool_stats(pool->real).held_bytes;
    pool->limit_bytes = bytes;
    pool->ceiling_bytes = held_bytes > bytes ? held_bytes : bytes;
}

void op_query(struct world *world, struct pool *pool)
{
    const struct pool *const other = world->pools[draw(world, world->pool_count)];
    const size_t key = draw(world, POOL_KEYS);
    const char *const tag = tarn_pool_tag(pool->real);
    REQUIRE(tarn_pool_parent(pool->real) == pool->real_parent);
    REQUIRE(tarn_pool_is_ancestor(other->real, pool->real) == pool_is_within(pool, other));
    REQUIRE(tarn_pool_allocator(pool->real) == pool->allocator);
    REQUIRE(tarn_pool_data(pool->real, keys[key]) == pool->data[key]);
    REQUIRE(pool->has_tag ? tag && strcmp(tag, pool->tag) == 0 : !tag);
    if (world->callback_depth == 0 && one_in(world, 256))
        audit_subtree(world, pool);
}
