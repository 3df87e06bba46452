/* What a pool is made of.
 *
 * Its header begins its first block, whose `next` begins the chain of its nodes.
 *
 *     block_bytes = the first block + the nodes
 *     bytes used  = opened_bytes - the room in the window
 *
 * "The user" is the one thread that is using the pool. It changes the chain only while entered. */
#ifndef TN_POOL_POOL_H
#define TN_POOL_POOL_H

#include "allocator/allocator.h"

#include <tarn/tarn.h>

/* Only the user changes a pool's flags. Threads that create its children read them. */
enum tn_pool_flag {
    TN_POOL_CHECKED = 1 << 0, /* the checker sees every request */
    TN_POOL_SAMPLED = 1 << 1, /* the sampler sees every window */
    TN_POOL_WIPED = 1 << 2,   /* what it lets go of is zeroed first */
    TN_POOL_DEAD = 1 << 3,    /* it has been destroyed */
    TN_POOL_GREW = 1 << 6,    /* it has taken a node or a hole since its last clear */
    TN_POOL_FREES = 1 << 7,   /* it has freed more than a page since its last clear */

    TN_POOL_LIMITED = 1 << 8,          /* `limit` is set */
    TN_POOL_EXPLICIT = 1 << 9,         /* `allocator` is an explicit one */
    TN_POOL_HOLDS_ALLOCATOR = 1 << 10, /* it has a reference; others rely on an ancestor's */
    TN_POOL_OWNS_ALLOCATORS = 1 << 11,
    TN_POOL_LAYERED = 1 << 12, /* `layer` is set: see layer.h */
    TN_POOL_TAGGED = 1 << 13,  /* the tag is in the header, unless it is long */
    TN_POOL_LONG_TAG = 1 << 14,
    TN_POOL_MARKED = 1 << 15, /* for a layer's own use */

    TN_POOL_INHERITED =
        TN_POOL_CHECKED | TN_POOL_WIPED | TN_POOL_LIMITED | TN_POOL_EXPLICIT | TN_POOL_LAYERED,

    /* Every block that such a pool takes comes by the general path. */
    TN_POOL_DEMANDING =
        TN_POOL_CHECKED | TN_POOL_SAMPLED | TN_POOL_WIPED | TN_POOL_DEAD | TN_POOL_LIMITED
};

static_assert((TN_POOL_CHECKED | TN_POOL_SAMPLED | TN_POOL_WIPED | TN_POOL_DEAD) ==
                      TARN_FLAGS_AGAINST_RESIZE &&
                  (TARN_FLAGS_AGAINST_RESIZE | TN_POOL_GREW | TN_POOL_FREES) ==
                      TARN_FLAGS_AGAINST_REWIND,
              "inline code tests the flags");

/* A pool's standing on its parent's list. */
enum tn_pool_state {
    TN_POOL_ALIVE,
    TN_POOL_DYING,     /* an ancestor's teardown has reached it */
    TN_POOL_ABANDONED, /* destroyed by a signal handler, and left to its parent's teardown */
    TN_POOL_QUEUED,    /* destroyed, and in a backlog */
    TN_POOL_CLAIMED,   /* the backlog's thread is about to unlink it */
    TN_POOL_DETACHED   /* its parent's teardown has unlinked it, and it is still in the backlog */
};

/* With the terminator: what is left of the header on a 64-bit machine. A tag that is set before the
 * first allocation may run on past the field, into the stretch (tarn_head_bytes). */
constexpr unsigned TN_SHORT_TAG_BYTES = 16;

struct tarn_pool {
    union {
        struct tn_block block; /* its owner is the pool, until that is destroyed */
        struct tarn_pool_head head;
    };
    tarn_pool *parent;          /* tn_world for a root; changes only while the pool is quiet */
    tarn_pool *older;           /* under the lock of the list that it is on */
    tarn_pool *newer;           /* the same; it means nothing for the list's newest */
    _Atomic size_t block_bytes; /* the user */
    void (*_Atomic oom_handler)(void); /* the user; a layer may keep its own type here */
    union {                            /* constant, once the pool has been handed out */
        tarn_allocator *allocator;
        struct tn_layer *layer;
    };
    struct tn_limit *limit; /* the nearest; changes only while the subtree is quiet */
    /* The number of the thread that made it, or last lent to it at a clear. That thread owns the
     * slot of its children. */
    uint16_t lender;
    uint8_t next_shift;           /* the user: the next shared node has 2 to this power bytes */
    uint8_t loan_units;           /* the user: what it owes that thread */
    uint8_t kind;                 /* constant */
    uint8_t lane;                 /* as `parent`: 0 if it is on the parent's own list */
    _Atomic uint8_t state;        /* the user; once queued, by compare-and-swap */
    atomic_bool has_queued;       /* set by any thread that puts a child of it in a backlog */
    char tag[TN_SHORT_TAG_BYTES]; /* the user */
};

