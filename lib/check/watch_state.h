/* What a watched pool keeps, and where.
 *
 *     a first block:  the header, the watch, a strip
 *     a node:         the memnode, an identity, a strip
 *
 * A node's identity is filled in when the pool releases it, and is poisoned throughout. No part of
 * a strip is handed out twice while the pool has it, not even after a clear. */
#ifndef TN_CHECK_WATCH_STATE_H
#define TN_CHECK_WATCH_STATE_H

#include "check/watch.h"
#include "check/watch_strip.h"
#include "os/checking.h"

/* Unlikely values, since a destroyed pool's block may have become anything. */
enum tn_watch_life { TN_WATCH_ALIVE = 0x7A11FE01, TN_WATCH_DESTROYED = 0x7ADEAD02 };

/* The thread that has claimed the pool touches this, unless noted. */
struct tn_watch {
    _Atomic uint32_t life; /* any thread reads it */
    bool is_torn; /* a signal handler has cut into a call, so the strips cannot be checked */
    union {
        struct {
            const void *site;           /* constant */
            _Atomic uintptr_t claimant; /* any thread: the one that is in a call, or 0 */
            _Atomic size_t allocations; /* statistics read it */
            struct tn_strip room;       /* the unused end of a strip, in place of the window */
            tarn_cleanup *spare_cleanups;
        };
        struct tn_identity remains; /* once destroyed */
    };
};

constexpr size_t TN_WATCH_HEADER_BYTES = TARN_POOL_HEADER_BYTES + sizeof(struct tn_watch);

static_assert(TN_WATCH_HEADER_BYTES + TARN_ALIGNMENT_BYTES <= TN_WATCH_FIRST_BLOCK_BYTES,
              "the first block has room for a strip");

static inline struct tn_watch *tn_watch_of(const tarn_pool *pool)
{
    return (struct tn_watch *)((char *)pool + TARN_POOL_HEADER_BYTES);
}

static inline struct tn_strip tn_watch_first_strip(const tarn_pool *pool)
{
    char *const block = (char *)pool;
    return tn_strip_within(block + TN_WATCH_HEADER_BYTES, block + pool->head.first_bytes);
}

static inline struct tn_identity *tn_watch_node_identity(tarn_memnode *node)
{
    return (struct tn_identity *)tn_node_data(node);
}

static inline struct tn_strip tn_watch_node_strip(tarn_memnode *node)
{
    return tn_strip_within((char *)(tn_watch_node_identity(node) + 1), tn_node_end(node));
}

/* Leaves an empty window, at an address that no allocation ends at. */
static inline void tn_watch_shut_window(tarn_pool *pool, size_t used_bytes)
{
    tn_pool_set_window(pool, (char *)pool, (char *)pool, used_bytes);
}

/* Whether TARN_CHECK is on, so that tarn itself looks for stray writes. Otherwise a tool does. */
static inline bool tn_watch_uses_patterns(void)
{
    return TN_LOAD(tn_checking) == TN_CHECKING_FULL;
}

/* Who the pool is or was. */
struct tn_identity tn_watch_identify(const tarn_pool *pool);

/* If there is a fault, reports it as the pool's and aborts. */
void tn_watch_report(const tarn_pool *pool, struct tn_fault fault);

/* Brackets a call that uses the pool. Nothing in between may call the program. */
struct tn_watch *tn_watch_claim(tarn_pool *pool);
void tn_watch_unclaim(struct tn_watch *watch);

/* The pool that has the block, or NULL. */
const tarn_pool *tn_watch_owner_of(struct tn_block *block);

/* Whether `address`, which may be anything, is in memory that the pool has now. */
bool tn_watch_owns(const tarn_pool *pool, const void *address);

#endif
