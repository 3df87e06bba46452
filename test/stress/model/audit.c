/* Comparisons of tarn with the model: contents, refusals and totals. */
#include "stress/model/model.h"

/* Filling all of a large block would take most of the run. Its start is filled, and beyond that a
 * stripe in each stride. The pattern does not depend on the size, so it survives a realloc. */
enum { SOLID_BYTES = 1024, STRIDE_BYTES = 2048, STRIPE_BYTES = 32 };

/* What a refused request may have needed beyond its size: headers, and rounding to a node. */
enum { REFUSAL_SLACK_BYTES = 16 * 1024 };

/* The OOM handler's calls on this thread that no refusal has accounted for yet. */
static thread_local unsigned oom_calls;
static thread_local const tarn_pool *oom_pool;

/* Returns the length of the filled run that starts at `offset`. */
static size_t run_bytes(const struct block *block, size_t offset)
{
    const size_t wanted = offset == 0 ? SOLID_BYTES : STRIPE_BYTES;
    return wanted < block->size - offset ? wanted : block->size - offset;
}

void block_fill(struct world *world, struct block *block)
{
    block->stamp = (unsigned char)(1 + draw(world, UINT8_MAX));
    for (size_t offset = 0; offset < block->size; offset += STRIDE_BYTES)
        memset(block->memory + offset, block->stamp, run_bytes(block, offset));
    /* Not checked, but it spoils a neighbour that begins too early. */
    if (block->size > 0)
        block->memory[block->size - 1] = block->stamp;
}

void block_check(const struct block *block)
{
    for (size_t offset = 0; offset < block->size; offset += STRIDE_BYTES) {
        const unsigned char *const run = block->memory + offset;
        REQUIRE(run[0] == block->stamp && memcmp(run, run + 1, run_bytes(block, offset) - 1) == 0);
    }
}

void pool_check_blocks(const struct pool *pool)
{
    for (size_t i = 0; i < pool->block_count; i++)
        block_check(&pool->blocks[i]);
}

void note_oom(tarn_pool *real, size_t size)
{
    (void)size;
    oom_calls++;
    oom_pool = real;
}

void forget_oom(void)
{
    oom_calls = 0;
}

static bool is_near_a_limit(const struct pool *pool, size_t size)
{
    const size_t needed_bytes = size + size / 4 + REFUSAL_SLACK_BYTES;
    for (; pool; pool = pool->parent)
        if (pool->limit_bytes != TARN_UNLIMITED &&
            test_pool_stats(pool->real).held_bytes + needed_bytes > pool->limit_bytes)
            return true;
    return false;
}

/* Returns `granted`, having checked that a refusal had a limit for its cause and was reported. */
bool was_granted(struct world *world, const struct pool *pool, bool granted, size_t size)
{
    if (granted) {
        REQUIRE(oom_calls == 0);
        return true;
    }
    REQUIRE(errno == ENOMEM && pool_is_limited(pool));
    REQUIRE(pool->has_handler ? oom_calls == 1 && oom_pool == pool->real : oom_calls == 0);
    forget_oom();
    if (!world->teardown && one_in(world, 64))
        REQUIRE(is_near_a_limit(pool, size));
    return false;
}

static void compare_totals(const tarn_pool_stats *real, const tarn_pool_stats *model)
{
    REQUIRE(real->pools == model->pools);
    REQUIRE(real->cleanups == model->cleanups);
    REQUIRE(real->clears == model->clears);
    REQUIRE(real->used_bytes >= model->used_bytes);
    REQUIRE(real->held_bytes >= real->used_bytes);
}

void audit_subtree(const struct world *world, const struct pool *pool)
{
    const tarn_pool_stats real = test_pool_stats(pool->real);
    const tarn_pool_stats model = pool_totals(world, pool);
    compare_totals(&real, &model);
    REQUIRE(real.held_bytes <= pool->ceiling_bytes);
    pool_check_blocks(pool);
    for (size_t i = 0; i < pool->block_count; i++)
        if (pool->blocks[i].size > 0)
            REQUIRE(tarn_pool_find(pool->blocks[i].memory + pool->blocks[i].size - 1) ==
                    pool->real);
}

/* Checks every pool and every tier's totals. No other thread may be using tarn. */
void audit_process(const struct world *worlds, size_t world_count, const struct commons *commons)
{
    tarn_pool_stats model = {.pools = 1 /* the common parent */};
    for (const struct world *world = worlds; world < worlds + world_count; world++) {
        const tarn_pool_stats share = pool_totals(world, nullptr);
        model.pools += share.pools;
        model.cleanups += share.cleanups;
        model.clears += share.clears;
        model.used_bytes += share.used_bytes;
        for (size_t i = 0; i < world->pool_count; i++)
            audit_subtree(world, world->pools[i]);
    }
    const tarn_pool_stats real = test_pool_stats(nullptr);
    compare_totals(&real, &model);

    const tarn_heap_stats heap = test_heap_stats();
    REQUIRE(heap.held_bytes >= real.held_bytes);
    REQUIRE(heap.free_bytes == heap.thread_cache_bytes + heap.allocator_cache_bytes +
                                   heap.central_cache_bytes + heap.page_heap_bytes);
    REQUIRE(heap.mapped_bytes ==
            heap.held_bytes + heap.free_bytes + heap.returned_bytes + heap.fragment_bytes);
    REQUIRE(heap.allocator_cache_bytes >= tarn_allocator_free_bytes(commons->allocator));
    REQUIRE(heap.free_bytes <= tarn_heap_max_free());
    test_verify();
}
