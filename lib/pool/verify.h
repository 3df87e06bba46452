/* The verifier of the whole library, for tests. */
#ifndef TN_POOL_VERIFY_H
#define TN_POOL_VERIFY_H

/* Stops every other thread and recomputes each tier's totals. Returns NULL, or the invariant that
 * is broken. */
const char *tn_verify_all(void);

#endif
