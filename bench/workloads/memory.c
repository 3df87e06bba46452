/* Ways to take memory. */
#include "workloads/steps.h"

enum {
    CLEARS_PER_BATCH = 1000,
    OBJECTS_PER_CLEAR = 400,
    CACHE_LINE_BYTES = 64,

    GROWN_BUFFERS_PER_BATCH = 200,
    GROWN_BYTES = 32 * KIB,
    STEP_BYTES = 64,
    NEIGHBOUR_BYTES = 32,

    BLOCK_SETS_PER_BATCH = 500,
    BLOCKS_PER_SET = 16,
    BUFFER_OCTAVES = 7, /* up to 512 KiB */
    NODE_OCTAVES = 4,   /* up to 64 KiB */

    /* With the small sizes' mean, 256 MiB. */
    HUGE_POOL_RUNS = 2000,
    HUGE_POOL_RUN_OBJECTS = 2000,
};

enum manner { PLAIN, ZEROED, ALIGNED };

HOT long fill_and_clear(enum manner manner)
{
    pool *p = pool_create(root);
    for (unsigned i = 0; i < CLEARS_PER_BATCH; i++) {
        const uint16_t *size = small_run(i * REQUEST_STRIDE);
        for (const uint16_t *const end = size + OBJECTS_PER_CLEAR; size < end; size++) {
            if (manner == PLAIN)
                use(p, *size);
            else if (manner == ZEROED)
                touch(pool_calloc(p, *size));
            else
                touch(pool_alloc_aligned(p, *size, CACHE_LINE_BYTES));
        }
        p = pool_clear(p);
    }
    pool_destroy(p);
    return CLEARS_PER_BATCH * OBJECTS_PER_CLEAR;
}

long alloc(void)
{
    return fill_and_clear(PLAIN);
}

long zeroed(void)
{
    return fill_and_clear(ZEROED);
}

long aligned(void)
{
    return fill_and_clear(ALIGNED);
}

/* Another object follows each step, so the buffer is never the newest one. */
HOT long grow_buffers(bool doubles)
{
    long steps = 0;
    for (unsigned i = 0; i < GROWN_BUFFERS_PER_BATCH; i++) {
        pool *const p = pool_create(root);
        void *buffer = nullptr;
        for (size_t size = 0; size < GROWN_BYTES; steps++) {
            const size_t new_size = size + (doubles && size ? size : STEP_BYTES);
            buffer = touch(pool_realloc(p, buffer, size, new_size));
            size = new_size;
            use(p, NEIGHBOUR_BYTES);
        }
        pool_destroy(p);
    }
    return steps;
}

long doubling(void)
{
    return grow_buffers(true);
}

long append(void)
{
    return grow_buffers(false);
}

long buffers(void)
{
    for (unsigned i = 0; i < BLOCK_SETS_PER_BATCH; i++) {
        pool *const p = pool_create(root);
        for (unsigned block = 0; block < BLOCKS_PER_SET; block++)
            use(p, random_block_bytes(BUFFER_OCTAVES));
        pool_destroy(p);
    }
    return BLOCK_SETS_PER_BATCH * BLOCKS_PER_SET;
}

long nodes(void)
{
    static allocator *source;
    if (!source)
        source = node_source_create();
    for (unsigned i = 0; i < BLOCK_SETS_PER_BATCH; i++) {
        void *taken[BLOCKS_PER_SET];
        for (unsigned block = 0; block < BLOCKS_PER_SET; block++) {
            taken[block] = node_alloc(source, random_block_bytes(NODE_OCTAVES));
            touch(node_data(taken[block]));
        }
        for (unsigned block = 0; block < BLOCKS_PER_SET; block++)
            node_free(source, taken[block]);
    }
    return BLOCK_SETS_PER_BATCH * BLOCKS_PER_SET;
}

long regrow(void)
{
    pool *const p = pool_create(root);
    for (unsigned i = 0; i < HUGE_POOL_RUNS; i++)
        use_small(p, i * REQUEST_STRIDE, HUGE_POOL_RUN_OBJECTS);
    pool_destroy(p);
    return HUGE_POOL_RUNS * HUGE_POOL_RUN_OBJECTS;
}

/* Once, on memory that the process has never touched. */
double grow(void)
{
    const double start = now_ns();
    const long objects = regrow();
    return (now_ns() - start) / (double)objects;
}
