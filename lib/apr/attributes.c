/* Reading and setting what a pool knows about itself. */
#include "apr/max_free.h"
#include "pool/tag.h"

void apr_pool_abort_set(apr_abortfunc_t abortfunc, apr_pool_t *pool)
{
    TN_STORE(tn_from_apr(pool)->oom_handler, (void (*)(void))abortfunc);
}

apr_abortfunc_t apr_pool_abort_get(apr_pool_t *pool)
{
    return tn_apr_abort_function(tn_from_apr(pool));
}

apr_allocator_t *apr_pool_allocator_get(apr_pool_t *pool)
{
    return tn_apr_allocator_of(tn_from_apr(pool));
}

apr_pool_t *apr_pool_parent_get(apr_pool_t *pool)
{
    return tn_to_apr(tarn_pool_parent(tn_from_apr(pool)));
}

int apr_pool_is_ancestor(apr_pool_t *a, apr_pool_t *b)
{
    return tarn_pool_is_ancestor(tn_from_apr(a), tn_from_apr(b));
}

/* The tag is copied, since its module may be unloaded before a report. APR's call cannot fail, so
 * with no memory for the copy the pool goes without. */
void apr_pool_tag(apr_pool_t *pool, const char *tag)
{
    if (!tn_tag_try_set(tn_from_apr(pool), tag))
        tn_tag_set(tn_from_apr(pool), tag, true);
}

apr_status_t apr_pool_userdata_set(const void *data, const char *key,
                                   apr_status_t (*cleanup)(void *), apr_pool_t *pool)
{
    const size_t old_bytes = TN_LOAD(tn_from_apr(pool)->block_bytes);
    if (tarn_pool_set_data(tn_from_apr(pool), key, (void *)data) != 0)
        return APR_ENOMEM;
    tn_apr_meter_pool(tn_from_apr(pool), old_bytes);
    if (cleanup)
        apr_pool_cleanup_register(pool, data, cleanup, cleanup);
    return APR_SUCCESS;
}

/* A copy of the key serves as well as the borrowed one. */
apr_status_t apr_pool_userdata_setn(const void *data, const char *key,
                                    apr_status_t (*cleanup)(void *), apr_pool_t *pool)
{
    return apr_pool_userdata_set(data, key, cleanup, pool);
}

apr_status_t apr_pool_userdata_get(void **data, const char *key, apr_pool_t *pool)
{
    *data = tarn_pool_data(tn_from_apr(pool), key);
    return APR_SUCCESS;
}
