/* A program for loading.py: it uses a pool, and prints which file provides apr_pool_clear. With an
 * argument it then writes one byte too many, or after a clear. */
#include <apr_general.h>
#include <apr_pools.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_BYTES = 10 };

int main(int argc, char **argv)
{
    /* At a fixed address, this gives the program a stub that the loader finds first. */
    void *(*volatile allocate)(apr_pool_t *, apr_size_t) = apr_palloc;
    apr_pool_t *pool;
    if (apr_initialize() != APR_SUCCESS || apr_pool_create(&pool, NULL) != APR_SUCCESS)
        return EXIT_FAILURE;
    apr_pool_tag(pool, "client");
    volatile char *const text = allocate(pool, TEXT_BYTES);

    Dl_info provider;
    if (dladdr(dlsym(RTLD_DEFAULT, "apr_pool_clear"), &provider))
        puts(provider.dli_fname);

    const char *const fault = argc > 1 ? argv[1] : "";
    if (strcmp(fault, "stale") == 0)
        apr_pool_clear(pool);
    text[strcmp(fault, "overrun") == 0 ? TEXT_BYTES : 0] = 'x';
    apr_terminate();
    return EXIT_SUCCESS;
}
