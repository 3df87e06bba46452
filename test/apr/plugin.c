/* A plugin that uses APR, for host.c. It mixes its own pool calls with libapr's. */
#include <apr_general.h>
#include <apr_strings.h>
#include <dlfcn.h>
#include <stdio.h>

int plugin_main(void); /* NOLINT(misc-use-internal-linkage): dlsym finds it */

/* Prints which files provide a pool function and another of APR's. */
int plugin_main(void)
{
    apr_pool_t *pool;
    if (apr_initialize() != APR_SUCCESS || apr_pool_create(&pool, nullptr) != APR_SUCCESS)
        return 1;
    const uintptr_t functions[] = {(uintptr_t)apr_pool_clear, (uintptr_t)apr_pstrdup};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        Dl_info provider;
        if (dladdr((void *)functions[i], &provider))
            puts(apr_pstrdup(pool, apr_psprintf(pool, "%s", provider.dli_fname)));
    }
    apr_terminate();
    return 0;
}
