/* Usage: client [overrun | stale | leak | burst]
 * Uses a pool, and prints which file provides apr_pool_clear. It can then write one byte too many,
 * write after a clear, exit with its pools alive, or print the resident bytes that a burst leaves.
 */
#include <apr_general.h>
#include <apr_pools.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TEXT_BYTES = 10, BURST_BYTES = 32 << 20, PIECE_BYTES = 1000 };

static long resident_bytes(void)
{
    char line[256];
    char *second_field;
    FILE *const sizes = fopen("/proc/self/statm", "r");
    if (!sizes || !fgets(line, sizeof line, sizes) || !(second_field = strchr(line, ' ')))
        abort();
    fclose(sizes);
    return strtol(second_field, nullptr, 0) * getpagesize();
}

/* Twice, since memory that was needed only once is not worth keeping. */
static void burst(apr_pool_t *parent)
{
    const long before = resident_bytes();
    apr_pool_t *pool;
    if (apr_pool_create(&pool, parent) != APR_SUCCESS)
        abort();
    for (int round = 0; round < 2; round++) {
        for (size_t bytes = 0; bytes < BURST_BYTES; bytes += PIECE_BYTES)
            memset(apr_palloc(pool, PIECE_BYTES), 1, PIECE_BYTES);
        apr_pool_clear(pool);
    }
    printf("%ld\n", resident_bytes() - before);
}

int main(int argc, char **argv)
{
    /* At a fixed address, this gives the program a stub that the loader finds first. */
    void *(*volatile allocate)(apr_pool_t *, apr_size_t) = apr_palloc;
    apr_pool_t *pool;
    if (apr_initialize() != APR_SUCCESS || apr_pool_create(&pool, nullptr) != APR_SUCCESS)
        return EXIT_FAILURE;
    apr_pool_tag(pool, "client");
    volatile char *const text = allocate(pool, TEXT_BYTES);

    Dl_info provider;
    if (dladdr(dlsym(RTLD_DEFAULT, "apr_pool_clear"), &provider))
        puts(provider.dli_fname);

    const char *const action = argc > 1 ? argv[1] : "";
    if (strcmp(action, "stale") == 0)
        apr_pool_clear(pool);
    text[strcmp(action, "overrun") == 0 ? TEXT_BYTES : 0] = 'x';
    if (strcmp(action, "burst") == 0)
        burst(pool);
    if (strcmp(action, "leak") != 0)
        apr_terminate();
    return EXIT_SUCCESS;
}
