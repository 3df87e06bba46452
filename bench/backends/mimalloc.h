/* mimalloc's first-class heaps, one for each pool. A heap belongs to one thread. */
#include "cleanup_list.h"

#include <mimalloc.h>

#define BACKEND_HAS_TREE 0
typedef struct pool {
    mi_heap_t *heap;
    cleanup *cleanups;
} pool;

HOT pool *pool_create(pool *parent)
{
    (void)parent;
    pool *const p = mi_malloc(sizeof *p);
    *p = (pool){mi_heap_new(), nullptr};
    return p;
}

HOT pool *backend_start(bool is_threaded)
{
    if (is_threaded)
        unsupported();
    return pool_create(nullptr);
}

HOT void pool_destroy(pool *p)
{
    run_cleanups(&p->cleanups);
    mi_heap_destroy(p->heap);
    mi_free(p);
}

HOT pool *pool_clear(pool *p)
{
    pool_destroy(p);
    return pool_create(nullptr);
}

#define pool_alloc(p, size) mi_heap_malloc((p)->heap, size)
#define pool_defer(p, data) push_cleanup(&(p)->cleanups, pool_alloc(p, sizeof(cleanup)), data)
#define pool_calloc(p, size) mi_heap_zalloc((p)->heap, size)
#define pool_alloc_aligned(p, size, alignment) mi_heap_malloc_aligned((p)->heap, size, alignment)
#define object_alloc pool_alloc
#define object_realloc(p, object, size) mi_heap_realloc((p)->heap, object, size)
#define object_free mi_free
