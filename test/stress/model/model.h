/* A simple model of tarn, which predicts what each call must do.
 *
 * A world is a forest of pools with their contents, cleanups and allocators. One thread has a world
 * at a time and passes it on, so every pool meets threads other than its maker. Worlds meet only in
 * the commons and in the heap. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "stress/kernel.h"

#include <sys/queue.h>

/* Small tables keep a world in the processor's cache, and make operations collide often. */
enum {
    WORLD_POOLS = 48,
    WORLD_CLEANUPS = 256,
    WORLD_ALLOCATORS = 3,
    WORLD_NODES = 4,
    POOL_BLOCKS = 12,
    POOL_KEYS = 4,
    TAG_BYTES = 64,
};

/* Memory that was filled with `stamp`, and must keep it. */
struct block {
    unsigned char *memory;
    size_t size;
    unsigned char stamp;
};

struct cleanup {
    LIST_ENTRY(cleanup) link;
    struct world *world;
    struct pool *pool;
    tarn_cleanup *handle;
};
LIST_HEAD(cleanup_list, cleanup);
LIST_HEAD(pool_list, pool);

enum phase { PHASE_LIVE, PHASE_PRE_CLEANUPS, PHASE_CHILDREN, PHASE_CLEANUPS };

struct pool {
    LIST_ENTRY(pool) sibling;
    tarn_pool *real;
    struct pool *parent;       /* NULL at the top of a world */
    tarn_pool *real_parent;    /* at the top, NULL or the common parent */
    struct pool_list children; /* newest first, as are the cleanups */
    struct cleanup_list pre_cleanups;
    struct cleanup_list cleanups;
    tarn_cleanup *spent; /* a cleanup that the teardown in progress has run */
    enum phase phase;
    unsigned maker; /* the thread that put it under its parent */
    unsigned pins;  /* callbacks running in the subtree, which forbid its teardown */
    size_t index;   /* in the world's `pools` */
    size_t clears;
    size_t limit_bytes;
    size_t ceiling_bytes; /* the limit, or what was held when that was set, if more */
    tarn_allocator *allocator;
    bool has_handler;
    bool has_tag;
    char tag[TAG_BYTES];
    void *data[POOL_KEYS];
    size_t block_count;
    struct block blocks[POOL_BLOCKS];
};

struct allocator {
    tarn_allocator *real; /* NULL in a vacant slot */
    struct pool *owner;
    size_t max_free_bytes;
};

struct node {
    tarn_memnode *real; /* NULL in a vacant slot */
    struct block contents;
};

/* What all worlds share. Constant while threads run. */
struct commons {
    tarn_pool *parent;
    tarn_allocator *allocator;
    struct world *parent_user; /* the one world that allocates in `parent` */
    bool moves_ceiling;        /* whether operations may fix the heap's max_free */
};

/* Only the thread that has the world touches it. */
struct world {
    const struct commons *commons;
    uint64_t random_state;
    uint64_t operations;
    unsigned thread;
    bool is_growing;               /* spares most teardowns, so that trees and pools get big */
    unsigned callback_depth;       /* callbacks now on the stack */
    struct teardown *teardown;     /* the innermost in progress */
    const struct cleanup *running; /* due now, because of tarn_cleanup_run */
    size_t pool_count;
    struct pool *pools[WORLD_POOLS]; /* the living, then the vacant */
    struct cleanup_list vacant_cleanups;
    struct allocator allocators[WORLD_ALLOCATORS];
    struct node nodes[WORLD_NODES];
    struct pool pool_storage[WORLD_POOLS];
    struct cleanup cleanup_storage[WORLD_CLEANUPS];
};

/* Returns a number below `bound`. */
static inline size_t draw(struct world *world, size_t bound)
{
    return (size_t)(((test_random(&world->random_state) >> 32) * bound) >> 32);
}

static inline bool one_in(struct world *world, size_t odds)
{
    return draw(world, odds) == 0;
}

/* world.c: the model's own bookkeeping, which never calls tarn. */
void world_init(struct world *world, const struct commons *commons, uint64_t seed);
struct pool *world_add_pool(struct world *world);
void world_remove_pool(struct world *world, struct pool *pool);
void world_remove_cleanup(struct world *world, struct cleanup *cleanup);
void pool_link(struct pool *pool, struct pool *parent, tarn_pool *real_parent, unsigned maker);
void pool_unlink(struct pool *pool);
bool pool_is_within(const struct pool *pool, const struct pool *ancestor);
bool pool_is_limited(const struct pool *pool);
tarn_pool_stats pool_totals(const struct world *world, const struct pool *top);

/* audit.c: comparisons of tarn with the model. */
void block_fill(struct world *world, struct block *block);
void block_check(const struct block *block);
void pool_check_blocks(const struct pool *pool);
void note_oom(tarn_pool *real, size_t size);
void forget_oom(void);
bool was_granted(struct world *world, const struct pool *pool, bool granted, size_t size);
void audit_subtree(const struct world *world, const struct pool *pool);
void audit_process(const struct world *worlds, size_t world_count, const struct commons *commons);

/* step.c: performs one random operation. */
void world_step(struct world *world);

/* The operations. Each gets a living pool, chosen at random. */
typedef void operation(struct world *world, struct pool *pool);

/* teardown.c */
operation op_clear, op_destroy, op_register, op_cancel, op_run;

/* tree.c; op_create also takes NULL. */
operation op_create, op_reparent, op_tag, op_data, op_handler, op_limit, op_query;

/* memory.c */
operation op_alloc, op_burst, op_calloc, op_aligned, op_copy, op_realloc, op_free;
size_t draw_size(struct world *world);

/* heap.c */
operation op_allocator, op_node, op_heap;
tarn_allocator *draw_allocator(struct world *world);
void world_drop_allocators(struct world *world);

#endif
