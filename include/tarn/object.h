/* Objects: memory that is freed one piece at a time, or else dies with its pool.
 *
 * The pool uses freed objects again, and they count in its limit and figures. With a steady mix of
 * sizes it holds at most about twice the peak of its live objects, each taken as 16 bytes at least.
 * Each call is a use of the object's pool, and one thread uses a pool at a time. Alignment, size 0
 * and failure are as for tarn_alloc. Objects and plain allocations cannot be passed to each other's
 * functions. */
#ifndef TARN_OBJECT_H
#define TARN_OBJECT_H

#include <tarn/base.h>

/** Returns an object of `size` bytes. */
TARN_INLINE void *tarn_object_alloc(tarn_pool *pool, size_t size);

/** Returns an object of `count` times `size` zeroed bytes. */
TARN_API void *tarn_object_calloc(tarn_pool *pool, size_t count, size_t size);

/** Resizes `object`, which came from this pool. NULL allocates, and size 0 does not free. Success
 * ends the old pointer's life, and failure keeps it. Shrinking never fails. Growing in small steps
 * takes linear time. */
TARN_API void *tarn_object_realloc(tarn_pool *pool, void *object, size_t size);

/** Ends an object's life. One of more than 8 KiB goes back to the allocator at once. NULL is
 * ignored. A second free that is seen before the memory is used again aborts the program. */
TARN_INLINE void tarn_object_free(void *object);

/** Returns how many bytes of `object` may be used: at least the size last asked for. NULL has 0. */
TARN_API size_t tarn_object_size(const void *object);

#include <tarn/inline/object.h>

#endif
