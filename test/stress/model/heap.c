/* Operations on allocators, their nodes and the heap. */
#include "stress/model/model.h"

static size_t draw_max_free(struct world *world)
{
    if (one_in(world, 16))
        return 0;
    return one_in(world, 4) ? TARN_UNLIMITED : draw(world, 64 * KIB << draw(world, 12));
}

tarn_allocator *draw_allocator(struct world *world)
{
    tarn_allocator *const own = world->allocators[draw(world, WORLD_ALLOCATORS)].real;
    if (own && !one_in(world, 4))
        return own;
    return one_in(world, 2) ? world->commons->allocator : tarn_allocator_default();
}

static void drop_allocator(struct allocator *allocator)
{
    tarn_allocator_destroy(allocator->real);
    *allocator = (struct allocator){};
}

void op_allocator(struct world *world, struct pool *pool)
{
    struct allocator *const allocator = &world->allocators[draw(world, WORLD_ALLOCATORS)];
    if (!allocator->real) {
        allocator->real = tarn_allocator_create();
        allocator->max_free_bytes = TARN_UNLIMITED;
        REQUIRE(allocator->real);
    } else if (one_in(world, 8)) {
        drop_allocator(allocator);
        return;
    } else if (one_in(world, 4)) {
        allocator->owner = one_in(world, 4) ? nullptr : pool;
        tarn_allocator_set_owner(allocator->real, allocator->owner ? pool->real : nullptr);
    } else if (one_in(world, 2)) {
        allocator->max_free_bytes = draw_max_free(world);
        tarn_allocator_set_max_free(allocator->real, allocator->max_free_bytes);
    }
    REQUIRE(tarn_allocator_max_free(allocator->real) == allocator->max_free_bytes);
    REQUIRE(tarn_allocator_free_bytes(allocator->real) <= allocator->max_free_bytes);
}

static void drop_node(struct world *world, struct node *node)
{
    if (node->real)
        block_check(&node->contents);
    tarn_allocator_free(draw_allocator(world), node->real);
    node->real = nullptr;
}

void op_node(struct world *world, struct pool *pool)
{
    (void)pool;
    struct node *const node = &world->nodes[draw(world, WORLD_NODES)];
    drop_node(world, node);
    const size_t size = draw_size(world) + draw(world, 16 * KIB);
    node->real = tarn_allocator_alloc(draw_allocator(world), size);
    REQUIRE(node->real && tarn_memnode_capacity(node->real) >= size);
    node->contents.memory = tarn_memnode_data(node->real);
    node->contents.size = tarn_memnode_capacity(node->real);
    block_fill(world, &node->contents);
}

static void move_a_ceiling(struct world *world)
{
    if (one_in(world, 2))
        tarn_heap_set_max_free(draw_max_free(world));
    else
        tarn_allocator_set_max_free(tarn_allocator_default(), draw_max_free(world));
}

/* Touches what the worlds share. Most of these stop the other threads, so they are rare. */
void op_heap(struct world *world, struct pool *pool)
{
    (void)pool;
    const struct commons *const commons = world->commons;
    if (world == commons->parent_user) {
        struct block block = {.size = draw(world, KIB)};
        block.memory = tarn_alloc(commons->parent, block.size);
        REQUIRE(block.memory);
        block_fill(world, &block);
    }
    switch (draw(world, 256)) {
    case 0:
        tarn_heap_trim();
        break;
    case 1:
        test_verify();
        break;
    case 2:
        REQUIRE(test_pool_stats(commons->parent).pools > 0);
        break;
    case 3:
        tarn_allocator_set_max_free(commons->allocator, draw_max_free(world));
        break;
    case 4:
        if (commons->moves_ceiling)
            move_a_ceiling(world);
        break;
    default:
        break;
    }
}

void world_drop_allocators(struct world *world)
{
    for (size_t i = 0; i < WORLD_NODES; i++)
        drop_node(world, &world->nodes[i]);
    for (size_t i = 0; i < WORLD_ALLOCATORS; i++)
        drop_allocator(&world->allocators[i]);
}
