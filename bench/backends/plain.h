/* Plain malloc and free: glibc's, or those of a preloaded library. A pool is a list of its
 * allocations, which it frees one by one. */
#include "cleanup_list.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define BACKEND_HAS_TREE 0

struct piece {
    struct piece *older;
};

typedef struct pool {
    struct piece *newest;
    cleanup *cleanups;
} pool;

HOT pool *pool_create(pool *parent)
{
    (void)parent;
    pool *const p = malloc(sizeof *p);
    *p = (pool){};
    return p;
}

HOT void *pool_alloc(pool *p, size_t size)
{
    struct piece *const piece = malloc(sizeof *piece + size);
    piece->older = p->newest;
    p->newest = piece;
    return piece + 1;
}

HOT pool *pool_clear(pool *p)
{
    run_cleanups(&p->cleanups);
    for (struct piece *piece; (piece = p->newest); free(piece))
        p->newest = piece->older;
    return p;
}

/* tcmalloc has names of its own for these three. Under it, glibc's would find an empty heap. */
static inline void malloc_scrape(void)
{
    int (*const get)(const char *property, size_t *value) =
        dlsym(RTLD_DEFAULT, "MallocExtension_GetNumericProperty");
    size_t bytes;
    if (get)
        get("generic.current_allocated_bytes", &bytes);
    else
        mallinfo2();
}

static inline void malloc_dump(FILE *out)
{
    void (*const describe)(char *text, int size) = dlsym(RTLD_DEFAULT, "MallocExtension_GetStats");
    static char text[64 * KIB];
    if (describe) {
        describe(text, sizeof text);
        fputs(text, out);
    } else {
        malloc_info(0, out);
    }
}

static inline void malloc_release(void)
{
    void (*const release)(void) = dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
    if (release)
        release();
    else
        malloc_trim(0);
}

#define backend_start(is_threaded) pool_create(nullptr)
#define pool_destroy(p) free(pool_clear(p))
#define pool_defer(p, data) push_cleanup(&(p)->cleanups, pool_alloc(p, sizeof(cleanup)), data)
#define object_alloc(p, size) malloc(size)
#define object_realloc(p, object, size) realloc(object, size)
#define object_free free

#define BACKEND_HAS_HEAP_CALLS 1
#define heap_scrape malloc_scrape
#define heap_dump malloc_dump
#define heap_trim malloc_release
