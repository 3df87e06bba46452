/* Memory and strings from a pool.
 *
 * Every result lives until its pool is cleared or destroyed. One thread uses a pool at a time.
 * When a size overflows, a limit is reached or the kernel refuses, the pool's OOM handler is
 * called and the result is NULL with ENOMEM; the pool is unchanged and usable. */
#ifndef TARN_MEMORY_H
#define TARN_MEMORY_H

#include <stdarg.h>
#include <tarn/base.h>

/** Returns `size` bytes, aligned for max_align_t. Size 0 is not NULL. */
TARN_INLINE void *tarn_alloc(tarn_pool *pool, size_t size);

/** Returns `count` times `size` zeroed bytes, aligned for max_align_t. */
TARN_INLINE void *tarn_calloc(tarn_pool *pool, size_t count, size_t size);

/** Returns `size` bytes at a multiple of `alignment`. Alignment 1 packs bytes with no padding.
 * Failure: also EINVAL, if `alignment` is no power of two. */
TARN_INLINE void *tarn_alloc_aligned(tarn_pool *pool, size_t size, size_t alignment);

/** Resizes `memory`, which came from this pool with `old_size` as the size last asked for. NULL
 * allocates. Success ends the old pointer's life, and failure keeps it. The result is aligned for
 * max_align_t if it moved. Growing in small steps takes linear time and space. */
TARN_INLINE void *tarn_realloc(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);

/** Ends the life of `memory` early; `size` is the size last asked for. It takes constant time.
 * More than 4 KiB can be used again, and 64 KiB or more goes back to the allocator at once. Less
 * may stay until the pool is cleared. NULL is ignored. */
TARN_API void tarn_free(tarn_pool *pool, void *memory, size_t size);

/** Returns a copy of `size` bytes, aligned for max_align_t.
 * Failure: also EINVAL, if `memory` is NULL and `size` is not 0. */
TARN_API void *tarn_memdup(tarn_pool *pool, const void *memory, size_t size);

/** Returns a copy of `text`. Strings are packed, with no alignment.
 * Failure: also EINVAL, if `text` is NULL. */
TARN_INLINE char *tarn_strdup(tarn_pool *pool, const char *text);

/** Returns a terminated copy of at most `max_length` bytes of `text`, and reads no further.
 * Failure: also EINVAL, if `text` is NULL. */
TARN_API char *tarn_strndup(tarn_pool *pool, const char *text, size_t max_length);

/** Returns its string arguments joined into one. The list ends at NULL. In optimized C this is
 * also a macro, which evaluates each argument once. */
TARN_API char *tarn_strcat(tarn_pool *pool, ...) __attribute__((sentinel));

/** Returns exactly the text that snprintf gives. Arguments may live in the same pool.
 * Failure: also whatever snprintf reports, such as EOVERFLOW or EILSEQ. */
TARN_API char *tarn_sprintf(tarn_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Like tarn_sprintf, with a va_list. */
TARN_API char *tarn_vsprintf(tarn_pool *pool, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#include <tarn/inline/join.h>
#include <tarn/inline/memory.h>

#endif
