/* What a careful user writes where a library has no call of its own, and what no user could. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#ifndef backend_start_thread
#define backend_start_thread() ((void)0)
#endif

/* From now on, pool_create on this thread must give a child its parent's allocator. */
#ifndef backend_inherit_allocators
#define backend_inherit_allocators() ((void)0)
#endif

#ifndef pool_alloc_packed
#define pool_alloc_packed pool_alloc
#endif

#ifndef pool_calloc
HOT void *pool_calloc(pool *p, size_t size)
{
    return memset(pool_alloc(p, size), 0, size);
}
#endif

#ifndef pool_alloc_aligned
HOT void *pool_alloc_aligned(pool *p, size_t size, size_t alignment)
{
    char *const memory = pool_alloc_packed(p, size + alignment - 1);
    return memory + (-(uintptr_t)memory & (alignment - 1));
}
#endif

#ifndef pool_realloc
/* `size` is 2 or more. */
HOT size_t power_of_two_for(size_t size)
{
    return (size_t)1 << (sizeof(long) * CHAR_BIT - (size_t)__builtin_clzl(size - 1));
}

/* A buffer's capacity is its size rounded up to a power of two, so it moves only to double. */
HOT void *pool_realloc(pool *p, void *memory, size_t old_size, size_t new_size)
{
    if (memory && new_size <= power_of_two_for(old_size))
        return memory;
    void *const moved = pool_alloc(p, power_of_two_for(new_size));
    return memory ? memcpy(moved, memory, old_size) : moved;
}
#endif

#ifndef pool_strdup
HOT char *pool_strdup(pool *p, const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(pool_alloc_packed(p, size), text, size);
}
#endif

#ifndef pool_join
HOT char *pool_join(pool *p, const char *a, const char *b, const char *c, const char *d)
{
    const size_t sizes[] = {strlen(a), strlen(b), strlen(c), strlen(d) + 1};
    char *const text = pool_alloc_packed(p, sizes[0] + sizes[1] + sizes[2] + sizes[3]);
    char *to = mempcpy(text, a, sizes[0]);
    to = mempcpy(to, b, sizes[1]);
    to = mempcpy(to, c, sizes[2]);
    mempcpy(to, d, sizes[3]);
    return text;
}
#endif

/* Stands for a call that the library lacks, and never returns. */
static inline void *lacking(const void *subject, ...)
{
    (void)subject;
    unsupported();
}

#ifndef pool_printf
#define pool_printf lacking
#endif

/* A program that only labels its pools does without where the library has no tags. */
#ifdef pool_set_tag
#define pool_offer_tag pool_set_tag
#else
#define pool_set_tag lacking
#define pool_offer_tag(p, tag) ((void)(p), (void)(tag))
#endif

#ifndef object_alloc
#define object_alloc lacking
#define object_realloc lacking
#define object_free lacking
#endif

#ifndef BACKEND_HAS_HEAP_CALLS
#define BACKEND_HAS_HEAP_CALLS 0
#define heap_scrape unsupported
#define heap_dump lacking
#define heap_trim unsupported
#endif

/* Whether more than the start of an allocation may be written. */
#ifndef BACKEND_HAS_MEMORY
#define BACKEND_HAS_MEMORY 1
#endif

#ifndef pool_set_limit
#define pool_set_limit lacking
#endif

/* Without allocators a library hands every block to malloc, which also serves for raw nodes. */
#ifndef BACKEND_HAS_ALLOCATORS
typedef void allocator;
#define allocator_create(is_shared) lacking(nullptr, is_shared)
#define pool_create_with lacking
#define pool_create_owning lacking
#define pool_cache_nothing(p) ((void)(p))
#define node_source_create() nullptr
#define thread_node_source() nullptr
#define node_alloc(source, size) ((void)(source), malloc(size))
#define node_data(node) (node)
#define node_free(source, node) free(node)
#else
#define node_source_create() allocator_create(false)
#endif
