/* Cleanups: callbacks that a pool runs when it is cleared or destroyed.
 *
 * Each runs exactly once unless it is cancelled, newest first, with no lock held, and never at
 * exit. A callback may allocate, register and cancel, and may create, clear or destroy any pool but
 * its own and that pool's ancestors. One thread uses a pool at a time.
 *
 * A callback that leaves by longjmp or an exception counts as run. The clear or destroy stops
 * there, and the same call on the same pool finishes it. Until then use nothing else in that
 * subtree. */
#ifndef TARN_CLEANUP_H
#define TARN_CLEANUP_H

#include <tarn/base.h>

/** Arranges for `callback(data)` to run after the pool's children are destroyed, while its memory
 * is still valid. The handle lives until it is cancelled or run, or the pool's teardown ends.
 * Failure: NULL with ENOMEM, after the OOM handler, or with EINVAL for a NULL callback. Nothing is
 * registered, so the caller still owns the resource. */
TARN_INLINE tarn_cleanup *tarn_cleanup_register(tarn_pool *pool, void (*callback)(void *data),
                                                void *data);

/** Like tarn_cleanup_register, but the callback runs before the children are destroyed. This is
 * the place to stop the threads that use them. */
TARN_API tarn_cleanup *tarn_cleanup_register_pre(tarn_pool *pool, void (*callback)(void *data),
                                                 void *data);

/** Withdraws a cleanup in O(1), and ends the handle's life. NULL is ignored. A callback may
 * harmlessly cancel itself, or a cleanup that the same teardown has already run. */
TARN_INLINE void tarn_cleanup_cancel(tarn_pool *pool, tarn_cleanup *cleanup);

/** Runs a cleanup now instead of at teardown, in O(1), and ends the handle's life. NULL is
 * ignored. */
TARN_API void tarn_cleanup_run(tarn_pool *pool, tarn_cleanup *cleanup);

#include <tarn/inline/cleanup.h>

#endif
