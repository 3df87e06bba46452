#include "apr/state.h"

#include "apr/cleanup_index.h"
#include "apr/subprocess.h"

_Static_assert(sizeof(struct tn_apr_state) <= TN_FOREIGN_RECORD_BYTES, "it fits its record");

/* Copies of records, oldest first. */
struct saved_cleanups {
    size_t count;
    tarn_cleanup records[];
};

/* A pre-cleanup that was registered during a clear waits for the next teardown, but its record is
 * in the memory that the clear is about to release. */
static tarn_memnode *save_pre_cleanups(tarn_pool *pool)
{
    size_t count = 0;
    for (const tarn_cleanup *record = pool->extra->pre_cleanups; record; record = record->next)
        count += record->callback != NULL;
    if (count == 0)
        return NULL;
    tarn_memnode *const node = tarn_allocator_alloc(
        tarn_allocator_default(), sizeof(struct saved_cleanups) + count * sizeof(tarn_cleanup));
    if (!node) {
        tn_apr_fail(tn_apr_abort_function(pool));
        return NULL;
    }
    struct saved_cleanups *const saved = tarn_memnode_data(node);
    saved->count = count;
    for (const tarn_cleanup *record = pool->extra->pre_cleanups; record; record = record->next)
        if (record->callback)
            saved->records[--count] = *record;
    return node;
}

void tn_apr_state_resume(tarn_pool *pool, struct tn_apr_state *state)
{
    tarn_memnode *const node = state->late_pre_cleanups;
    state->late_pre_cleanups = NULL;
    const struct saved_cleanups *const saved = tarn_memnode_data(node);
    for (size_t i = 0; i < saved->count; i++)
        apr_pool_pre_cleanup_register(tn_to_apr(pool), saved->records[i].data,
                                      tn_apr_function_of(&saved->records[i]));
    tarn_allocator_free(tarn_allocator_default(), node);
}

static void finish(tarn_pool *pool, bool is_destroyed)
{
    struct tn_apr_state *const state = tn_apr_state_of(pool);
    if (state->subprocesses)
        tn_apr_reap(&state->subprocesses);
    for (size_t list = 0; list < TN_APR_LIST_COUNT; list++)
        if (state->indexes[list])
            tn_apr_index_free(tn_apr_index_detach(&state->indexes[list]));
    if (!is_destroyed) {
        state->late_pre_cleanups = save_pre_cleanups(pool);
        return;
    }

    /* First, so that a signal handler that destroys the pool again frees nothing twice. */
    pool->extra->foreign_state = NULL;
    TN_KEEP_ORDER();
    tn_foreign_give_record(state);
    apr_allocator_t *const allocator = tn_apr_allocator_of(pool);
    if (allocator->owner == tn_to_apr(pool))
        apr_allocator_destroy(allocator);
}

struct tn_apr_state *tn_apr_state_try_get(tarn_pool *pool)
{
    struct tn_apr_state *state = tn_apr_state_of(pool);
    if (!state && tn_extra_try_get(pool) && (state = tn_foreign_take_record())) {
        *state = (struct tn_apr_state){.base.finish = finish};
        TN_KEEP_ORDER();
        pool->extra->foreign_state = &state->base;
    }
    return state;
}

struct tn_apr_state *tn_apr_state_get(tarn_pool *pool)
{
    struct tn_apr_state *const state = tn_apr_state_try_get(pool);
    if (!state)
        tn_apr_fail(tn_apr_abort_function(pool));
    return state;
}
