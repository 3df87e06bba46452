/* glibc's obstacks: an inline bump allocator, with chunks of block_bytes. */
#include "cleanup_list.h"

#include <obstack.h>
#include <stdlib.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

#define BACKEND_HAS_TREE 0
typedef struct pool {
    struct obstack stack;
    void *bottom;
    cleanup *cleanups;
} pool;

HOT void *pool_alloc(pool *p, size_t size)
{
    return obstack_alloc(&p->stack, (int)size);
}

HOT pool *pool_create(pool *parent)
{
    (void)parent;
    pool *const p = malloc(sizeof *p);
    obstack_begin(&p->stack, (int)block_bytes);
    p->bottom = pool_alloc(p, 0);
    p->cleanups = nullptr;
    return p;
}

HOT pool *pool_clear(pool *p)
{
    run_cleanups(&p->cleanups);
    obstack_free(&p->stack, p->bottom);
    return p;
}

HOT void pool_destroy(pool *p)
{
    run_cleanups(&p->cleanups);
    obstack_free(&p->stack, nullptr);
    free(p);
}

#define backend_start(is_threaded) pool_create(nullptr)
#define pool_defer(p, data) push_cleanup(&(p)->cleanups, pool_alloc(p, sizeof(cleanup)), data)
