/* Subprocesses that a pool has adopted. */
#ifndef TN_POOL_PROCESS_H
#define TN_POOL_PROCESS_H

#include "pool/extra.h"

/* Ends and waits for them all as one batch, and preserves errno. The caller is outside its gate. */
void tn_processes_reap(struct tn_extra *extra);

#endif
