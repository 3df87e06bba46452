/* The inline paths of <tarn/object.h>. Each hands what it cannot do to a _slow function. */
#ifndef TARN_INLINE_OBJECT_H
#define TARN_INLINE_OBJECT_H

#include <tarn/inline/head.h>

/* An object follows a header of one word, and its stride is the size of both. From the top bit
 * down, a header holds the address of the pool's extra, the stride and four flags. The heap has no
 * address of more than 48 bits. */
typedef uint64_t __attribute__((may_alias)) tarn_object_word;

#define TARN_OBJECT_ADDRESS_SHIFT 16U
#define TARN_OBJECT_STRIDE_BITS 0xFFF0U
#define TARN_OBJECT_LIVE 1U
#define TARN_OBJECT_SAMPLED 2U

/* Each stride below this power of two has a quick list. */
#define TARN_QUICK_STRIDE_BYTES 1024U
#define TARN_QUICK_OBJECT_BYTES 1000U

/* Where an object that has a node to itself lies in its page. */
#define TARN_LARGE_OBJECT_OFFSET (sizeof(struct tarn_node_head) + TARN_ALIGNMENT_BYTES)

/* Freed objects that wait for a request of the same stride. Each begins with the address of the
 * next. An object's weight is half its stride, which is also the offset of its list. Only the
 * thread that is using the pool writes this. All is 0 until the pool has freed enough to gain by
 * lists. */
struct tarn_quick_lists {
    char *lists;
    uint32_t size_bound; /* inline code serves smaller requests */
    /* The lists hold the weight between these two, which statistics take from the bytes in use. */
    int32_t capacity;
    int32_t room;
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

/* The header of a checked object is poisoned, and that of a large one may be unmapped if it has
 * been freed. */
static inline bool tarn_object_header_is_readable(const void *object)
{
    return (TARN_ADDRESS(object) - TARN_LARGE_OBJECT_OFFSET) & TARN_LOAD(tarn_object_inline_mask);
}

static inline struct tarn_extra_head *tarn_object_owner(uint64_t header)
{
    return TARN_POINTER(struct tarn_extra_head *, header >> TARN_OBJECT_ADDRESS_SHIFT);
}

static inline size_t tarn_object_stride_for(size_t size)
{
    const size_t mask = TARN_ALIGNMENT_BYTES - 1;
    return (size + sizeof(tarn_object_word) + mask) & ~mask;
}

/* The weight that a size of at most TARN_QUICK_OBJECT_BYTES gets. From 128 bytes there are four
 * strides to a doubling, since each list that is in use comes to hold a reserve of its own. */
static inline size_t tarn_quick_weight_for(size_t size)
{
    static const uint16_t weights[] = {
        0,   8,   16,  24,  32,  40,  48,  56,  64,  80,  80,  96,  96,  112, 112, 128,
        128, 160, 160, 160, 160, 192, 192, 192, 192, 224, 224, 224, 224, 256, 256, 256,
        256, 320, 320, 320, 320, 320, 320, 320, 320, 384, 384, 384, 384, 384, 384, 384,
        384, 448, 448, 448, 448, 448, 448, 448, 448, 504, 504, 504, 504, 504, 504, 504};
    if (size > TARN_QUICK_OBJECT_BYTES)
        __builtin_unreachable();
    return weights[tarn_object_stride_for(size) / TARN_ALIGNMENT_BYTES];
}

/* Makes an object of that weight live, and returns it; or returns NULL. */
static inline void *tarn_quick_pop(struct tarn_quick_lists *quick, size_t weight)
{
    void **const list = TARN_CAST(void **, TARN_CAST(void *, quick->lists + weight));
    void *const object = *list;
    if (TARN_UNLIKELY(!object))
        return TARN_NULL;
    quick->room += TARN_CAST(int32_t, weight);
    __builtin_memcpy(list, object, sizeof *list);
    *tarn_object_header(object) += TARN_OBJECT_LIVE;
    return object;
}

/* Frees a live object of a quick stride, and tells whether the lists had room for it. */
static inline bool tarn_quick_push(struct tarn_quick_lists *quick, void *object, uint64_t header)
{
    const uint64_t freed_header = header - TARN_OBJECT_LIVE;
    const size_t weight = (freed_header & TARN_OBJECT_STRIDE_BITS) / 2;
    if (TARN_UNLIKELY((quick->room -= TARN_CAST(int32_t, weight)) < 0)) {
        /* The fence keeps the subtraction and its test one instruction. */
        __asm__ __volatile__("" ::: "memory");
        quick->room += TARN_CAST(int32_t, weight);
        return false;
    }
    void **const list = TARN_CAST(void **, TARN_CAST(void *, quick->lists + weight));
    *tarn_object_header(object) = freed_header;
    __builtin_memcpy(object, list, sizeof *list);
    *list = object;
    return true;
}

TARN_INLINE void *tarn_object_alloc(tarn_pool *pool, size_t size)
{
    struct tarn_extra_head *const extra = TARN_CAST(
        struct tarn_extra_head *, __atomic_load_n(&TARN_HEAD(pool)->extra, __ATOMIC_ACQUIRE));
    if (TARN_LIKELY(extra &&
                    size < (extra->quick.size_bound & TARN_LOAD(tarn_object_inline_mask)))) {
        void *const object = tarn_quick_pop(&extra->quick, tarn_quick_weight_for(size));
        if (TARN_LIKELY(object))
            return object;
    }
    return tarn_object_alloc_slow(pool, size);
}

TARN_INLINE void tarn_object_free(void *object)
{
    const uint64_t slow_bits = (TARN_OBJECT_STRIDE_BITS & ~(TARN_QUICK_STRIDE_BYTES - 1)) |
                               TARN_OBJECT_SAMPLED | TARN_OBJECT_LIVE;
    if (TARN_UNLIKELY(!object))
        return;
    if (TARN_LIKELY(tarn_object_header_is_readable(object))) {
        const uint64_t header = *tarn_object_header(object);
        struct tarn_extra_head *const extra = tarn_object_owner(header);
        if (TARN_LIKELY(!((header - TARN_OBJECT_LIVE) & slow_bits) &&
                        tarn_quick_push(&extra->quick, object, header)))
            return;
    }
    tarn_object_free_slow(object);
}

#endif
