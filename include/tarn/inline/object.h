/* The inline paths of <tarn/object.h>. Each hands what it cannot do to a _slow function. */
#ifndef TARN_INLINE_OBJECT_H
#define TARN_INLINE_OBJECT_H

#include <tarn/inline/head.h>

/* An object follows a header of one word, and its stride is the size of both. From the top bit
 * down, a header holds the address of the pool, the stride and four flags. A pool's address has 56
 * bits at most, and the lowest 6 are zero. */
typedef uint64_t __attribute__((may_alias)) tarn_object_word;

#define TARN_OBJECT_POOL_SHIFT 8U
#define TARN_OBJECT_STRIDE_BITS 0x3FF0U
#define TARN_OBJECT_FLAG_BITS 0xFU
#define TARN_OBJECT_LIVE 1U
#define TARN_OBJECT_SAMPLED 2U

/* Each stride below this power of two has a quick list. */
#define TARN_QUICK_STRIDE_BYTES 1024U

/* A pool's quick lists hold no more than this, so that it shrinks after a burst. */
#define TARN_QUICK_MAX_BYTES 0x40000U

/* Where an object that has a node to itself lies in its page. */
#define TARN_LARGE_OBJECT_OFFSET (sizeof(struct tarn_node_head) + TARN_ALIGNMENT_BYTES)

/* A pool with any of these flags has each free of an object seen by the library. */
#define TARN_FLAGS_AGAINST_QUICK_FREE 0x0CU

/* Freed objects that wait for a request of the same stride. Each begins with the address of the
 * next. Only the thread that is using the pool touches them. */
struct tarn_quick_lists {
    void **by_stride; /* NULL until the pool has freed enough objects to gain by them */
    size_t bytes;
};

/* How a pool's extra begins. */
struct tarn_extra_head {
    void *block[2];
    struct tarn_quick_lists quick;
};

/* The bits of an address that lie within a page; or 0 while the checker or the profiler must see
 * every call. Any thread may change it. */
#ifdef __cplusplus
extern "C" {
#endif
extern __attribute__((visibility("default"))) uintptr_t tarn_object_inline_mask;
#ifdef __cplusplus
}
#endif

TARN_API void *tarn_object_alloc_slow(tarn_pool *pool, size_t size);
TARN_API void tarn_object_free_slow(void *object);

static inline tarn_object_word *tarn_object_header(void *object)
{
    return TARN_CAST(tarn_object_word *, object) - 1;
}

static inline struct tarn_pool_head *tarn_object_owner(uint64_t header)
{
    const uint64_t low_bits = TARN_OBJECT_STRIDE_BITS | TARN_OBJECT_FLAG_BITS;
    return TARN_POINTER(struct tarn_pool_head *, (header & ~low_bits) >> TARN_OBJECT_POOL_SHIFT);
}

static inline size_t tarn_object_stride_for(size_t size)
{
    const size_t mask = TARN_ALIGNMENT_BYTES - 1;
    return (size + sizeof(tarn_object_word) + mask) & ~mask;
}

/* The pool's quick lists, or NULL. */
static inline struct tarn_quick_lists *tarn_head_quick_lists(const struct tarn_pool_head *head)
{
    struct tarn_extra_head *const extra =
        TARN_CAST(struct tarn_extra_head *, __atomic_load_n(&head->extra, __ATOMIC_ACQUIRE));
    return TARN_LIKELY(extra && extra->quick.by_stride) ? &extra->quick : TARN_NULL;
}

/* Makes an object of the list for `stride` live, and returns it; or returns NULL. */
static inline void *tarn_quick_pop(struct tarn_pool_head *head, struct tarn_quick_lists *quick,
                                   size_t stride)
{
    void **const list = &quick->by_stride[stride / TARN_ALIGNMENT_BYTES];
    void *const object = *list;
    if (TARN_UNLIKELY(!object))
        return TARN_NULL;
    __builtin_memcpy(list, object, sizeof *list);
    *tarn_object_header(object) |= TARN_OBJECT_LIVE;
    quick->bytes -= stride;
    TARN_STORE(head->opened_bytes, head->opened_bytes + stride);
    return object;
}

/* Frees a live object of a quick stride, and tells whether the lists had room for it. */
static inline bool tarn_quick_push(struct tarn_pool_head *head, struct tarn_quick_lists *quick,
                                   void *object, uint64_t header)
{
    const size_t stride = header & TARN_OBJECT_STRIDE_BITS;
    void **const list = &quick->by_stride[stride / TARN_ALIGNMENT_BYTES];
    if (TARN_UNLIKELY(quick->bytes + stride > TARN_QUICK_MAX_BYTES))
        return false;
    quick->bytes += stride;
    TARN_STORE(head->opened_bytes, head->opened_bytes - stride);
    *tarn_object_header(object) = header - TARN_OBJECT_LIVE;
    __builtin_memcpy(object, list, sizeof *list);
    *list = object;
    return true;
}

TARN_INLINE void *tarn_object_alloc(tarn_pool *pool, size_t size)
{
    struct tarn_quick_lists *const quick = tarn_head_quick_lists(TARN_HEAD(pool));
    const size_t largest = TARN_QUICK_STRIDE_BYTES - TARN_ALIGNMENT_BYTES - sizeof(uint64_t);
    if (TARN_LIKELY(quick && size <= largest && TARN_LOAD(tarn_object_inline_mask))) {
        void *const object = tarn_quick_pop(TARN_HEAD(pool), quick, tarn_object_stride_for(size));
        if (TARN_LIKELY(object))
            return object;
    }
    return tarn_object_alloc_slow(pool, size);
}

TARN_INLINE void tarn_object_free(void *object)
{
    const uint64_t tested_bits = (TARN_OBJECT_STRIDE_BITS & ~(TARN_QUICK_STRIDE_BYTES - 1)) |
                                 TARN_OBJECT_SAMPLED | TARN_OBJECT_LIVE;
    if (TARN_UNLIKELY(!object))
        return;
    /* The header of a checked object is poisoned, and that of a large one is unmapped if this is
     * its second free. */
    if (TARN_LIKELY((TARN_ADDRESS(object) ^ TARN_LARGE_OBJECT_OFFSET) &
                    TARN_LOAD(tarn_object_inline_mask))) {
        const uint64_t header = *tarn_object_header(object);
        struct tarn_pool_head *const head = tarn_object_owner(header);
        if (TARN_LIKELY((header & tested_bits) == TARN_OBJECT_LIVE &&
                        !(head->flags & TARN_FLAGS_AGAINST_QUICK_FREE))) {
            struct tarn_quick_lists *const quick = tarn_head_quick_lists(head);
            if (TARN_LIKELY(quick && tarn_quick_push(head, quick, object, header)))
                return;
        }
    }
    tarn_object_free_slow(object);
}

#endif
