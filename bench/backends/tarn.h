/* tarn, with every setting at its default unless the row is about that setting. */
#include <tarn/tarn.h>

#define BACKEND_HAS_TREE 1
#define BACKEND_HAS_ALLOCATORS 1
typedef tarn_pool pool;
typedef tarn_cleanup cleanup;
typedef tarn_allocator allocator;

HOT pool *pool_clear(pool *p)
{
    tarn_pool_clear(p);
    return p;
}

HOT pool *pool_create_owning(pool *parent)
{
    allocator *const source = tarn_allocator_create();
    pool *const p = tarn_pool_create_with(parent, source);
    tarn_allocator_set_owner(source, p);
    return p;
}

#define backend_start(is_threaded) tarn_pool_create(nullptr)
#define pool_create tarn_pool_create
#define pool_create_with tarn_pool_create_with
#define pool_destroy tarn_pool_destroy
#define pool_defer(p, data) tarn_cleanup_register(p, on_cleanup, data)
#define pool_cancel(p, handle, data) ((void)(data), tarn_cleanup_cancel(p, handle))
#define pool_alloc tarn_alloc
#define pool_calloc(p, size) tarn_calloc(p, 1, size)
#define pool_alloc_aligned tarn_alloc_aligned
#define pool_realloc tarn_realloc
#define pool_strdup tarn_strdup
#define pool_join(p, ...) tarn_strcat(p, __VA_ARGS__, nullptr)
#define pool_printf tarn_sprintf
#define pool_set_tag tarn_pool_set_tag
#define pool_set_limit tarn_pool_set_limit
#define pool_cache_nothing(p) tarn_allocator_set_max_free(tarn_pool_allocator(p), 0)
#define allocator_create(is_shared) ((void)(is_shared), tarn_allocator_create())
#define node_alloc tarn_allocator_alloc
#define node_data tarn_memnode_data
#define node_free tarn_allocator_free
#define thread_node_source tarn_allocator_default

#define object_alloc tarn_object_alloc
#define object_realloc tarn_object_realloc
#define object_free tarn_object_free

#define BACKEND_HAS_HEAP_CALLS 1
#define heap_scrape() tarn_heap_get_stats(&(tarn_heap_stats){}, sizeof(tarn_heap_stats))
#define heap_dump(out) tarn_pool_dump(nullptr, out, TARN_DUMP_TEXT)
#define heap_trim tarn_heap_trim
