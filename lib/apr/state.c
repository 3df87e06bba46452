#include "apr/state.h"

#include "apr/cleanup_index.h"
#include "apr/max_free.h"
#include "pool/refill.h"

static void finish(tarn_pool *pool, struct tn_attachment *attachment)
{
    (void)pool;
    struct tn_apr_state *const state = (struct tn_apr_state *)attachment;
    for (size_t list = 0; list < TN_APR_LIST_COUNT; list++)
        if (state->indexes[list])
            tn_apr_index_free(tn_apr_index_detach(&state->indexes[list]));
}

const struct tn_attachment_type tn_apr_state_type = {finish};

struct tn_apr_state *tn_apr_state_try_get(tarn_pool *pool)
{
    static const struct tn_request request = {.size = sizeof(struct tn_apr_state),
                                              .alignment = TARN_ALIGNMENT_BYTES,
                                              .must_be_zero = true};
    struct tn_apr_state *state = tn_apr_state_of(pool);
    struct tn_extra *const extra = state ? nullptr : tn_extra_try_get(pool);
    const size_t old_bytes = TN_LOAD(pool->block_bytes);
    if (extra && (state = tn_allocate(pool, &request)))
        tn_attachment_add(extra, &state->attachment, &tn_apr_state_type);
    tn_apr_meter_pool(pool, old_bytes);
    return state;
}

struct tn_apr_state *tn_apr_state_get(tarn_pool *pool)
{
    struct tn_apr_state *const state = tn_apr_state_try_get(pool);
    if (!state)
        tn_apr_fail(tn_apr_abort_function(pool));
    return state;
}
