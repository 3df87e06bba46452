/* Destroyed pools that a thread has yet to unlink.
 *
 * A list that other threads use is dear to lock, so its dead are unlinked in batches. Each waits
 * with only its first block, which is booked in the thread's cache as free memory. Its parent's
 * teardown may unlink it meanwhile: whoever first changes its state from TN_POOL_QUEUED does so. */
#ifndef TN_POOL_BACKLOG_H
#define TN_POOL_BACKLOG_H

#include "pool/record.h"

/* Takes a pool that is dead but for its loan, and perhaps its link. It fails if the cache has no
 * room. The caller has entered. */
bool tn_backlog_add(struct tn_thread *self, tarn_pool *pool, bool is_linked);

/* Unlinks them all, and gives their blocks to the heap. The caller is the record's owner, entered,
 * or its visitor. */
void tn_backlog_drain(struct tn_thread *record);

#endif
