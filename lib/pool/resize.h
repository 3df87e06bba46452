/* Resizing single allocations. The pool's user calls this outside its gate. */
#ifndef TN_POOL_RESIZE_H
#define TN_POOL_RESIZE_H

#include "pool/pool.h"

/* tarn_realloc of memory that is not NULL, but a failure is not reported. */
void *tn_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);

#endif
