/* APR's manner of teardown. No step repeats: children that cleanups make outlive a clear, and
 * become roots at a destroy. */
#include "pool/teardown.h"

#include "apr/cleanup_index.h"
#include "apr/max_free.h"
#include "apr/subprocess.h"

/* Copies of records, oldest first. */
struct saved_cleanups {
    size_t count;
    tarn_cleanup records[];
};

TN_FAST void call(void (*callback)(void *data), void *data)
{
    ((tn_apr_function)(void (*)(void))callback)(data);
}

TN_FAST void meter_end(const tarn_pool *pool)
{
    tn_apr_meter(tn_apr_allocator_of(pool), TN_LOAD(pool->block_bytes), 0);
}

TN_SLOW static void finish_slowly(tarn_pool *pool, bool is_destroyed)
{
    struct tn_apr_state *const state = tn_apr_state_of(pool);
    if (state && state->subprocesses)
        tn_apr_reap(&state->subprocesses);
    if (!is_destroyed)
        return;
    for (tarn_pool *child; (child = tn_siblings_next_to_die(pool));)
        if (tarn_pool_reparent(child, nullptr) != 0)
            break; /* in a signal handler, where the parent's header stays */
    meter_end(pool);
    const bool may_own = tn_pool_has(pool, TN_POOL_MARKED);
    tn_pool_set_flags(pool, TN_POOL_MARKED, false);
    if (may_own && tn_apr_allocator_of(pool)->owner == tn_to_apr(pool))
        apr_allocator_destroy(tn_apr_allocator_of(pool));
}

TN_FAST void finish(tarn_pool *pool, bool is_destroyed)
{
    if (TN_UNLIKELY(!tn_teardown_is_leaf(pool) ||
                    (is_destroyed && tn_pool_has(pool, TN_POOL_MARKED))))
        finish_slowly(pool, is_destroyed);
    else if (is_destroyed && TN_UNLIKELY(TN_LOAD(tn_apr_has_limits)))
        meter_end(pool);
}

TN_FAST void release(tarn_pool *pool)
{
    if (TN_UNLIKELY(tn_extra_of(pool)))
        tn_release_generally(pool);
    else
        tn_release_plain(pool, true);
}

static const struct tn_manner manner = {.call = call, .finish = finish, .release = release};

TN_SLOW static void tear_down(tarn_pool *pool, bool is_destroyed)
{
    tn_tear_down(pool, is_destroyed, &manner);
}

void apr_pool_destroy(apr_pool_t *p)
{
    tarn_pool *const pool = tn_from_apr(p);
    if (!tn_tear_down_leaf(pool, true, &manner))
        tear_down(pool, true);
    release(pool);
}

/* Returns NULL if there are none, or no memory for them. */
static tarn_memnode *save_cleanups(const tarn_pool *pool, const tarn_cleanup *list)
{
    size_t count = 0;
    for (const tarn_cleanup *record = list; record; record = record->next)
        count += record->callback != nullptr;
    if (count == 0)
        return nullptr;
    tarn_memnode *const node = tarn_allocator_alloc(
        tarn_allocator_default(), sizeof(struct saved_cleanups) + count * sizeof(tarn_cleanup));
    if (!node) {
        tn_apr_fail(tn_apr_abort_function(pool));
        return nullptr;
    }
    struct saved_cleanups *const saved = tarn_memnode_data(node);
    saved->count = count;
    for (const tarn_cleanup *record = list; record; record = record->next)
        if (record->callback)
            saved->records[--count] = *record;
    return node;
}

/* A pre-cleanup that was registered during a clear waits for the next teardown, but its record is
 * in the memory that the clear releases. */
TN_SLOW static void rewind_and_keep(tarn_pool *pool, const tarn_cleanup *pre_cleanups)
{
    tarn_memnode *const node = save_cleanups(pool, pre_cleanups);
    tn_rewind(pool);
    if (!node)
        return;
    const struct saved_cleanups *const saved = tarn_memnode_data(node);
    for (size_t i = 0; i < saved->count; i++)
        apr_pool_pre_cleanup_register(tn_to_apr(pool), saved->records[i].data,
                                      tn_apr_function_of(&saved->records[i]));
    tarn_allocator_free(tarn_allocator_default(), node);
}

TN_SLOW static void clear_slowly(tarn_pool *pool)
{
    if (!tn_tear_down_leaf(pool, false, &manner))
        tear_down(pool, false);
    if (tarn_head_rewind(&pool->head))
        return;
    /* The nodes are metered before they go, so that there is room to keep them. */
    tn_apr_meter(tn_apr_allocator_of(pool), TN_LOAD(pool->block_bytes), pool->head.first_bytes);
    const struct tn_extra *const extra = tn_extra_of(pool);
    if (TN_UNLIKELY(extra && extra->pre_cleanups))
        rewind_and_keep(pool, extra->pre_cleanups);
    else
        tn_rewind(pool);
    tn_apr_meter_pool(pool, pool->head.first_bytes);
}

void apr_pool_clear(apr_pool_t *p)
{
    if (!tarn_head_rewind(&tn_from_apr(p)->head))
        clear_slowly(tn_from_apr(p));
}
