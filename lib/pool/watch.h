/* Watched pools: checked mode, and what AddressSanitizer and Valgrind are told.
 *
 * Either every pool of a process is watched or none is. A watched pool keeps its window and its
 * list of spare cleanup records empty, so every inline call reaches the library, and it has an
 * `extra`, so every teardown takes the general path. Those paths call the hooks here.
 *
 * A hook that finds a fault reports it and aborts. One that takes `self` runs inside the gate. */
#ifndef TN_POOL_WATCH_H
#define TN_POOL_WATCH_H

#include "pool/refill.h"

/* The first block of a watched pool: its header, its watch, and room for an object and a cleanup.
 */
#define TN_WATCH_SIZE_CLASS 1U

static inline bool tn_is_watched(const tarn_pool *pool)
{
    return TN_UNLIKELY(tn_pool_has(pool, TN_POOL_WATCHED));
}

/* The return address of the call that made the pool, or NULL if it is not watched. */
const void *tn_watch_site_of(const tarn_pool *pool);

/* Allocations since the last clear, or 0 if the pool is not watched. A visitor may ask. */
size_t tn_watch_allocation_count(const tarn_pool *pool);

/* tn_world is marked as watched until this is first called. Tells whether pools really are. */
bool tn_watch_settle(void);

TN_LAYER_API void tn_watch_check_alive(const tarn_pool *pool, const char *fault);

/* For any function that is given a pool, watched or not. */
static inline void tn_watch_check_use(const tarn_pool *pool)
{
    if (tn_is_watched(pool))
        tn_watch_check_alive(pool, "use of a destroyed pool");
}

static inline void tn_watch_check_destroy(const tarn_pool *pool)
{
    if (tn_is_watched(pool))
        tn_watch_check_alive(pool, "double destroy");
}

/* The rest are for watched pools only. */

/* Prepares a pool that is built, and not yet linked. */
void tn_watch_begin(tarn_pool *pool, const void *site);

/* In place of reopening the window, in a clear. The pool must then release all its nodes. */
void tn_watch_rewind(struct tn_thread *self, tarn_pool *pool);

/* In a destroy: the first before the nodes are released, the second in place of releasing `extra`.
 */
void tn_watch_end(struct tn_thread *self, tarn_pool *pool);
void tn_watch_entomb(struct tn_thread *self, tarn_pool *pool);

/* In place of giving a pool's nodes to their allocator. */
void tn_watch_release_nodes(struct tn_thread *self, const tarn_pool *pool, struct tn_block *chain);

/* Like tn_refill, but the size may be 0. */
void *tn_watch_allocate(tarn_pool *pool, const struct tn_refill *refill);

/* Checks an allocation that is about to be resized. Returns the most that it can hold in place,
 * given the node that is devoted to it, if any. */
size_t tn_watch_capacity(tarn_pool *pool, void *memory, size_t size, tarn_memnode *solo_node);
void tn_watch_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);
void tn_watch_free(tarn_pool *pool, void *memory, size_t size);

/* Registers a cleanup on one of the pool's lists and returns its handle, or fails as an allocation
 * does. */
tarn_cleanup *tn_watch_add_cleanup(tarn_pool *pool, tarn_cleanup **list,
                                   void (*callback)(void *data), void *data);

/* These two check a handle that has TARN_CLEANUP_WATCHED_BIT. */
tarn_cleanup *tn_watch_cleanup_record(tarn_pool *pool, tarn_cleanup *handle);
void tn_watch_cancel_cleanup(tarn_pool *pool, tarn_cleanup *handle);

#endif
