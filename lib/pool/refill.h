/* Allocation that the window cannot serve. */
#ifndef TN_POOL_REFILL_H
#define TN_POOL_REFILL_H

#include "pool/pool.h"

struct tn_refill {
    size_t size;      /* not 0 */
    size_t alignment; /* a power of two */
    size_t solo_size; /* if not 0: give it a node of its own, with room for this much */
    bool must_be_zero;
    bool is_uncharged; /* the caller sees to sampling */
};

/* Allocates in a new node, unless the request trips (sampling.h). Returns NULL, with nothing
 * reported, if it cannot. */
void *tn_refill(tarn_pool *pool, const struct tn_refill *refill);

#endif
