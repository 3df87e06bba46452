/* Reading and setting what a pool knows about itself. */
#include "pool/extra.h"
#include "pool/watch.h"

#include <errno.h>

/* The bytes after the first of a UTF-8 character are 10xxxxxx, and there are three at most. */
enum { UTF8_TAIL_MASK = 0xC0, UTF8_TAIL_BITS = 0x80, UTF8_MAX_TAIL_BYTES = 3 };

tarn_pool *tarn_pool_parent(const tarn_pool *pool)
{
    tn_watch_check_use(pool);
    tarn_pool *const parent = tn_pool_above(pool);
    return parent == &tn_world.pool ? NULL : parent;
}

bool tarn_pool_is_ancestor(const tarn_pool *ancestor, const tarn_pool *pool)
{
    while (ancestor && pool && pool != ancestor)
        pool = tarn_pool_parent(pool);
    return !ancestor || pool == ancestor;
}

static size_t tag_length(const char *tag)
{
    const size_t length = strnlen(tag, TN_TAG_BYTES - 1);
    for (size_t dropped = 0; dropped <= UTF8_MAX_TAIL_BYTES; dropped++)
        if (((unsigned char)tag[length - dropped] & UTF8_TAIL_MASK) != UTF8_TAIL_BITS)
            return length - dropped;
    return length;
}

int tarn_pool_set_tag(tarn_pool *pool, const char *tag)
{
    if (!tag && !pool->extra)
        return 0;
    struct tn_extra *const extra = tn_extra_get(pool);
    if (!extra)
        return -1;
    const size_t length = tag ? tag_length(tag) : 0;
    struct tn_thread *const self = tn_thread_enter();
    extra->has_tag = tag != NULL;
    if (tag)
        memmove(extra->tag, tag, length);
    extra->tag[length] = '\0';
    tn_thread_leave(self);
    return 0;
}

const char *tarn_pool_tag(const tarn_pool *pool)
{
    tn_watch_check_use(pool);
    return pool->extra && pool->extra->has_tag ? pool->extra->tag : NULL;
}

int tarn_pool_set_oom_handler(tarn_pool *pool, void (*handler)(tarn_pool *pool, size_t size))
{
    tn_watch_check_use(pool);
    TN_STORE(pool->oom_handler, (void (*)(void))handler);
    return 0;
}

void *tn_pool_fail(tarn_pool *pool, size_t size)
{
    void (*const handler)(void) = TN_LOAD(pool->oom_handler);
    errno = ENOMEM;
    if (handler && tn_pool_has(pool, TN_POOL_FOREIGN))
        ((int (*)(int))handler)(ENOMEM);
    else if (handler)
        ((void (*)(tarn_pool *, size_t))handler)(pool, size);
    errno = ENOMEM;
    return NULL;
}

tarn_allocator *tarn_pool_allocator(const tarn_pool *pool)
{
    tn_watch_check_use(pool);
    return tn_pool_has(pool, TN_POOL_EXPLICIT) ? pool->allocator : &tn_default_allocator;
}

void tarn_allocator_set_owner(tarn_allocator *allocator, tarn_pool *pool)
{
    if (!tn_allocator_if_explicit(allocator))
        return;
    struct tn_thread *const self = tn_thread_enter();
    tn_explicit_set_owner(self, allocator, pool);
    if (pool)
        tn_pool_set_flags(pool, TN_POOL_OWNS_ALLOCATORS, true);
    tn_thread_leave(self);
}