static_assert(sizeof(struct tarn_pool) <= TARN_POOL_HEADER_BYTES &&
                  TARN_POOL_HEADER_BYTES % TARN_ALIGNMENT_BYTES == 0,
              "the window begins after the header");

/* What a layer's pools point to; see layer.h. The layer may put it at the start of a larger record.
 */
struct tn_layer {
    /* In place of calling the pool's OOM handler. */
    void (*report_exhaustion)(tarn_pool *pool);
    /* Whether several threads may change a pool's list of children at once. The layer sets it. */
    atomic_bool is_shared;
};

/* The parent of every root. It is never used as a pool. */
TN_SHARED tarn_pool tn_world;

static inline bool tn_pool_has(const tarn_pool *pool, unsigned flags)
{
    return TARN_LOAD(pool->head.flags) & flags;
}

static inline void tn_pool_set_flags(tarn_pool *pool, unsigned flags, bool on)
{
    const unsigned others = TARN_LOAD(pool->head.flags) & ~flags;
    TARN_STORE(pool->head.flags, (uint16_t)(on ? others | flags : others));
}

/* Whether a pool that is still on a list has been destroyed. */
static inline bool tn_pool_is_gone(const tarn_pool *pool)
{
    return TN_LOAD(pool->state) > TN_POOL_DYING;
}

static inline tarn_pool *tn_pool_or_world(const tarn_pool *pool)
{
    return pool ? (tarn_pool *)pool : &tn_world;
}

/* The explicit allocator, or NULL. */
static inline tarn_allocator *tn_pool_explicit_allocator(const tarn_pool *pool)
{
    return tn_pool_has(pool, TN_POOL_EXPLICIT) ? pool->allocator : nullptr;
}

/* Exact for the pool's user; for another thread approximate, but never more than was opened. */
static inline size_t tn_pool_used_bytes(const tarn_pool *pool)
{
    const uintptr_t room =
        (uintptr_t)TARN_LOAD(pool->head.end) - (uintptr_t)TARN_LOAD(pool->head.cursor);
    return tn_excess(TARN_LOAD(pool->head.opened_bytes), room);
}

/* `bytes` has wrapped if they are no longer in use. */
TN_FAST void tn_pool_count_used(tarn_pool *pool, size_t bytes)
{
    TARN_STORE(pool->head.opened_bytes, pool->head.opened_bytes + bytes);
}

/* Makes [start, end) the window. `used_bytes` is what the pool has handed out so far. */
TN_FAST void tn_pool_set_window(tarn_pool *pool, char *start, char *end, size_t used_bytes)
{
    TARN_STORE(pool->head.cursor, start);
    TARN_STORE(pool->head.end, end);
    TARN_STORE(pool->head.opened_bytes, used_bytes + (size_t)(end - start));
}

/* Begins a life of the pool, with no cleanup records, and a window of `bytes` at `start`. */
TN_FAST void tn_pool_open(tarn_pool *pool, char *start, size_t bytes)
{
    tn_pool_set_window(pool, start, start + bytes, 0);
    pool->head.spare_cleanups = nullptr;
    TARN_STORE(pool->head.cleanups_listed, 0);
    TARN_STORE(pool->head.cleanups_cancelled, 0);
}

/* Calls the pool's OOM handler, sets errno and returns NULL. The caller is outside its gate. */
void *tn_pool_fail(tarn_pool *pool, size_t size);

/* For a call that was given a destroyed pool: writes `slip` in one line and aborts. It returns only
 * in a signal handler, which may meet a pool that the call it interrupted has half destroyed. */
TN_LAYER_API void tn_pool_report_slip(const tarn_pool *pool, const char *slip);

/* For any function that is given a pool. */
static inline void tn_pool_check_use(const tarn_pool *pool)
{
    if (TN_UNLIKELY(tn_pool_has(pool, TN_POOL_DEAD)))
        tn_pool_report_slip(pool, "use of a destroyed pool");
}

#endif
