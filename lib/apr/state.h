/* What the layer keeps for the few pools that need more than tarn's teardown. */
#ifndef TN_APR_STATE_H
#define TN_APR_STATE_H

#include "apr/layer.h"
#include "pool/extra.h"

enum tn_apr_list { TN_APR_CLEANUPS, TN_APR_PRE_CLEANUPS, TN_APR_LIST_COUNT };

/* The pool's user touches it. It lies in the pool's memory. */
struct tn_apr_state {
    struct tn_attachment attachment;
    struct tn_apr_subprocess *subprocesses;          /* newest first, in the pool's memory */
    struct tn_apr_index *indexes[TN_APR_LIST_COUNT]; /* NULL while a list is searched in full */
};

TN_SHARED const struct tn_attachment_type tn_apr_state_type;

/* The pool's state, or NULL. */
static inline struct tn_apr_state *tn_apr_state_of(const tarn_pool *pool)
{
    return tn_attachment_find(pool, &tn_apr_state_type);
}

/* Returns it, made now if need be; or NULL, with nothing reported, if memory is exhausted. */
struct tn_apr_state *tn_apr_state_try_get(tarn_pool *pool);

/* The same, but exhaustion is the pool's failure. */
struct tn_apr_state *tn_apr_state_get(tarn_pool *pool);

#endif
