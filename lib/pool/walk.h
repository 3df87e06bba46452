/* Walking the living pools of a quiet subtree in constant space, parents before children. */
#ifndef TN_POOL_WALK_H
#define TN_POOL_WALK_H

#include "pool/pool.h"

struct tn_walk {
    tarn_pool *pool; /* NULL at the end */
    size_t depth;    /* 0 for the top, 1 for its children */
    const tarn_pool *top;
    bool is_alone; /* no other thread runs; otherwise the caller has entered, and is not cut off */
};

/* Begins at `top` itself, which may be tn_world. */
static inline struct tn_walk tn_walk_from(tarn_pool *top)
{
    return (struct tn_walk){.pool = top, .top = top};
}

/* Moves to the next pool: to the first child if `descends`, else past all descendants. */
TN_LAYER_API void tn_walk_step(struct tn_walk *walk, bool descends);

#endif
