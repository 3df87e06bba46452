/* Allocators that die with a pool. */
#ifndef TN_POOL_OWNER_H
#define TN_POOL_OWNER_H

#include "pool/pool.h"

/* For a pool with TN_POOL_OWNS_ALLOCATORS. The caller has entered, and is not cut off. */
void tn_owner_destroy_allocators(struct tn_thread *self, tarn_pool *pool);

#endif
