/* talloc, with a talloc_pool of block_bytes for each pool, or plain contexts if that is 0.
 * A tree belongs to one thread. */
#include <talloc.h>

#define BACKEND_HAS_TREE 1
typedef void pool;
typedef void *cleanup;

HOT pool *pool_create(pool *parent)
{
    return block_bytes ? talloc_pool(parent, block_bytes) : talloc_new(parent);
}

HOT pool *backend_start(bool is_threaded)
{
    if (is_threaded)
        unsupported();
    return talloc_new(nullptr);
}

HOT pool *pool_clear(pool *p)
{
    talloc_free_children(p);
    return p;
}

static inline int run_cleanup(cleanup *record)
{
    on_cleanup(*record);
    return 0;
}

HOT cleanup *pool_defer(pool *p, void *data)
{
    cleanup *const record = talloc(p, cleanup);
    *record = data;
    talloc_set_destructor(record, run_cleanup);
    return record;
}

HOT void pool_cancel(pool *p, cleanup *record, void *data)
{
    (void)p;
    (void)data;
    talloc_set_destructor(record, nullptr);
}

#define pool_destroy talloc_free
#define pool_alloc talloc_size
#define pool_strdup talloc_strdup
#define pool_printf talloc_asprintf
#define pool_set_tag talloc_set_name_const
#define object_alloc talloc_size
#define object_realloc talloc_realloc_size
#define object_free talloc_free

/* talloc has no other way to set a limit. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define pool_set_limit talloc_set_memlimit
