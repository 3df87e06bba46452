/* What a library needs that gives tarn's pools another interface. With teardown.h, it can also run
 * callbacks in a manner of its own; with create.h and release.h, it has the fast paths inline.
 *
 * A pool that has TN_POOL_LAYERED takes its memory from the default allocator, and points to a
 * tn_layer instead. Its children inherit both, and stay on one list, in strict order across
 * threads.
 */
#ifndef TN_POOL_LAYER_H
#define TN_POOL_LAYER_H

#include "pool/pool.h"

/* Like tarn_pool_create, for the call that returns to `site`. A failure is not reported. */
TN_LAYER_API tarn_pool *tn_pool_create(tarn_pool *parent, const void *site);

constexpr size_t TN_LAYER_RECORD_BYTES = TN_SMALLEST_CLASS_BYTES - sizeof(tarn_memnode);

/* Memory of that size for the layer's own records. It counts as a raw node. Taking returns NULL if
 * memory is exhausted. */
TN_LAYER_API void *tn_layer_take_record(void);
TN_LAYER_API void tn_layer_give_record(void *record);

/* Whether raw nodes may go by the fast paths of allocator.h. That never changes. */
TN_LAYER_API bool tn_layer_has_plain_nodes(void);

#endif
