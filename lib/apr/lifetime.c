/* Starting and ending APR's pools, and each one of them. */
#include "apr/lifetime.h"

#include "apr/interposition.h"
#include "apr/state.h"

#define CALLER __builtin_return_address(0)

tarn_pool *tn_apr_global_pool;

/* Calls to initialise, less those to terminate. The program orders them. */
static size_t initialisations;

TN_FAST apr_status_t create(apr_pool_t **made, tarn_pool *parent, apr_abortfunc_t abort_function,
                            apr_allocator_t *allocator, const void *site)
{
    *made = tn_to_apr(tn_foreign_create(parent, &allocator->base, abort_function, site));
    return TN_LIKELY(*made) ? APR_SUCCESS : tn_apr_fail(abort_function);
}

/* With no allocator given, the root owns a new one. */
static apr_status_t create_root(apr_pool_t **made, apr_abortfunc_t abort_function,
                                apr_allocator_t *allocator, const void *site)
{
    if (allocator)
        return create(made, NULL, abort_function, allocator, site);
    *made = NULL;
    if (apr_allocator_create(&allocator) != APR_SUCCESS)
        return tn_apr_fail(abort_function);
    tarn_pool *const pool = tn_foreign_create(NULL, &allocator->base, abort_function, site);
    if (pool && tn_apr_state_try_get(pool)) {
        *made = allocator->owner = tn_to_apr(pool);
        return APR_SUCCESS;
    }
    if (pool)
        tn_foreign_destroy(pool);
    apr_allocator_destroy(allocator);
    return tn_apr_fail(abort_function);
}

/* A libapr that binds to its own pool functions never initialises these. */
TN_SLOW static apr_status_t refuse_uninitialised(apr_pool_t **made)
{
    tn_apr_require_interposition();
    *made = NULL;
    return APR_ENOPOOL;
}

TN_FAST apr_status_t create_managed(apr_pool_t **made, apr_pool_t *given_parent,
                                    apr_abortfunc_t abort_function, apr_allocator_t *allocator,
                                    const void *site)
{
    tarn_pool *const parent = given_parent ? tn_from_apr(given_parent) : tn_apr_global_pool;
    if (TN_UNLIKELY(!parent))
        return allocator ? create_root(made, abort_function, allocator, site)
                         : refuse_uninitialised(made);
    return create(made, parent, abort_function ? abort_function : tn_apr_abort_function(parent),
                  allocator ? allocator : tn_apr_allocator_of(parent), site);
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
    apr_status_t status = create_root(&pool, NULL, NULL, CALLER);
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
    if (initialisations == 0 || --initialisations > 0)
        return;
    tn_foreign_destroy(tn_apr_global_pool);
    tn_apr_global_pool = NULL;
}

apr_status_t apr_pool_create_ex(apr_pool_t **newpool, apr_pool_t *parent, apr_abortfunc_t abort_fn,
                                apr_allocator_t *allocator)
{
    return create_managed(newpool, parent, abort_fn, allocator, CALLER);
}

apr_status_t apr_pool_create_unmanaged_ex(apr_pool_t **newpool, apr_abortfunc_t abort_fn,
                                          apr_allocator_t *allocator)
{
    return create_unmanaged(newpool, abort_fn, allocator, CALLER);
}

TN_SLOW static void clear_and_resume(tarn_pool *pool)
{
    tarn_pool_clear(pool);
    struct tn_apr_state *const state = tn_apr_state_of(pool);
    if (TN_UNLIKELY(state && state->late_pre_cleanups))
        tn_apr_state_resume(pool, state);
}

void apr_pool_clear(apr_pool_t *p)
{
    tarn_pool *const pool = tn_from_apr(p);
    /* With no callback to run, none can register a pre-cleanup. */
    if (TN_LIKELY(!pool->extra && !pool->head.cleanups && !TN_LOAD(pool->first_child)))
        tarn_pool_clear(pool);
    else
        clear_and_resume(pool);
}

void apr_pool_destroy(apr_pool_t *p)
{
    tn_foreign_destroy(tn_from_apr(p));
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
