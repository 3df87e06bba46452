/* Whether the layer really stands in for libapr's pools. If the two were mixed, each would take the
 * other's pools for its own. */
#ifndef TN_APR_INTERPOSITION_H
#define TN_APR_INTERPOSITION_H

/* Returns if it does. Otherwise it names the library and the cause on stderr, and ends the process.
 * Any thread may call it; after the first call it costs one load. That call also marks the program
 * as one that uses APR, and so reports at exit. */
void tn_apr_require_interposition(void);

#endif
