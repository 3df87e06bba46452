/* Where the memory of watched pools waits, poisoned, before the heap may use it again. It is first
 * in, first out, and bounded. What is here belongs to no pool, and counts against no limit and no
 * max_free. Callers that pass `self` have entered, and are not cut off. */
#ifndef TN_CHECK_QUARANTINE_H
#define TN_CHECK_QUARANTINE_H

#include "check/watch_report.h"

void tn_quarantine_node(struct tn_thread *self, tarn_memnode *node,
                        const struct tn_identity *owner);

/* Takes the first block of a pool that is entombed and unlinked. */
void tn_quarantine_header(struct tn_thread *self, tarn_pool *pool);

/* The bytes that are here. Any thread may read it. */
const _Atomic size_t *tn_quarantine_counter(void);

/* Passes everything on to the allocator. */
void tn_quarantine_empty(struct tn_thread *self);

/* Tells whether the block is here, and if so whose it was. The caller is outside its gate. */
bool tn_quarantine_find(const struct tn_block *block, struct tn_identity *owner);

#endif
