/* APR at its fastest: private allocators with no mutex wherever the workload allows one. */
#include <apr_general.h>
#include <apr_pools.h>
#include <apr_strings.h>
#include <apr_thread_mutex.h>

#define BACKEND_HAS_TREE 1
#define BACKEND_HAS_ALLOCATORS 1
typedef apr_pool_t pool;
typedef void cleanup;
typedef apr_allocator_t allocator;

HOT pool *pool_create_with(pool *parent, allocator *source)
{
    pool *p;
    apr_pool_create_ex(&p, parent, nullptr, source);
    return p;
}

HOT allocator *allocator_create(bool is_shared)
{
    allocator *source;
    apr_allocator_create(&source);
    if (is_shared) {
        apr_thread_mutex_t *mutex;
        apr_thread_mutex_create(&mutex, APR_THREAD_MUTEX_DEFAULT,
                                pool_create_with(nullptr, nullptr));
        apr_allocator_mutex_set(source, mutex);
    }
    return source;
}

HOT pool *pool_create_owning(pool *parent)
{
    allocator *const source = allocator_create(false);
    pool *const p = pool_create_with(parent, source);
    apr_allocator_owner_set(source, p);
    return p;
}

#define backend_start_thread() (thread_allocator = allocator_create(false))
#define backend_inherit_allocators() (thread_allocator = nullptr)
#define pool_create(parent) pool_create_with(parent, thread_allocator)

/* A threaded root keeps the global allocator, whose mutex guards the list of children. */
HOT pool *backend_start(bool is_threaded)
{
    apr_initialize();
    if (!is_threaded)
        backend_start_thread();
    return pool_create(nullptr);
}

HOT pool *pool_clear(pool *p)
{
    apr_pool_clear(p);
    return p;
}

static inline apr_status_t run_cleanup(void *data)
{
    on_cleanup(data);
    return APR_SUCCESS;
}

HOT cleanup *pool_defer(pool *p, void *data)
{
    apr_pool_cleanup_register(p, data, run_cleanup, apr_pool_cleanup_null);
    return nullptr;
}

#define pool_cancel(p, handle, data) ((void)(handle), apr_pool_cleanup_kill(p, data, run_cleanup))
#define pool_destroy apr_pool_destroy
#define pool_alloc apr_palloc
#define pool_strdup apr_pstrdup
#define pool_join(p, ...) apr_pstrcat(p, __VA_ARGS__, nullptr)
#define pool_printf apr_psprintf
#define pool_set_tag apr_pool_tag
/* To APR, 0 means no bound; no node fits in one byte. */
#define pool_cache_nothing(p) apr_allocator_max_free_set(apr_pool_allocator_get(p), 1)
#define node_alloc apr_allocator_alloc
#define node_data(node) (((apr_memnode_t *)(node))->first_avail)
#define node_free apr_allocator_free
#define thread_node_source() thread_allocator
