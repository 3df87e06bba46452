/* No allocator at all: every call returns the same scratch memory. The harness's own cost. */
#include <string.h>

#define BACKEND_HAS_TREE 1
typedef char pool;
typedef char cleanup;

/* Keeps the compiler from dropping the work that made `value`. */
HOT char *scratch_after(uintptr_t value)
{
    static thread_local char scratch[4 * KIB];
    __asm__ volatile("" : : "r"(value));
    return scratch;
}

HOT cleanup *pool_defer(pool *p, void *data)
{
    static void (*volatile callback)(void *data) = on_cleanup;
    callback(data);
    return p;
}

#define backend_start(is_threaded) scratch_after(0)
#define pool_create(parent) scratch_after((uintptr_t)(parent))
#define pool_destroy pool_create
#define pool_clear pool_create
#define pool_cancel(p, handle, data) ((void)(p), (void)(handle), (void)(data), cleanups_owed++)
#define pool_alloc(p, size) ((void)(p), scratch_after(size))
#define pool_realloc(p, memory, old_size, new_size) ((void)(memory), pool_alloc(p, new_size))
#define pool_calloc pool_alloc
#define pool_join(p, a, b, c, d) pool_alloc(p, strlen(a) + strlen(b) + strlen(c) + strlen(d))
#define pool_strdup(p, text) pool_alloc(p, strlen(text))
#define pool_set_tag(p, tag) pool_alloc(p, (uintptr_t)(tag))
#define pool_set_limit pool_alloc

#define BACKEND_HAS_ALLOCATORS 1
typedef char allocator;
#define allocator_create scratch_after
#define pool_create_with(parent, source) pool_alloc(parent, (uintptr_t)(source))
#define pool_create_owning pool_create
#define pool_cache_nothing pool_create
#define node_alloc pool_alloc
#define node_data(node) (node)
#define node_free pool_create_with
#define thread_node_source() nullptr

#define BACKEND_HAS_MEMORY 0
#define object_alloc pool_alloc
#define object_realloc(p, object, size) pool_realloc(p, object, 0, size)
#define object_free pool_create

#define BACKEND_HAS_HEAP_CALLS 1
#define heap_scrape() ((void)0)
#define heap_dump(out) ((void)(out))
#define heap_trim() ((void)0)
