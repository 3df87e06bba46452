/* Reading and setting what a pool knows about itself. */
#include "pool/extra.h"
#include "pool/tag.h"

/* The bytes after the first of a UTF-8 character are 10xxxxxx, and there are three at most. */
enum { UTF8_TAIL_MASK = 0xC0, UTF8_TAIL_BITS = 0x80, UTF8_MAX_TAIL_BYTES = 3 };

tarn_pool *tarn_pool_parent(const tarn_pool *pool)
{
    tn_pool_check_use(pool);
    return pool->parent == &tn_world ? nullptr : pool->parent;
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
    for (size_t dropped = 0; dropped <= tn_min(length, UTF8_MAX_TAIL_BYTES); dropped++)
        if (((unsigned char)tag[length - dropped] & UTF8_TAIL_MASK) != UTF8_TAIL_BITS)
            return length - dropped;
    return length;
}

/* Tells whether the header has room for a tag of `size` bytes, once stretched if the pool is empty.
 */
static bool fit_in_header(tarn_pool *pool, size_t size)
{
    struct tarn_pool_head *const head = &pool->head;
    const size_t old_bytes = tarn_head_bytes(head);
    const size_t new_bytes = tn_round_up(offsetof(tarn_pool, tag) + size, TARN_ALIGNMENT_BYTES);
    if (new_bytes <= old_bytes)
        return true;
    if (head->cursor != (char *)pool + old_bytes || tarn_head_room(head) < new_bytes - old_bytes)
        return false;
    tn_pool_set_window(pool, (char *)pool + new_bytes, head->end, tn_pool_used_bytes(pool));
    tn_pool_set_flags(pool, TARN_FLAGS_STRETCH, false);
    tn_pool_set_flags(pool, (unsigned)(new_bytes - TARN_POOL_HEADER_BYTES), true);
    return true;
}

bool tn_tag_set(tarn_pool *pool, const char *tag, bool is_optional)
{
    tn_pool_check_use(pool);
    const size_t length = tag ? tn_min(tag_length(tag), TN_TAG_BYTES - 1) : 0;
    const bool is_long = !fit_in_header(pool, length + 1);
    if (is_long && !(is_optional ? tn_extra_try_get(pool) : tn_extra_get(pool)))
        return false;
    char *const place = is_long ? tn_extra_of(pool)->tag : (char *)pool + offsetof(tarn_pool, tag);
    if (tag)
        memmove(place, tag, length);
    place[length] = '\0';
    tn_pool_set_flags(pool, TN_POOL_LONG_TAG, is_long);
    tn_pool_set_flags(pool, TN_POOL_TAGGED, tag != nullptr);
    return true;
}

int tarn_pool_set_tag(tarn_pool *pool, const char *tag)
{
    return tn_tag_try_set(pool, tag) || tn_tag_set(pool, tag, false) ? 0 : -1;
}

const char *tarn_pool_tag(const tarn_pool *pool)
{
    tn_pool_check_use(pool);
    if (!tn_pool_has(pool, TN_POOL_TAGGED))
        return nullptr;
    return tn_pool_has(pool, TN_POOL_LONG_TAG) ? tn_extra_of(pool)->tag
                                               : (char *)pool + offsetof(tarn_pool, tag);
}

int tarn_pool_set_oom_handler(tarn_pool *pool, void (*handler)(tarn_pool *pool, size_t size))
{
    tn_pool_check_use(pool);
    TN_STORE(pool->oom_handler, (void (*)(void))handler);
    return 0;
}

tarn_allocator *tarn_pool_allocator(const tarn_pool *pool)
{
    tn_pool_check_use(pool);
    return tn_pool_has(pool, TN_POOL_EXPLICIT) ? pool->allocator : &tn_default_allocator;
}
