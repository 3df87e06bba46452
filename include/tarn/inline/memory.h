/* The inline paths of <tarn/memory.h>. Each hands what it cannot do to a _slow function. */
#ifndef TARN_INLINE_MEMORY_H
#define TARN_INLINE_MEMORY_H

#include <string.h>
#include <tarn/inline/head.h>

TARN_API void *tarn_alloc_slow(tarn_pool *pool, size_t size);
TARN_API void *tarn_calloc_slow(tarn_pool *pool, size_t count, size_t size);
TARN_API void *tarn_alloc_aligned_slow(tarn_pool *pool, size_t size, size_t alignment);
TARN_API void *tarn_realloc_slow(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);
TARN_API char *tarn_strdup_slow(tarn_pool *pool, const char *text);

/* Copies from `width` to twice `width` bytes, as two moves that may overlap. */
static inline void tarn_copy_ends(char *to, const char *from, size_t size, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + size - width, from + size - width, width);
}

/* memcpy that makes no call for the short lengths of most strings. */
static inline void tarn_copy_short(char *to, const char *from, size_t size)
{
    const size_t vector_bytes = 16;
    if (__builtin_constant_p(size) || size > 2 * vector_bytes) {
        memcpy(to, from, size);
        return;
    }
    /* Hides the source's bounds, or compilers warn about the branches that it never takes. */
    __asm__("" : "+r"(from));
    if (size >= vector_bytes) {
        tarn_copy_ends(to, from, size, vector_bytes);
    } else if (size >= sizeof(uint64_t)) {
        tarn_copy_ends(to, from, size, sizeof(uint64_t));
    } else if (size >= sizeof(uint32_t)) {
        tarn_copy_ends(to, from, size, sizeof(uint32_t));
    } else if (size > 0) {
        tarn_copy_ends(to, from, size, 1);
        to[size / 2] = from[size / 2];
    }
}

TARN_INLINE void *tarn_alloc(tarn_pool *pool, size_t size)
{
    void *memory;
    if (tarn_head_take(TARN_HEAD(pool), size, TARN_ALIGNMENT_BYTES, &memory))
        return memory;
    return tarn_alloc_slow(pool, size);
}

TARN_INLINE void *tarn_calloc(tarn_pool *pool, size_t count, size_t size)
{
    size_t total;
    void *memory;
    if (!__builtin_mul_overflow(count, size, &total) &&
        tarn_head_take(TARN_HEAD(pool), total, TARN_ALIGNMENT_BYTES, &memory))
        return memset(memory, 0, total);
    return tarn_calloc_slow(pool, count, size);
}

TARN_INLINE void *tarn_alloc_aligned(tarn_pool *pool, size_t size, size_t alignment)
{
    struct tarn_pool_head *const head = TARN_HEAD(pool);
    const size_t mask = alignment - 1;
    const size_t padding = (TARN_ADDRESS(head->end) - size) & mask;
    size_t total;
    void *memory;
    if (TARN_LIKELY(alignment != 0 && (alignment & mask) == 0 && size != 0) &&
        !__builtin_add_overflow(size, padding, &total) &&
        tarn_head_take_packed(head, total, &memory))
        return memory;
    return tarn_alloc_aligned_slow(pool, size, alignment);
}

/* Most calls add a little to a buffer that has the pool's newest node to itself. */
TARN_INLINE void *tarn_realloc(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    struct tarn_pool_head *const head = TARN_HEAD(pool);
    const struct tarn_node_head *const node = tarn_head_newest_node(head);
    if (!node || memory != node + 1 || !(node->marked_bytes & 1U) || new_size < old_size ||
        new_size >= node->marked_bytes - sizeof *node || (head->flags & TARN_FLAGS_AGAINST_RESIZE))
        return tarn_realloc_slow(pool, memory, old_size, new_size);
    const size_t mask = TARN_ALIGNMENT_BYTES - 1;
    TARN_STORE(head->opened_bytes,
               head->opened_bytes + ((new_size + mask) & ~mask) - ((old_size + mask) & ~mask));
    return memory;
}

TARN_INLINE char *tarn_strdup(tarn_pool *pool, const char *text)
{
    if (TARN_LIKELY(text)) {
        const size_t size = strlen(text) + 1;
        void *copy;
        if (tarn_head_take_packed(TARN_HEAD(pool), size, &copy)) {
            tarn_copy_short(TARN_CAST(char *, copy), text, size);
            return TARN_CAST(char *, copy);
        }
    }
    return tarn_strdup_slow(pool, text);
}

#endif
