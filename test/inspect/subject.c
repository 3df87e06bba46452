/* The program that reports.py looks into. Its argument picks what it does. */
#include <stdlib.h>
#include <tarn/tarn.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define SITE __attribute__((noinline)) static

enum { OBJECT_BYTES = 64, ROUND_OBJECTS = 100 };

static void *volatile kept;

SITE void large_site(tarn_pool *pool)
{
    for (unsigned i = 0; i < ROUND_OBJECTS * 9 / 10; i++)
        kept = tarn_alloc(pool, OBJECT_BYTES);
}

SITE void small_site(tarn_pool *pool)
{
    kept = tarn_alloc(pool, ROUND_OBJECTS / 10 * OBJECT_BYTES);
}

SITE void passing_site(tarn_pool *pool)
{
    kept = tarn_alloc(pool, ROUND_OBJECTS * OBJECT_BYTES);
    tarn_pool_clear(pool);
}

/* Live bytes are 90% and 10%, and a third site frees as much again. */
static void use_sites(size_t live_bytes)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    tarn_pool *const scratch = tarn_pool_create(pool);
    for (size_t i = 0; i < live_bytes / ROUND_OBJECTS / OBJECT_BYTES; i++) {
        large_site(pool);
        small_site(pool);
        passing_site(scratch);
    }
}

/* The child outlives its parent, as a daemon does. */
static int daemonize(void)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    int ends[2];
    if (pipe(ends) != 0)
        return EXIT_FAILURE;
    kept = tarn_alloc(pool, 16 * MIB);
    if (fork() != 0)
        return EXIT_SUCCESS;
    char byte;
    close(ends[1]);
    kept = tarn_alloc(pool, 32 * MIB);
    printf("%d\n", (int)getpid());
    return read(ends[0], &byte, 1) != 0 || chdir("/") != 0;
}

static tarn_pool *tagged(tarn_pool *parent, const char *tag)
{
    tarn_pool *const pool = tarn_pool_create(parent);
    tarn_pool_set_tag(pool, tag);
    return pool;
}

static tarn_pool *tidied;

static void tidy(void)
{
    tarn_pool_destroy(tidied);
}

static int leak(void)
{
    tarn_pool *const pool = tagged(nullptr, "forgotten");
    kept = memset(tarn_alloc(pool, 20 * MIB), 1, 20 * MIB);
    kept = tarn_alloc(pool, 100 * MIB); /* held, but never resident */
    kept = memset(malloc(40 * MIB), 1, 40 * MIB);
    tidied = tagged(nullptr, "tidied");
    return atexit(tidy);
}

/* Makes a child for each tag, and gives the first a few things to show. */
static int dump(char **tags)
{
    tarn_pool *const root = tagged(nullptr, "root");
    tarn_pool *const first = tarn_pool_create(root);
    tarn_pool_clear(first);
    tarn_pool_set_limit(first, MIB);
    kept = tarn_alloc(first, 1000);
    kept = tarn_alloc(tarn_pool_create(first), 2000);
    fprintf(stderr, "%s", tarn_pool_uuid(first));
    for (; *tags; tags++)
        tagged(root, *tags);
    return tarn_pool_dump(nullptr, stdout, TARN_DUMP_JSON);
}

int main(int count, char **arguments)
{
    const char *const task = count > 1 ? arguments[1] : "";
    if (strcmp(task, "sites") == 0)
        use_sites(400 * MIB);
    else if (strcmp(task, "daemon") == 0)
        return daemonize();
    else if (strcmp(task, "leak") == 0)
        return leak();
    else if (strcmp(task, "dump") == 0)
        return dump(arguments + 2);
    return EXIT_SUCCESS;
}
