/* What only some pools need, in a block of the smallest class that is made on first use. It counts
 * as the pool's memory. A pool that has one is cleared and released by the general path. */
#ifndef TN_POOL_EXTRA_H
#define TN_POOL_EXTRA_H

#include "pool/limit.h"
#include "pool/pool.h"

constexpr unsigned TN_TAG_BYTES = 64;
constexpr unsigned TN_UUID_TEXT_BYTES = 37;

/* State that a higher tier keeps until the pool's next teardown. This begins its record. */
struct tn_attachment {
    struct tn_attachment *next;
    const struct tn_attachment_type *type;
};

/* Its address tells the attachments of one pool apart. */
struct tn_attachment_type {
    /* Called outside the gate, after the pool's last cleanup and before its memory goes. It may be
     * NULL. The attachment is off the list by then. */
    void (*finish)(tarn_pool *pool, struct tn_attachment *attachment);
};

enum tn_hole_size { TN_SCRAP, TN_LARGE_HOLE, TN_HOLE_SIZES };

/* The pool's user touches it, unless noted. */
struct tn_extra {
    struct tn_block block;

    /* A clear ends these. */
    struct tarn_quick_lists quick;
    struct tn_lanes *_Atomic lanes; /* any thread that creates a child sets it, once */
    tarn_cleanup *pre_cleanups;
    struct tn_attachment *attachments;
    struct tn_hole *holes[TN_HOLE_SIZES];

    struct tn_link *owned_allocators; /* see allocator/explicit.h */
    struct tn_limit limit;            /* in force if the pool's `limit` points here */
    char tag[TN_TAG_BYTES];           /* in force with TN_POOL_LONG_TAG */
    char uuid[TN_UUID_TEXT_BYTES];    /* empty until asked for */
};

constexpr size_t TN_EXTRA_BYTES = TN_SMALLEST_CLASS_BYTES;
constexpr size_t TN_LANES_BYTES = TN_LARGEST_CLASS_BYTES;

static_assert(sizeof(struct tn_extra) <= TN_EXTRA_BYTES, "it fits its block");
static_assert(offsetof(struct tn_extra, quick) == offsetof(struct tarn_extra_head, quick),
              "inline code reads the quick lists");
static_assert(offsetof(struct tn_extra, pre_cleanups) >= sizeof(tarn_memnode),
              "a teardown whose pre-cleanup destroyed the pool finds the list empty, and reports");

/* The pool's extra, or NULL. Any thread that may create a child can ask. */
TN_FAST struct tn_extra *tn_extra_of(const tarn_pool *pool)
{
    return __atomic_load_n(&pool->head.extra, __ATOMIC_ACQUIRE);
}

static inline bool tn_pool_has_own_limit(const tarn_pool *pool)
{
    const struct tn_extra *const extra = tn_extra_of(pool);
    return extra && pool->limit == &extra->limit;
}

static inline size_t tn_quick_bytes(const struct tarn_quick_lists *quick)
{
    return 2 * (size_t)((uint32_t)quick->capacity - (uint32_t)quick->room);
}

/* All the memory of one pool: what its limits count. */
static inline size_t tn_pool_held_bytes(const tarn_pool *pool)
{
    const struct tn_extra *const extra = tn_extra_of(pool);
    return TN_LOAD(pool->block_bytes) +
           (extra ? TN_EXTRA_BYTES + (TN_LOAD(extra->lanes) ? TN_LANES_BYTES : 0) : 0);
}

/* The pool's attachment of that type, or NULL. */
static inline void *tn_attachment_find(const tarn_pool *pool, const struct tn_attachment_type *type)
{
    const struct tn_extra *const extra = tn_extra_of(pool);
    struct tn_attachment *attachment = extra ? extra->attachments : nullptr;
    while (attachment && attachment->type != type)
        attachment = attachment->next;
    return attachment;
}

static inline void tn_attachment_add(struct tn_extra *extra, struct tn_attachment *attachment,
                                     const struct tn_attachment_type *type)
{
    *attachment = (struct tn_attachment){extra->attachments, type};
    TN_KEEP_ORDER();
    extra->attachments = attachment;
}

/* Returns the pool's extra, made now if need be, or fails as an allocation does. The caller is
 * outside its gate. */
TN_LAYER_API struct tn_extra *tn_extra_get(tarn_pool *pool);

/* The same for a caller that reports the failure itself. */
struct tn_extra *tn_extra_take(tarn_pool *pool);

/* The same for a caller that can do without: a failure is not reported, nor counted by a limit. */
TN_LAYER_API struct tn_extra *tn_extra_try_get(tarn_pool *pool);

/* The rest are called while entered. */

/* Gives the pool lanes, unless a limit is tight or memory is exhausted. Any thread that may create
 * a child can call it. Afterwards the caller has entered again, perhaps as another. */
void tn_extra_add_lanes(struct tn_thread **self, tarn_pool *pool);

/* For a clear. The pool is left with no extra if nothing else is in it. */
void tn_extra_clear(struct tn_thread *self, tarn_pool *pool);

void tn_extra_release(struct tn_thread *self, tarn_pool *pool);

#endif
