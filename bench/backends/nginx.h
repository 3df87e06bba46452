/* The pools of the packaged nginx binary, which exports them for its modules, with blocks of
 * block_bytes. The workloads are a shared object that is preloaded into nginx, and they exit before
 * its main starts. nginx's pools have no tree, so they do less work. */
#include "cleanup_list.h"

#include <unistd.h>

#define BACKEND_HAS_TREE 0
#define BACKEND_IS_PRELOADED 1

enum { WORDS_BEFORE_CLEANUPS = 8, LOG_BYTES = 256 };

typedef struct pool {
    void *private_fields[WORDS_BEFORE_CLEANUPS];
    cleanup *cleanups;
} pool;

extern uintptr_t ngx_pagesize;
pool *ngx_create_pool(size_t size, void *log);
void ngx_destroy_pool(pool *p);
void ngx_reset_pool(pool *p);
void *ngx_palloc(pool *p, size_t size);
void *ngx_pnalloc(pool *p, size_t size);
cleanup *ngx_pool_cleanup_add(pool *p, size_t size);

HOT pool *pool_create(pool *parent)
{
    static char quiet_log[LOG_BYTES];
    (void)parent;
    return ngx_create_pool(block_bytes, quiet_log);
}

HOT pool *backend_start(bool is_threaded)
{
    (void)is_threaded;
    ngx_pagesize = (uintptr_t)sysconf(_SC_PAGESIZE);
    return pool_create(nullptr);
}

/* nginx's reset leaves the cleanups to its caller. */
HOT pool *pool_clear(pool *p)
{
    run_cleanups(&p->cleanups);
    ngx_reset_pool(p);
    return p;
}

HOT cleanup *pool_defer(pool *p, void *data)
{
    cleanup *const record = ngx_pool_cleanup_add(p, 0);
    record->handler = on_cleanup;
    record->data = data;
    return record;
}

#define pool_destroy ngx_destroy_pool
#define pool_alloc ngx_palloc
#define pool_alloc_packed ngx_pnalloc
