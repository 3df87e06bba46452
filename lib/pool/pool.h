/* What a pool is made of.
 *
 * Its header lives in its first block, a size class, after that block's two words. Those begin the
 * chain of its memnodes, newest first.
 *
 *     held_bytes = the first block + the memnodes
 *     bytes used = opened_bytes - the room in the window
 *
 * "The user" is the one thread that is using the pool. It changes the chain and `extra` inside its
 * gate, so a visitor may follow them; what a visitor reads that changes outside is atomic. */
#ifndef TN_POOL_POOL_H
#define TN_POOL_POOL_H

#include "allocator/explicit.h"

#include <tarn/tarn.h>

enum tn_pool_flag {
    /* Children inherit these. */
    TN_POOL_EXPLICIT = 1 << 0, /* `allocator` is an explicit one */
    TN_POOL_LIMITED = 1 << 1,  /* `limit` is set */
    TN_POOL_WATCHED = 1 << 2,  /* checked mode or a memory checker sees every request */
    TN_POOL_FOREIGN = 1 << 3,  /* made by a layer: see foreign.h */
    TN_POOL_ORDERED = 1 << 4,  /* its list has no owner: all threads share it, under `list_lock` */

    TN_POOL_ANNEX = 1 << 5,           /* no pool, only a further list for its holder */
    TN_POOL_HOLDS_ALLOCATOR = 1 << 6, /* it has a reference; others rely on an ancestor's */
    TN_POOL_OWNS_ALLOCATORS = 1 << 7,

    TN_POOL_INHERITED = TN_POOL_ANNEX - 1
};

enum tn_pool_state {
    TN_POOL_ALIVE,
    TN_POOL_DYING,  /* an ancestor's teardown has reached it */
    TN_POOL_DEAD,   /* destroyed, and queued for its list's owner to unlink */
    TN_POOL_RESTING /* destroyed, and left at the head of its list to be used again */
};

/* Three cache lines, by who writes them: the pool's user, hardly anyone, and other threads. Fields
 * that start as zero are neighbours, so that few stores make a pool. See siblings.h on lists. */
struct tarn_pool {
    struct tarn_pool_head head;
    tarn_pool *_Atomic first_child; /* the list's owner */

    tarn_pool *_Atomic annexes; /* set once by any thread; emptied by teardown */
    struct tn_extra *extra;     /* the user */
    struct tn_limit *limit;     /* the nearest; changes only while the subtree is quiet */
    union {                     /* constant, but for a layer's own changes */
        tarn_allocator *allocator;
        struct tn_foreign_allocator *foreign_allocator;
    };
    void (*_Atomic oom_handler)(void);    /* the user; its real type depends on TN_POOL_FOREIGN */
    struct tn_thread *_Atomic list_owner; /* set at creation, by the first to ask, or by teardown */
    tarn_pool *_Atomic holder;            /* the parent or annex whose list this pool is on */
    _Atomic uint8_t flags;                /* the user */
    uint8_t hint_key;                     /* constant */
    uint8_t size_class;                   /* constant: that of the first block */
    _Atomic uint8_t state;                /* the user */
    atomic_bool has_mail;                 /* whoever queues sets it; the list's owner clears it */
    _Atomic uint8_t patience;             /* the list's owner: the backlog that counts as mail */
    uint16_t last_clear;                  /* the user: its thread's logical clock at that time */

    struct tn_block *_Atomic queue; /* any thread pushes dead children; the list's owner drains */
    _Atomic uint16_t backlog;       /* any thread: roughly the queue's length */
    struct tn_spin_lock list_lock;
    bool was_ticked;                  /* the list's owner */
    _Atomic uint32_t clears;          /* the user */
    tarn_pool *_Atomic older_sibling; /* the owner of the holder's list */
    tarn_pool *_Atomic *_Atomic back; /* the same: what points to this pool */
    _Atomic size_t held_bytes;        /* the user */
    _Atomic size_t opened_bytes;      /* the user */
};

/* Zeroes the fields from `first` up to `next`, in as few stores as the machine allows. No other
 * thread may be reading them. */
