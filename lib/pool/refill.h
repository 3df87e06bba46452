/* Allocation that the window cannot serve. These return NULL, with nothing reported, if they
 * cannot. The pool's user calls them outside its gate. */
#ifndef TN_POOL_REFILL_H
#define TN_POOL_REFILL_H

#include "pool/pool.h"

struct tn_request {
    size_t size;
    size_t alignment;    /* a power of two */
    size_t solo_size;    /* if not 0: give it a node of its own, with room for this much */
    size_t hidden_bytes; /* room outside the window, which a new window must exceed too */
    bool must_be_zero;
};

/* Serves any request, by way of the checker and the sampler if they are on. */
TN_LAYER_API void *tn_allocate(tarn_pool *pool, const struct tn_request *request);
void *tn_allocate_unsampled(tarn_pool *pool, const struct tn_request *request);

/* Serves it from the window. */
void *tn_allocate_in_window(tarn_pool *pool, const struct tn_request *request);

/* Serves it from a hole or a new node. The size is not 0. */
void *tn_refill(tarn_pool *pool, const struct tn_request *request);

#endif
