/* Checked mode, and what AddressSanitizer and Valgrind are told. A checked pool has a *watch*, and
 * the pool tier reaches it through tn_checker (pool/hooks.h). */
#ifndef TN_CHECK_WATCH_H
#define TN_CHECK_WATCH_H

#include "pool/hooks.h"

/* The first block of a checked pool: its header, its watch, and room for an object and a cleanup.
 */
constexpr size_t TN_WATCH_FIRST_BLOCK_BYTES = TN_CLASS_BYTES(10);

/* The hooks that have files of their own. */
void *tn_watch_allocate(tarn_pool *pool, const struct tn_request *request);
size_t tn_watch_capacity(tarn_pool *pool, void *memory, size_t size, tarn_memnode *solo_node);
void tn_watch_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size);
void tn_watch_free(tarn_pool *pool, void *memory, size_t size);
tarn_cleanup *tn_watch_add_cleanup(tarn_pool *pool, tarn_cleanup **list,
                                   void (*callback)(void *data), void *data);
tarn_cleanup *tn_watch_cleanup_record(tarn_pool *pool, tarn_cleanup *handle);
void tn_watch_cancel_cleanup(tarn_pool *pool, tarn_cleanup *handle);

#endif
