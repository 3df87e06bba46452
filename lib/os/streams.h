/* The C library's list of open streams, which its fork locks after the fork handlers have run.
 * musl has no call for this, and there these do nothing. */
#ifndef TN_OS_STREAMS_H
#define TN_OS_STREAMS_H

/* The lock is recursive, so fork can still take it. */
void tn_streams_lock(void);
void tn_streams_unlock(void);

/* In place of unlocking, in the child of a fork. */
void tn_streams_reset(void);

#endif
