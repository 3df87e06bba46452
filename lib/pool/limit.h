/* Limits on what a subtree holds. Each pool points to the nearest limit at or above it, and each
 * limit to the next one up. Between calls, a limit's held_bytes is the sum over its subtree. */
#ifndef TN_POOL_LIMIT_H
#define TN_POOL_LIMIT_H

#include "pool/pool.h"

struct tn_limit {
    _Atomic size_t held_bytes; /* any thread in the subtree, inside its gate */
    size_t max_bytes;          /* these two change only while the subtree is quiet */
    struct tn_limit *outer;
};

/* What the tightest of these limits still allows. */
size_t tn_limit_room(const struct tn_limit *limit);

/* Counts bytes against `limit` and those above it, up to but not including `shared`: all or none.
 */
bool tn_limit_charge(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes);
void tn_limit_refund(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes);

/* Moves a quiet subtree from under the limits of its parent to those of `new_parent`, or fails with
 * nothing changed. The caller has entered. */
bool tn_limit_move(tarn_pool *pool, const tarn_pool *new_parent);

#endif
