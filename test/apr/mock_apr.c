/* A library for loading.py to link in different ways. Like libapr, it defines pool functions and
 * calls them. */
#include <apr_general.h>
#include <apr_lib.h>
#include <apr_pools.h>

apr_status_t apr_pool_initialize(void)
{
    return APR_SUCCESS;
}

void *apr_palloc(apr_pool_t *p, apr_size_t size)
{
    return nullptr;
}

void apr_pool_cleanup_register(apr_pool_t *p, const void *data,
                               apr_status_t (*plain_cleanup)(void *),
                               apr_status_t (*child_cleanup)(void *))
{
}

int apr_vformatter(int (*flush_func)(apr_vformatter_buff_t *b), apr_vformatter_buff_t *c,
                   const char *fmt, va_list ap)
{
    return 0;
}

#ifndef INLINE_SOME
/* Link-time optimisation leaves no trace of these calls. */
void apr_terminate(void)
{
    apr_pool_t *pool;
    if (apr_pool_create(&pool, nullptr) == APR_SUCCESS) {
        apr_pool_tag(pool, "mock");
        apr_pool_cleanup_run(pool, pool, apr_pool_cleanup_null);
    }
    apr_pool_cleanup_for_exec();
    apr_pool_terminate();
}
#endif

apr_status_t apr_initialize(void)
{
    const apr_status_t status = apr_pool_initialize();
    apr_pool_t *pool;
    if (status != APR_SUCCESS || apr_pool_create(&pool, nullptr) != APR_SUCCESS)
        return APR_EGENERAL;
#ifdef CALL_DEBUG_FORM
    apr_palloc_debug(pool, 1, __FILE__);
#endif
    apr_pool_cleanup_register(pool, apr_palloc(pool, 1), apr_pool_cleanup_null,
                              apr_pool_cleanup_null);
    return APR_SUCCESS;
}
