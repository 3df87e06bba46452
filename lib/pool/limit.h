/* The accounts of limits. Each pool points to the nearest limit at or above it, and each limit has
 * an *outer* one, the next up. Between calls, a limit holds the sum over its subtree. Callers have
 * entered.
 *
 * The outermost few limits are *shallow*: each is an atomic counter, and a charge visits them all.
 * Those below are *deep*, and share one lock (deep_limit.h). A signal handler that may not take the
 * lock finds no room in a deep limit, and its refunds are lost. */
#ifndef TN_POOL_LIMIT_H
#define TN_POOL_LIMIT_H

#include "os/base.h"

/* Programs nest two or three limits. Beyond this many, the lock costs less than the counters. */
constexpr unsigned TN_LIMIT_SHALLOW_LEVELS = 8;

/* Zeroed, it is above and below no other. */
struct tn_limit {
    union {
        _Atomic size_t held_bytes; /* if shallow: any thread in the subtree */
        int64_t relative_bytes;    /* if deep: under the lock */
    };
    _Atomic size_t refusals; /* any thread in the subtree: the requests that it has refused */
    size_t max_bytes;        /* changes only while the subtree is quiet */
    /* If shallow, the outer limit, which changes as max_bytes does. If deep, under the lock. */
    struct tn_limit *up;
    /* Greater than the outer limit's, unless both are deep. It changes as max_bytes does, and never
     * falls, so that moves renumber a limit only a few times in its life. */
    uint8_t level;
    struct tn_limit *sides[2]; /* these two are used if deep, under the lock */
    int64_t least_bytes;
};

static inline bool tn_limit_is_deep(const struct tn_limit *limit)
{
    return limit && TN_UNLIKELY(limit->level > TN_LIMIT_SHALLOW_LEVELS);
}

/* Only while a limit is less than one part in this many full are blocks larger than they need be.
 */
constexpr unsigned TN_LIMIT_GENEROUS_PARTS = 16;

/* What the tightest of a chain of limits still allows. */
struct tn_leeway {
    size_t room_bytes;
    size_t generous_bytes; /* for memory that may never be used; 0 under a deep limit */
};

struct tn_leeway tn_limit_leeway(struct tn_limit *limit);

/* Counts bytes against `limit` and those above it: all or none. It may be NULL. */
bool tn_limit_charge(struct tn_limit *limit, size_t bytes);
void tn_limit_refund(struct tn_limit *limit, size_t bytes);

/* A refund and a charge, or neither. The limits that are above both have no say. */
bool tn_limit_transfer(struct tn_limit *from, struct tn_limit *to, size_t bytes);

/* For the rest, the limit's subtree is quiet. */

size_t tn_limit_held_bytes(struct tn_limit *limit);
struct tn_limit *tn_limit_outer(struct tn_limit *limit);
void tn_limit_set_max(struct tn_limit *limit, size_t max_bytes);

/* Changes no account. Returns true if the limit's level rose: then the caller must set the outer
 * limit of each one directly below it again. */
bool tn_limit_set_outer(struct tn_limit *limit, struct tn_limit *outer);

/* Precedes the release of a limit's memory. It need not have been in force. */
static inline void tn_limit_end(struct tn_limit *limit)
{
    if (tn_limit_is_deep(limit))
        tn_limit_set_outer(limit, nullptr);
}

#endif
