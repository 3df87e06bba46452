/* Putting a subtree under other limits. */
#ifndef TN_POOL_SUBTREE_LIMIT_H
#define TN_POOL_SUBTREE_LIMIT_H

#include "pool/extra.h"

/* Moves a quiet subtree from under the limits of its parent to those of `new_parent`, or fails with
 * nothing changed. The caller has entered. */
bool tn_limit_move(tarn_pool *pool, const tarn_pool *new_parent);

#endif
