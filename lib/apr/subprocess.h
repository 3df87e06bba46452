/* Subprocesses noted with a pool. They go through APR's own calls, on the program's apr_proc_t,
 * which it may have waited for or changed since; so tarn's own adoption cannot serve. */
#ifndef TN_APR_SUBPROCESS_H
#define TN_APR_SUBPROCESS_H

#include "apr/state.h"

/* Empties the list, and ends and waits for its processes as one batch. */
void tn_apr_reap(struct tn_apr_subprocess **list);

#endif
