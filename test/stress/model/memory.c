/* Operations on a pool's memory. */
#include "stress/model/model.h"

/* Mostly what real programs ask for, with a tail that reaches every tier and both sides of each
 * power of two. */
size_t draw_size(struct world *world)
{
    const size_t kind = draw(world, 1024);
    if (kind < 900)
        return draw(world, 96);
    if (kind < 1000)
        return draw(world, KIB);
    if (kind < 1016)
        return draw(world, 16 * KIB);
    if (kind < 1021)
        return ((size_t)256 << draw(world, 10)) - 128 + draw(world, 160);
    return draw(world, one_in(world, 32) ? 3 * MIB : 256 * KIB);
}

/* Checks and fills a new block, and puts it on record, in place of another if need be. */
static void keep(struct world *world, struct pool *pool, void *memory, size_t size,
                 size_t alignment)
{
    REQUIRE(is_aligned(memory, alignment));
    struct block block = {.memory = memory, .size = size};
    block_fill(world, &block);
    if (pool->block_count < POOL_BLOCKS) {
        pool->blocks[pool->block_count++] = block;
        return;
    }
    struct block *const replaced = &pool->blocks[draw(world, POOL_BLOCKS)];
    block_check(replaced);
    *replaced = block;
}

void op_alloc(struct world *world, struct pool *pool)
{
    const size_t size = draw_size(world);
    void *const memory = tarn_alloc(pool->real, size);
    if (was_granted(world, pool, memory, size))
        keep(world, pool, memory, size, alignof(max_align_t));
}

void op_burst(struct world *world, struct pool *pool)
{
    operation *const repeated = one_in(world, 8) ? op_register : op_alloc;
    for (size_t left = draw(world, 200); left > 0; left--) {
        world->operations++;
        repeated(world, pool);
    }
}

void op_calloc(struct world *world, struct pool *pool)
{
    const size_t count = 1 + draw(world, 3);
    const size_t size = draw_size(world) / count;
    void *const memory = tarn_calloc(pool->real, count, size);
    if (!was_granted(world, pool, memory, count * size))
        return;
    block_check(&(struct block){.memory = memory, .size = count * size, .stamp = 0});
    keep(world, pool, memory, count * size, alignof(max_align_t));
}

void op_aligned(struct world *world, struct pool *pool)
{
    const size_t alignment = (size_t)1 << draw(world, one_in(world, 32) ? 18 : 8);
    const size_t size = draw_size(world);
    void *const memory = tarn_alloc_aligned(pool->real, size, alignment);
    if (was_granted(world, pool, memory, size + alignment))
        keep(world, pool, memory, size, alignment);
}

static char *copy_text(struct world *world, tarn_pool *real, const char *text, size_t length)
{
    switch (draw(world, 5)) {
    case 0:
        return tarn_memdup(real, text, length + 1);
    case 1:
        return tarn_strndup(real, text, length);
    case 2:
        return tarn_strcat(real, "", text, nullptr);
    case 3:
        return tarn_sprintf(real, "%.1s%s", text, text + (length > 0));
    default:
        return tarn_strdup(real, text);
    }
}

void op_copy(struct world *world, struct pool *pool)
{
    static const char sentence[] =
        "Every result lives until its pool is cleared or destroyed, and not a moment less.";
    const size_t length = draw(world, sizeof sentence);
    const char *const text = sentence + (sizeof sentence - 1 - length);
    char *const copy = copy_text(world, pool->real, text, length);
    if (!was_granted(world, pool, copy, length + 1))
        return;
    REQUIRE(memcmp(copy, text, length + 1) == 0);
    keep(world, pool, copy, length + 1, 1);
}

/* Favours the newest block, which tarn can resize or take back in place. */
static struct block *draw_block(struct world *world, struct pool *pool)
{
    if (pool->block_count == 0)
        return nullptr;
    return &pool->blocks[one_in(world, 2) ? pool->block_count - 1 : draw(world, pool->block_count)];
}

void op_realloc(struct world *world, struct pool *pool)
{
    struct block *const block = draw_block(world, pool);
    if (!block)
        return;
    const size_t size = one_in(world, 2) ? draw_size(world) : block->size + draw(world, 64);
    unsigned char *const memory = tarn_realloc(pool->real, block->memory, block->size, size);
    if (!was_granted(world, pool, memory, size)) {
        block_check(block);
        return;
    }
    REQUIRE(memory == block->memory || is_aligned(memory, alignof(max_align_t)));
    block->memory = memory;
    if (size < block->size)
        block->size = size;
    block_check(block);
    block->size = size;
    block_fill(world, block);
}

void op_free(struct world *world, struct pool *pool)
{
    struct block *const block = draw_block(world, pool);
    if (!block)
        return;
    block_check(block);
    tarn_free(pool->real, block->memory, block->size);
    *block = pool->blocks[--pool->block_count];
}
