/* The part of a pool that inline functions touch. Programs must not use these names; the layouts
 * are part of the binary interface. */
#ifndef TARN_INLINE_HEAD_H
#define TARN_INLINE_HEAD_H

#include <tarn/base.h>

/* Enough for max_align_t on every supported machine. */
#define TARN_ALIGNMENT_BYTES 16U

/* The part of its first block that a pool's header takes, unless a long tag has stretched it. */
#define TARN_POOL_HEADER_BYTES 176U

/* These bits of a pool's flags are the bytes that the header has been stretched by. */
#define TARN_FLAGS_STRETCH 0x30U

/* A pool with any of these flags has more to do at a clear than to rewind its window. */
#define TARN_FLAGS_AGAINST_REWIND 0xCFU

/* A pool with any of these has each resize seen by the library. */
#define TARN_FLAGS_AGAINST_RESIZE 0x0FU

/* How the library's memnodes begin. Of a pool's header, only the first two words are like it. */
struct __attribute__((may_alias)) tarn_node_head {
    struct tarn_node_head *next;
    void *owner;
    void *back;
    size_t marked_bytes; /* the size, plus 1 if the node is devoted to one allocation */
};

/* Any thread may write these. Both are 0 if there are no children. */
struct tarn_children {
    uintptr_t slot;
    uintptr_t list;
};

/* A pool begins with this. Only the thread that is using the pool writes it, unless noted. Other
 * threads read the window, the counts and the flags, so those are stored atomically.
 *
 * [cursor, end) is the free window. Aligned memory comes from its bottom and packed bytes from its
 * top, so the cursor stays aligned. An empty window sends every request to the library. */
struct tarn_pool_head {
    void *block[2]; /* read through tarn_head_newest_node */
    char *cursor;
    char *end;
    tarn_cleanup *cleanups;       /* newest first, cancelled ones among them */
    tarn_cleanup *spare_cleanups; /* records to use again */
    uint32_t cleanups_listed;     /* records on the cleanup and pre-cleanup lists */
    uint32_t cleanups_cancelled;  /* those of them that will not run */
    struct tarn_children children;
    void *extra;         /* any thread sets it: NULL until the pool needs more state */
    size_t opened_bytes; /* the bytes in use, plus the room in the window */
    uint32_t clears;
    uint16_t flags;
    uint16_t first_bytes; /* the size of the block that this begins */
};

#ifdef __cplusplus
#define TARN_CAST(type, value) static_cast<type>(value)
#define TARN_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#define TARN_POINTER(type, address) reinterpret_cast<type>(address)
#if __cplusplus >= 201103L
#define TARN_NULL nullptr
#else
#define TARN_NULL NULL
#endif
#else
#define TARN_CAST(type, value) ((type)(value))
#define TARN_ADDRESS(pointer) ((uintptr_t)(pointer))
#define TARN_POINTER(type, address) ((type)(uintptr_t)(address))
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

/* One whole load of a field that another thread may be writing. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__)
#define TARN_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#else
#define TARN_LOAD(field)                                                                           \
    (*TARN_CAST(__typeof__(field) const volatile *, TARN_CAST(const volatile void *, &(field))))
#endif

static inline struct tarn_node_head *tarn_head_newest_node(const struct tarn_pool_head *head)
{
    return TARN_CAST(const struct tarn_node_head *, TARN_CAST(const void *, head))->next;
}

static inline size_t tarn_head_bytes(const struct tarn_pool_head *head)
{
    return TARN_POOL_HEADER_BYTES + (TARN_LOAD(head->flags) & TARN_FLAGS_STRETCH);
}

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
