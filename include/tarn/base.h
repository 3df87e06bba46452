/* Types and attributes that every tarn header uses. */
#ifndef TARN_BASE_H
#define TARN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of these headers. */
#define TARN_VERSION_MAJOR 0
#define TARN_VERSION_MINOR 2
#define TARN_VERSION_PATCH 0

typedef struct tarn_pool tarn_pool;
typedef struct tarn_cleanup tarn_cleanup;
typedef struct tarn_allocator tarn_allocator;
typedef struct tarn_memnode tarn_memnode;

/* No bound, for a limit or a max_free. */
#define TARN_UNLIMITED SIZE_MAX

#ifdef __cplusplus
#define TARN_LINKAGE extern "C"
#else
#define TARN_LINKAGE extern
#endif

/* A call that skips the procedure linkage table saves a jump. */
#if __has_attribute(noplt)
#define TARN_API TARN_LINKAGE __attribute__((visibility("default"), noplt))
#else
#define TARN_API TARN_LINKAGE __attribute__((visibility("default")))
#endif

#if __has_attribute(leaf)
#define TARN_LEAF __attribute__((leaf))
#else
#define TARN_LEAF
#endif

/* The library defines this as TARN_API in one file, to export each inline function too. */
#ifndef TARN_INLINE
#define TARN_INLINE static inline
#endif

#endif
