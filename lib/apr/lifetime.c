/* Starting and ending APR, and making its pools. */
#include "apr/lifetime.h"

#include "apr/interposition.h"
#include "apr/max_free.h"
#include "pool/create.h"

#define CALLER __builtin_return_address(0)

tarn_pool *tn_apr_global_pool;

/* Calls to initialise, less those to terminate. The program orders them. */
static size_t initialisations;

/* With no allocator given, the root owns a new one. */
static apr_status_t create_root(apr_pool_t **made, apr_abortfunc_t abort_function,
                                apr_allocator_t *given_allocator, const void *site)
{
    apr_allocator_t *allocator = given_allocator;
    *made = nullptr;
    if (!allocator && apr_allocator_create(&allocator) != APR_SUCCESS)
        return tn_apr_fail(abort_function);
    tarn_pool *const pool = tn_pool_create(nullptr, site);
    if (!pool) {
        if (!given_allocator)
            apr_allocator_destroy(allocator);
        return tn_apr_fail(abort_function);
    }
    pool->layer = &allocator->base;
    tn_pool_set_flags(pool, TN_POOL_LAYERED, true);
    tn_apr_meter_pool(pool, 0);
    *made = tn_to_apr(pool);
    apr_pool_abort_set(abort_function, *made);
    if (!given_allocator)
        apr_allocator_owner_set(allocator, *made);
    return APR_SUCCESS;
}

/* A libapr that binds to its own pool functions never initialises these. */
TN_SLOW static apr_status_t refuse_uninitialised(apr_pool_t **made)
{
    tn_apr_require_interposition();
    *made = nullptr;
    return APR_ENOPOOL;
}

TN_FAST void customise(tarn_pool *pool, apr_abortfunc_t abort_function, apr_allocator_t *allocator)
{
    if (TN_UNLIKELY(abort_function))
        TN_STORE(pool->oom_handler, (void (*)(void))abort_function);
    pool->layer = allocator ? &allocator->base : pool->layer;
}

TN_SLOW static apr_status_t create_managed(apr_pool_t **made, apr_pool_t *given_parent,
                                           apr_abortfunc_t abort_function,
                                           apr_allocator_t *allocator, const void *site)
{
    tarn_pool *const parent = given_parent ? tn_from_apr(given_parent) : tn_apr_global_pool;
    if (TN_UNLIKELY(!parent))
        return allocator ? create_root(made, abort_function, allocator, site)
                         : refuse_uninitialised(made);
    tarn_pool *const pool = tn_pool_create(parent, site);
    *made = tn_to_apr(pool);
    if (TN_UNLIKELY(!pool))
        return tn_apr_fail(abort_function ? abort_function : tn_apr_abort_function(parent));
    customise(pool, abort_function, allocator);
    tn_apr_meter_pool(pool, 0);
    return APR_SUCCESS;
}

TN_SLOW static apr_status_t meter_new_pool(const tarn_pool *pool)
{
    tn_apr_meter_pool(pool, 0);
    return APR_SUCCESS;
}

/* This cannot fail for a caller that has passed its own gate. */
TN_SLOW static apr_status_t link_slowly(tarn_pool *pool, struct tn_thread *self)
{
    tn_create_link_and_leave(pool, self);
    return meter_new_pool(pool);
}

static apr_status_t create_unmanaged(apr_pool_t **made, apr_abortfunc_t abort_function,
                                     apr_allocator_t *allocator, const void *site)
{
    return initialisations > 0 ? create_root(made, abort_function, allocator, site)
                               : refuse_uninitialised(made);
}

apr_status_t apr_pool_initialize(void)
{
    if (initialisations++ > 0)
        return APR_SUCCESS;
    apr_pool_t *pool;
    apr_status_t status = create_root(&pool, nullptr, nullptr, CALLER);
    if (status != APR_SUCCESS) {
        initialisations = 0;
        return status;
    }
    tn_apr_global_pool = tn_from_apr(pool);
    apr_pool_tag(pool, "apr_global_pool");

    apr_thread_mutex_t *mutex;
    if ((status = apr_atomic_init(pool)) == APR_SUCCESS &&
        (status = apr_thread_mutex_create(&mutex, APR_THREAD_MUTEX_DEFAULT, pool)) == APR_SUCCESS)
        apr_allocator_mutex_set(apr_pool_allocator_get(pool), mutex);
    else
        apr_pool_terminate();
    return status;
}

void apr_pool_terminate(void)
{
    if (initialisations == 0)
        return;
    if (--initialisations > 0)
        return;
    apr_pool_destroy(tn_to_apr(tn_apr_global_pool));
    tn_apr_global_pool = nullptr;
}

apr_status_t apr_pool_create_ex(apr_pool_t **newpool, apr_pool_t *parent, apr_abortfunc_t abort_fn,
                                apr_allocator_t *allocator)
{
    struct tn_thread *const self = tn_own_thread;
    tarn_pool *const pool =
        TN_LIKELY(parent) ? tn_create_try_warm(self, tn_from_apr(parent), CALLER) : nullptr;
    if (TN_UNLIKELY(!pool))
        return create_managed(newpool, parent, abort_fn, allocator, CALLER);
    customise(pool, abort_fn, allocator);
    *newpool = tn_to_apr(pool);
    struct tn_place place;
    if (TN_UNLIKELY(!tn_siblings_try_lock_layered(tn_from_apr(parent), &place)))
        return link_slowly(pool, self);
    tn_siblings_link_and_unlock(&place, pool);
    tn_gate_leave(self);
    return TN_UNLIKELY(TN_LOAD(tn_apr_has_limits)) ? meter_new_pool(pool) : APR_SUCCESS;
}

apr_status_t apr_pool_create_unmanaged_ex(apr_pool_t **newpool, apr_abortfunc_t abort_fn,
                                          apr_allocator_t *allocator)
{
    return create_unmanaged(newpool, abort_fn, allocator, CALLER);
}

/* The old names, and those that a program compiled with APR_POOL_DEBUG calls. */

apr_status_t apr_pool_create_core_ex(apr_pool_t **newpool, apr_abortfunc_t abort_fn,
                                     apr_allocator_t *allocator)
{
    return create_unmanaged(newpool, abort_fn, allocator, CALLER);
}

apr_status_t apr_pool_create_ex_debug(apr_pool_t **newpool, apr_pool_t *parent,
                                      apr_abortfunc_t abort_fn, apr_allocator_t *allocator,
                                      const char *file_line)
{
    (void)file_line;
    return create_managed(newpool, parent, abort_fn, allocator, CALLER);
}

apr_status_t apr_pool_create_unmanaged_ex_debug(apr_pool_t **newpool, apr_abortfunc_t abort_fn,
                                                apr_allocator_t *allocator, const char *file_line)
{
    (void)file_line;
    return create_unmanaged(newpool, abort_fn, allocator, CALLER);
}

apr_status_t apr_pool_create_core_ex_debug(apr_pool_t **newpool, apr_abortfunc_t abort_fn,
                                           apr_allocator_t *allocator, const char *file_line)
    __attribute__((nonnull(1), alias("apr_pool_create_unmanaged_ex_debug")));

void apr_pool_clear_debug(apr_pool_t *p, const char *file_line)
{
    (void)file_line;
    apr_pool_clear(p);
}

void apr_pool_destroy_debug(apr_pool_t *p, const char *file_line)
{
    (void)file_line;
    apr_pool_destroy(p);
}
