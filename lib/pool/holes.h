/* Freed memory inside blocks that hold other allocations too.
 *
 * A large request is cut from a hole. For a small one a hole becomes the window, so the pool takes
 * no further shared node while it has any. Holes are not joined: a pool that frees gives its large
 * requests solo nodes, so it can lose no more than the windows that small requests opened.
 *
 * The pool's user calls these outside its gate. */
#ifndef TN_POOL_HOLES_H
#define TN_POOL_HOLES_H

#include "pool/extra.h"

/* Fails, and the memory waits for the clear, if the pool can get no extra. */
bool tn_holes_add(tarn_pool *pool, char *memory, size_t size);

/* Returns `size` bytes at the usual alignment, or NULL. */
void *tn_holes_take(tarn_pool *pool, size_t size);

#endif
