/* Pools for a layer that gives tarn another library's interface, namely APR's. They differ from
 * native pools in these ways:
 *
 * - A parent has one list of children, in strict order across threads.
 * - No step of a teardown repeats. Children that cleanups make outlive a clear, and become roots at
 *   a destroy.
 * - Cleanups are `int (*)(void *)`, and the OOM handler is `int (*)(int error)`.
 * - Memory always comes from the default allocator; the pool only remembers the layer's. */
#ifndef TN_POOL_FOREIGN_H
#define TN_POOL_FOREIGN_H

#include "pool/pool.h"

/* How the layer's allocators begin. */
struct tn_foreign_allocator {
    atomic_bool is_shared; /* several threads may change the lists of the pools that use it */
};

static inline bool tn_foreign_is_shared(const tarn_pool *pool)
{
    return TN_LOAD(pool->foreign_allocator->is_shared);
}

/* How the layer's state for a pool begins. It hangs on the pool's extra. */
struct tn_foreign_state {
    /* Called outside the gate, after the pool's last cleanup and before its memory goes. */
    void (*finish)(tarn_pool *pool, bool is_destroyed);
};

#define TN_FOREIGN_RECORD_BYTES (TN_SMALLEST_CLASS_BYTES - sizeof(struct tn_block))

/* Memory of that size for the layer's own records, which a signal handler can free. Taking returns
 * NULL, with nothing reported, if memory is exhausted. */
TN_LAYER_API void *tn_foreign_take_record(void);
TN_LAYER_API void tn_foreign_give_record(void *record);

/* `parent` is foreign, or NULL. `site` is the code address that asks. Returns NULL, with nothing
 * reported, if memory is exhausted. */
TN_LAYER_API tarn_pool *tn_foreign_create(tarn_pool *parent, struct tn_foreign_allocator *allocator,
                                          int (*oom_handler)(int error), const void *site);

/* In place of tarn_pool_destroy. The other public functions serve foreign pools as they are. */
TN_LAYER_API void tn_foreign_destroy(tarn_pool *pool);

#endif