#define TN_POOL_ZERO(pool, first, next)                                                            \
    memset((char *)(pool) + offsetof(tarn_pool, first), 0,                                         \
           offsetof(tarn_pool, next) - offsetof(tarn_pool, first))

struct tn_first_block {
    struct tn_block block; /* its owner is the pool, until that is dead */
    tarn_pool pool;
};

#define TN_POOL_HEADER_BYTES                                                                       \
    ((sizeof(struct tn_first_block) + TARN_ALIGNMENT_BYTES - 1) &                                  \
     ~(size_t)(TARN_ALIGNMENT_BYTES - 1))

_Static_assert(TN_POOL_HEADER_BYTES + 3 * TARN_ALIGNMENT_BYTES + sizeof(tarn_cleanup) <=
                   TN_SMALLEST_CLASS_BYTES,
               "the smallest first block has room for a typical object and its cleanup");

/* The parent of every root. It is never used as a pool. */
TN_SHARED struct tn_first_block tn_world;

static inline struct tn_block *tn_pool_block(const tarn_pool *pool)
{
    return (struct tn_block *)((uintptr_t)pool - offsetof(struct tn_first_block, pool));
}

static inline tarn_pool *tn_pool_in(struct tn_block *block)
{
    return &((struct tn_first_block *)block)->pool;
}

static inline bool tn_pool_has(const tarn_pool *pool, unsigned flags)
{
    return TN_LOAD(pool->flags) & flags;
}

static inline void tn_pool_set_flags(tarn_pool *pool, unsigned flags, bool on)
{
    const unsigned others = TN_LOAD(pool->flags) & ~flags;
    TN_STORE(pool->flags, (uint8_t)(on ? others | flags : others));
}

/* Whether the header is all that is left of a destroyed pool. */
static inline bool tn_pool_is_gone(const tarn_pool *pool)
{
    return TN_LOAD(pool->state) >= TN_POOL_DEAD;
}

static inline tarn_pool *tn_pool_or_world(const tarn_pool *pool)
{
    return pool ? (tarn_pool *)pool : &tn_world.pool;
}

/* The parent of the pools on a list. */
static inline tarn_pool *tn_pool_of_list(tarn_pool *list)
{
    return tn_pool_has(list, TN_POOL_ANNEX) ? TN_LOAD(list->holder) : list;
}

/* The parent; tn_world for a root. */
static inline tarn_pool *tn_pool_above(const tarn_pool *pool)
{
    return tn_pool_of_list(TN_LOAD(pool->holder));
}

/* The explicit allocator, or NULL. */
static inline tarn_allocator *tn_pool_explicit_allocator(const tarn_pool *pool)
{
    return tn_pool_has(pool, TN_POOL_EXPLICIT) ? pool->allocator : NULL;
}

/* Exact for the pool's user; for another thread approximate, but never more than is held. */
static inline size_t tn_pool_used_bytes(const tarn_pool *pool)
{
    const uintptr_t cursor = (uintptr_t)__atomic_load_n(&pool->head.cursor, __ATOMIC_RELAXED);
    const uintptr_t end = (uintptr_t)__atomic_load_n(&pool->head.end, __ATOMIC_RELAXED);
    return tn_excess(TN_LOAD(pool->opened_bytes), end - cursor);
}

/* Makes [start, end) the window. `used_bytes` is what the pool has handed out so far. */
TN_FAST void tn_pool_set_window(tarn_pool *pool, char *start, char *end, size_t used_bytes)
{
    TARN_STORE(pool->head.cursor, start);
    TARN_STORE(pool->head.end, end);
    TN_STORE(pool->opened_bytes, used_bytes + (size_t)(end - start));
}

TN_FAST void tn_pool_open_first_block(tarn_pool *pool, size_t block_bytes)
{
    char *const block = (char *)tn_pool_block(pool);
    tn_pool_set_window(pool, block + TN_POOL_HEADER_BYTES, block + block_bytes, 0);
}

/* Calls the pool's OOM handler, sets errno and returns NULL. The caller is outside its gate. */
void *tn_pool_fail(tarn_pool *pool, size_t size);

#endif
