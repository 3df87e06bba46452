/* Walking a subtree in constant space, parents before children. The subtree is quiet and the caller
 * has entered, or every thread is stopped. */
#ifndef TN_POOL_WALK_H
#define TN_POOL_WALK_H

#include "pool/pool.h"

struct tn_walk {
    tarn_pool *pool; /* NULL at the end */
    size_t depth;    /* 0 for the top, 1 for its children */
    const tarn_pool *top;
};

/* Begins at `top` itself, which may be tn_world's pool. */
static inline struct tn_walk tn_walk_from(tarn_pool *top)
{
    return (struct tn_walk){.pool = top, .top = top};
}

/* Moves to the next pool that is not dead. */
TN_LAYER_API void tn_walk_next(struct tn_walk *walk);

/* Moves to the next header of any kind: annexes and dead pools too. */
void tn_walk_next_header(struct tn_walk *walk);

#endif
