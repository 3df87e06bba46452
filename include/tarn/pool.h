/* Pools: the tree, teardown, and what can be attached to a pool.
 *
 * One thread uses a pool at a time, and a pool may move between threads. Any threads may create
 * and destroy children of one parent at once, even while another thread allocates in it. */
#ifndef TARN_POOL_H
#define TARN_POOL_H

#include <sys/types.h>
#include <tarn/base.h>

/** Makes a pool that lives until it is destroyed, or its parent is cleared or destroyed.
 * A NULL parent makes a root. A child starts with its parent's allocator and OOM handler.
 * Threads: any, on one parent at once.
 * Failure: the parent's OOM handler is called; NULL with ENOMEM. */
TARN_API tarn_pool *tarn_pool_create(tarn_pool *parent);

/** Like tarn_pool_create, but the pool and its descendants take their nodes from `allocator`.
 * NULL means the parent's. The allocator lasts at least as long as the pool. */
TARN_API tarn_pool *tarn_pool_create_with(tarn_pool *parent, tarn_allocator *allocator);

/** Empties a pool: runs its pre-cleanups, destroys its children, runs its cleanups, reaps its
 * subprocesses, then releases its memory. Cleanups run newest first, and so do the children that
 * one thread made. Whatever a callback adds meanwhile is torn down too.
 * The pool keeps its address, parent, tag, UUID, limit, handler and allocator, and drops its user
 * data. It then holds 64 KiB at most.
 * Threads: descendants must be quiet once the pre-cleanups have run.
 * Failure: none; it needs no memory, and no stack in proportion to depth. */
TARN_INLINE void tarn_pool_clear(tarn_pool *pool);

/** Does what tarn_pool_clear does, then ends the pool's life. NULL is ignored.
 * A second destroy that is seen before the memory is used again aborts the program.
 * Threads: any thread, whichever created the pool. */
TARN_API void tarn_pool_destroy(tarn_pool *pool);

/** Moves a pool, with its subtree, under `parent`; NULL makes it a root. It becomes the newest
 * child, keeps its allocator and handler, and counts against its new ancestors' limits.
 * Threads: the subtree must be quiet.
 * Failure: -1, and nothing moves. EINVAL for a cycle, ENOMEM if a limit would be exceeded, EBUSY
 * if an ancestor's teardown is destroying the pool. */
TARN_API int tarn_pool_reparent(tarn_pool *pool, tarn_pool *parent);

/** Returns the parent, or NULL for a root. */
TARN_API tarn_pool *tarn_pool_parent(const tarn_pool *pool);

/** Tells whether `pool` is in the subtree of `ancestor`. A pool is its own ancestor, and NULL is
 * the ancestor of every pool. */
TARN_API bool tarn_pool_is_ancestor(const tarn_pool *ancestor, const tarn_pool *pool);

/** Names a pool for dumps and reports. Up to 63 bytes are copied, never half a UTF-8 character.
 * NULL removes the tag. One of up to 15 bytes takes no memory; a longer one takes the pool's.
 * Failure: -1 with ENOMEM. */
TARN_API int tarn_pool_set_tag(tarn_pool *pool, const char *tag);

/** Returns the tag, or NULL if there is none. It is valid until the tag changes or the pool is
 * destroyed. */
TARN_API const char *tarn_pool_tag(const tarn_pool *pool);

/** Stores `value` under a copy of `key` until the pool is cleared. Children do not inherit it.
 * Failure: -1 with ENOMEM, or EINVAL for a NULL key. */
TARN_API int tarn_pool_set_data(tarn_pool *pool, const char *key, void *value);

/** Returns the value stored under `key`, or NULL. */
TARN_API void *tarn_pool_data(const tarn_pool *pool, const char *key);

/** Sets the function that is called, with no lock held, just before a request in this pool fails
 * with ENOMEM. It may return, exit, longjmp or throw; the request has had no effect. Children made
 * afterwards inherit it. NULL removes it. Returns 0. */
TARN_API int tarn_pool_set_oom_handler(tarn_pool *pool,
                                       void (*handler)(tarn_pool *pool, size_t size));

/** Caps the bytes that the pool and its descendants hold together; TARN_UNLIMITED lifts the cap.
 * Limits nest. A limit below what is already held frees nothing, and refuses any further block.
 * A pool's first limit takes time in proportion to the descendants that it already has.
 * Threads: the subtree must be quiet.
 * Failure: -1 with ENOMEM. */
TARN_API int tarn_pool_set_limit(tarn_pool *pool, size_t bytes);

/** Returns the pool's own limit, or TARN_UNLIMITED. Those of its ancestors are not counted. */
TARN_API size_t tarn_pool_limit(const tarn_pool *pool);

/** From now on, zeroes every byte that the pool lets go of: at a clear, a destroy, a free and a
 * realloc, of plain allocations and of objects. That lasts over a clear, and children made
 * afterwards inherit it. Call it before the pool holds a secret. Returns 0. */
TARN_API int tarn_pool_set_wipe(tarn_pool *pool);

/** How a pool's teardown ends a subprocess before it waits for it. */
typedef enum {
    TARN_PROCESS_WAIT,           /* send nothing */
    TARN_PROCESS_TERM,           /* send SIGTERM */
    TARN_PROCESS_TERM_THEN_KILL, /* send SIGTERM, then SIGKILL after three seconds */
    TARN_PROCESS_KILL            /* send SIGKILL */
} tarn_process_end;

/** Makes the pool's teardown end and reap the child process `pid`, after the cleanups have run.
 * A process that is no longer the caller's child, as after a fork, is never signalled; nor is a
 * later one with the same id, unless the kernel refused the POSIX timer that tells them apart.
 * The thread cannot be cancelled while it waits.
 * Failure: -1 with ENOMEM, or EINVAL if `pid` is not positive or `how` is unknown. */
TARN_API int tarn_pool_adopt_process(tarn_pool *pool, pid_t pid, tarn_process_end how);

#include <tarn/inline/pool.h>

#endif
