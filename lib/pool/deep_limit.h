/* The accounts of deep limits, where any operation on a whole chain takes logarithmic time,
 * amortized. Only limit.c calls these, with its lock held. A *chain* is a limit and the deep ones
 * above it; that of a shallow limit, or of NULL, is empty. */
#ifndef TN_POOL_DEEP_LIMIT_H
#define TN_POOL_DEEP_LIMIT_H

#include "pool/limit.h"

/* More than any limit can hold, and small enough that a few such amounts can be added. */
constexpr int64_t TN_DEEP_AMPLE_BYTES = INT64_C(1) << 60;

/* The first limit at or above this one that is not deep, or NULL. */
struct tn_limit *tn_deep_first_shallow(struct tn_limit *limit);

void tn_deep_add(struct tn_limit *chain, int64_t bytes);

/* The innermost limit of the chain that has no room for `bytes`, or NULL. */
struct tn_limit *tn_deep_find_full(struct tn_limit *chain, size_t bytes);

/* The rest take a deep limit. */

/* For a limit that has just become deep, or whose max_bytes is to change. */
void tn_deep_set_max(struct tn_limit *limit, size_t max_bytes);

/* The least room in its chain. */
size_t tn_deep_room_bytes(struct tn_limit *limit);

size_t tn_deep_held_bytes(struct tn_limit *limit);
struct tn_limit *tn_deep_outer(struct tn_limit *limit);

/* Changes no account. Afterwards the limits that were above it have no pointer to it. */
void tn_deep_set_outer(struct tn_limit *limit, struct tn_limit *outer);

#endif
