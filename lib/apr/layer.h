/* libtarn-apr.so: APR's pool and allocator functions, on layered pools (pool/layer.h). APR's
 * headers state their contracts. An apr_pool_t is a tarn_pool, and its OOM handler is the abort
 * function. No call is ever passed on to the functions that these replace. */
#ifndef TN_APR_LAYER_H
#define TN_APR_LAYER_H

#include "pool/layer.h"

/* Whatever the layer defines of these is exported. */
#pragma GCC visibility push(default)
#include <apr_allocator.h>
#include <apr_atomic.h>
#include <apr_lib.h>
#include <apr_pools.h>
#include <apr_strings.h>
#include <apr_thread_proc.h>

/* The header has only a macro, but the library has the function too. */
#undef apr_pcalloc
void *apr_pcalloc(apr_pool_t *p, apr_size_t size);
#pragma GCC visibility pop

/* It caches nothing: its nodes come from, and go to, the calling thread's cache. The program orders
 * changes to it, as APR demands. */
struct apr_allocator_t {
    struct tn_layer base;
    apr_thread_mutex_t *mutex; /* never locked: each list of children has a lock of its own */
    apr_pool_t *owner;

    /* See max_free.h. Any thread that uses the allocator reads and writes these. */
    _Atomic size_t max_free_bytes; /* SIZE_MAX for no limit */
    _Atomic size_t share_bytes;
    _Atomic size_t cached_bytes; /* what libapr would be caching */
    /* The allocator itself if it is metered. Programs get away with destroying a pool after its
     * allocator, and then the memory here is no longer the layer's to write. */
    apr_allocator_t *_Atomic metered;
};

static inline tarn_pool *tn_from_apr(apr_pool_t *pool)
{
    return (tarn_pool *)pool;
}

static inline apr_pool_t *tn_to_apr(tarn_pool *pool)
{
    return (apr_pool_t *)pool;
}

static inline apr_allocator_t *tn_apr_allocator_of(const tarn_pool *pool)
{
    return (apr_allocator_t *)pool->layer;
}

static inline apr_abortfunc_t tn_apr_abort_function(const tarn_pool *pool)
{
    return (apr_abortfunc_t)TN_LOAD(pool->oom_handler);
}

/* Reports exhaustion to the function, if there is one. */
static inline apr_status_t tn_apr_fail(apr_abortfunc_t abort_function)
{
    if (abort_function)
        abort_function(APR_ENOMEM);
    return APR_ENOMEM;
}

#endif
