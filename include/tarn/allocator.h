/* Allocators: caches of free memnodes between pools and the shared heap.
 *
 * A memnode's size is a multiple of the boundary, 4 KiB. An allocator keeps a freed node if it fits
 * under the allocator's max_free and the heap's. Any thread may call these at any time. */
#ifndef TARN_ALLOCATOR_H
#define TARN_ALLOCATOR_H

#include <tarn/base.h>

/** Returns the allocator of pools that were given no other. It belongs to the whole process and
 * keeps one cache per thread: its max_free applies to each, and its free_bytes is the caller's.
 * It cannot be owned or destroyed; those calls ignore it. */
TARN_API tarn_allocator *tarn_allocator_default(void);

/** Makes an allocator whose max_free is TARN_UNLIMITED, so only the heap's ceiling bounds it.
 * Failure: NULL with ENOMEM. */
TARN_API tarn_allocator *tarn_allocator_create(void);

/** Empties the allocator, which caches nothing from now on and lasts until its last pool and node
 * are gone. NULL is ignored. */
TARN_API void tarn_allocator_destroy(tarn_allocator *allocator);

/** Has the allocator destroyed when `pool` is; NULL removes the owner.
 * Threads: this counts as a use of `pool`. */
TARN_API void tarn_allocator_set_owner(tarn_allocator *allocator, tarn_pool *pool);

/** Returns the allocator that the pool takes its nodes from. */
TARN_API tarn_allocator *tarn_pool_allocator(const tarn_pool *pool);

/** Bounds the bytes that the allocator caches: 0 keeps nothing, and TARN_UNLIMITED leaves it to the
 * heap's ceiling. Any excess is gone when the call returns. */
TARN_API void tarn_allocator_set_max_free(tarn_allocator *allocator, size_t bytes);

/** Returns the bound in force. Until it is set, the default allocator's follows what each thread
 * takes again, from 1 MiB to 32 MiB. */
TARN_API size_t tarn_allocator_max_free(const tarn_allocator *allocator);

/** Returns the bytes that the allocator caches now. */
TARN_API size_t tarn_allocator_free_bytes(const tarn_allocator *allocator);

/** Returns a node with room for at least `size` bytes. It lives until tarn_allocator_free.
 * Failure: NULL with ENOMEM. */
TARN_API tarn_memnode *tarn_allocator_alloc(tarn_allocator *allocator, size_t size);

/** Gives a node back, to any allocator. NULL is ignored. */
TARN_API void tarn_allocator_free(tarn_allocator *allocator, tarn_memnode *node);

/** Returns the node's usable bytes, aligned for max_align_t. */
TARN_API void *tarn_memnode_data(tarn_memnode *node);

/** Returns how many bytes tarn_memnode_data has. */
TARN_API size_t tarn_memnode_capacity(const tarn_memnode *node);

#endif
