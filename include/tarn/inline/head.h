/* The part of a pool that inline functions touch. Programs must not use these names; the layouts
 * are part of the binary interface. */
#ifndef TARN_INLINE_HEAD_H
#define TARN_INLINE_HEAD_H

#include <tarn/base.h>

/* Enough for max_align_t on every supported machine. */
#define TARN_ALIGNMENT_BYTES 16U

/* A pool begins with this. Only the thread that is using the pool writes it; statistics read the
 * window and the counts from other threads, so those are stored atomically.
 *
 * [cursor, end) is the free window. Aligned memory comes from its bottom and packed bytes from its
 * top, so the cursor stays aligned. An empty window sends every request to the library. */
struct tarn_pool_head {
    char *cursor;
    char *end;
    tarn_cleanup *cleanups;       /* newest first, cancelled ones among them */
    tarn_cleanup *spare_cleanups; /* records to use again */
    uint32_t cleanups_listed;     /* records on the cleanup and pre-cleanup lists */
    uint32_t cleanups_cancelled;  /* those of them that will not run */
};

#ifdef __cplusplus
#define TARN_CAST(type, value) static_cast<type>(value)
#define TARN_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#if __cplusplus >= 201103L
#define TARN_NULL nullptr
#else
#define TARN_NULL NULL
#endif
#else
#define TARN_CAST(type, value) ((type)(value))
#define TARN_ADDRESS(pointer) ((uintptr_t)(pointer))
#define TARN_NULL NULL
#endif

#define TARN_HEAD(pool) TARN_CAST(struct tarn_pool_head *, TARN_CAST(void *, pool))
#define TARN_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TARN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* One whole store, which another thread may read, and which a signal handler sees in order with the
 * others that TARN_STORE_IN_ORDER makes. GCC forgets all it knows of memory at an atomic store,
 * which slows the caller's loops; its volatile store of an aligned word is the same one
 * instruction. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__)
#define TARN_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define TARN_STORE_IN_ORDER(field, value)                                                          \
    (__atomic_signal_fence(__ATOMIC_RELEASE), TARN_STORE(field, value))
#else
/* By way of void, or -Wcast-qual objects where the field is a pointer. */
#define TARN_STORE(field, value)                                                                   \
    (*TARN_CAST(__typeof__(field) volatile *, TARN_CAST(volatile void *, &(field))) = (value))
#define TARN_STORE_IN_ORDER(field, value) TARN_STORE(field, value)
#endif

static inline size_t tarn_head_room(const struct tarn_pool_head *head)
{
    return TARN_CAST(size_t, head->end - head->cursor);
}

/* Rounds `size` up to `unit`, and tells whether the window holds that. Size 0 never fits, nor does
 * a size that wraps to it. */
static inline bool tarn_head_fits(const struct tarn_pool_head *head, size_t size, size_t unit,
                                  size_t *bytes)
{
    /* A size known to have 32 bits cannot overflow a longer address, which saves a step. */
    if (SIZE_MAX > UINT32_MAX && __builtin_constant_p(size <= UINT32_MAX) && size <= UINT32_MAX) {
        *bytes = (TARN_CAST(uint32_t, size - 1) + unit) & ~(unit - 1);
        return TARN_ADDRESS(head->cursor) + *bytes <= TARN_ADDRESS(head->end);
    }
    *bytes = (size + unit - 1) & ~(unit - 1);
    return *bytes - 1 < tarn_head_room(head);
}

/* Takes `size` bytes, rounded up to `unit`, from the bottom of the window if they fit. */
static inline bool tarn_head_take(struct tarn_pool_head *head, size_t size, size_t unit,
                                  void **memory)
{
    char *const start = head->cursor;
    size_t bytes;
    if (TARN_UNLIKELY(!tarn_head_fits(head, size, unit, &bytes)))
        return false;
    TARN_STORE(head->cursor, start + bytes);
    *memory = start;
    return true;
}

/* Takes `size` bytes from the top of the window if they fit. Size 0 never fits. */
static inline bool tarn_head_take_packed(struct tarn_pool_head *head, size_t size, void **memory)
{
    if (TARN_UNLIKELY(size - 1 >= tarn_head_room(head)))
        return false;
    char *const start = head->end - size;
    TARN_STORE(head->end, start);
    *memory = start;
    return true;
}

#endif
