/* The accounts of limits. Each pool points to the nearest limit at or above it, and each limit to
 * the next one up. Between calls, a limit's held_bytes is the sum over its subtree. Callers have
 * entered.
 */
#ifndef TN_POOL_LIMIT_H
#define TN_POOL_LIMIT_H

#include "os/base.h"

struct tn_limit {
    _Atomic size_t held_bytes; /* any thread in the subtree */
    _Atomic size_t refusals;   /* the same: the requests that this limit has refused */
    size_t max_bytes;          /* these two change only while the subtree is quiet */
    struct tn_limit *outer;
};

/* Only while a limit is less than one part in this many full are blocks larger than they need be.
 */
#define TN_LIMIT_GENEROUS_PARTS 16U

/* What the tightest of a chain of limits still allows. */
struct tn_leeway {
    size_t room_bytes;
    size_t generous_bytes; /* for memory that may never be used */
};

struct tn_leeway tn_limit_leeway(const struct tn_limit *limit);

/* Counts bytes against `limit` and those above it, up to but not including `shared`: all or none.
 */
bool tn_limit_charge(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes);
void tn_limit_refund(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes);

#endif
