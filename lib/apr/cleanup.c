/* Cleanups, on tarn's records. The word after a record is its child function. */
#include "pool/cleanup.h"

#include "apr/cleanup_index.h"
#include "apr/lifetime.h"
#include "apr/max_free.h"
#include "apr/state.h"
#include "pool/walk.h"

/* A search that passes this many records builds an index. An httpd request has about ten. */
enum { SHORT_SEARCH_RECORDS = 32 };

TN_FAST tarn_cleanup **list_of(tarn_pool *pool, enum tn_apr_list list)
{
    return list == TN_APR_CLEANUPS ? &pool->head.cleanups : &tn_extra_of(pool)->pre_cleanups;
}

TN_FAST void list_record(tarn_pool *pool, enum tn_apr_list list, tarn_cleanup *record,
                         const void *data, tn_apr_function function, tn_apr_function child_function)
{
    TARN_STORE(tn_cleanup_padded(record)->padding, (void (*)(void))child_function);
    tarn_head_list_cleanup(&pool->head, list_of(pool, list), record,
                           (void (*)(void *))(void (*)(void))function, (void *)data);
}

TN_SLOW static void add(tarn_pool *pool, const void *data, tn_apr_function function,
                        tn_apr_function child_function, enum tn_apr_list list)
{
    const size_t old_bytes = TN_LOAD(pool->block_bytes);
    tarn_cleanup *const record = tn_cleanup_take_record(pool);
    if (!record)
        return;
    tn_apr_meter_pool(pool, old_bytes);
    struct tn_apr_state *const state = tn_apr_state_of(pool);
    struct tn_apr_index *const index = state ? tn_apr_index_detach(&state->indexes[list]) : nullptr;
    list_record(pool, list, record, data, function, child_function);
    if (index)
        tn_apr_index_attach(&state->indexes[list], tn_apr_index_add(index, record));
}

TN_FAST bool is_indexed(const tarn_pool *pool, enum tn_apr_list list)
{
    const struct tn_apr_state *const state =
        TN_UNLIKELY(tn_extra_of(pool)) ? tn_apr_state_of(pool) : nullptr;
    return TN_UNLIKELY(state && state->indexes[list]);
}

void apr_pool_cleanup_register(apr_pool_t *p, const void *data, tn_apr_function plain_cleanup,
                               tn_apr_function child_cleanup)
{
    tarn_pool *const pool = tn_from_apr(p);
    tarn_cleanup *record;
    if (TN_UNLIKELY(!pool))
        return;
    if (TN_LIKELY(!is_indexed(pool, TN_APR_CLEANUPS) &&
                  tarn_head_take_cleanup(&pool->head, &record)))
        list_record(pool, TN_APR_CLEANUPS, record, data, plain_cleanup, child_cleanup);
    else
        add(pool, data, plain_cleanup, child_cleanup, TN_APR_CLEANUPS);
}

void apr_pool_pre_cleanup_register(apr_pool_t *p, const void *data, tn_apr_function plain_cleanup)
{
    if (p && tn_extra_get(tn_from_apr(p)))
        add(tn_from_apr(p), data, plain_cleanup, nullptr, TN_APR_PRE_CLEANUPS);
}

/* Looks through `limit` records at most. Returns false if the answer lies beyond them; otherwise
 * `*match` is the newest match, or NULL. */
TN_FAST bool scan(tarn_pool *pool, enum tn_apr_list list, const void *data,
                  tn_apr_function function, bool should_kill, size_t limit, tarn_cleanup **match)
{
    tarn_cleanup **link = list_of(pool, list);
    for (; *link && !tn_apr_matches(*link, data, function); link = &(*link)->next)
        if (--limit == 0)
            return false;
    *match = *link;
    if (*match && should_kill)
        tarn_head_cancel_cleanup(&pool->head, link, *match);
    return true;
}

TN_SLOW static tarn_cleanup *find_in_long_list(tarn_pool *pool, enum tn_apr_list list,
                                               const void *data, tn_apr_function function,
                                               bool should_kill)
{
    struct tn_apr_state *const state =
        is_indexed(pool, list) ? tn_apr_state_of(pool) : tn_apr_state_try_get(pool);
    struct tn_apr_index *index = state ? tn_apr_index_detach(&state->indexes[list]) : nullptr;
    if (state && !index)
        index = tn_apr_index_build(*list_of(pool, list));
    tarn_cleanup *match = nullptr;
    if (!index) {
        scan(pool, list, data, function, should_kill, SIZE_MAX, &match);
        return match;
    }
    match = tn_apr_index_find(index, data, function, should_kill);
    if (match && should_kill)
        tarn_head_cancel_cleanup(&pool->head, list_of(pool, list), match);
    tn_apr_index_attach(&state->indexes[list], index);
    return match;
}

/* Returns the list's newest match, or NULL. It cannot fail. */
TN_FAST tarn_cleanup *find(tarn_pool *pool, enum tn_apr_list list, const void *data,
                           tn_apr_function function, bool should_kill)
{
    tarn_cleanup *match;
    if (!is_indexed(pool, list) &&
        TN_LIKELY(scan(pool, list, data, function, should_kill, SHORT_SEARCH_RECORDS, &match)))
        return match;
    return find_in_long_list(pool, list, data, function, should_kill);
}

TN_SLOW static void kill_generally(tarn_pool *pool, const void *data, tn_apr_function function)
{
    find(pool, TN_APR_CLEANUPS, data, function, true);
    if (tn_extra_of(pool) && tn_extra_of(pool)->pre_cleanups)
        find(pool, TN_APR_PRE_CLEANUPS, data, function, true);
}

/* A pool with no extra has no index and no pre-cleanups. */
void apr_pool_cleanup_kill(apr_pool_t *p, const void *data, tn_apr_function cleanup)
{
    tarn_pool *const pool = tn_from_apr(p);
    tarn_cleanup *match;
    if (TN_LIKELY(pool) &&
        TN_UNLIKELY(tn_extra_of(pool) || !scan(pool, TN_APR_CLEANUPS, data, cleanup, true,
                                               SHORT_SEARCH_RECORDS, &match)))
        kill_generally(pool, data, cleanup);
}

apr_status_t apr_pool_cleanup_run(apr_pool_t *p, void *data, tn_apr_function cleanup)
{
    apr_pool_cleanup_kill(p, data, cleanup);
    return cleanup(data);
}

void apr_pool_child_cleanup_set(apr_pool_t *p, const void *data, tn_apr_function plain_cleanup,
                                tn_apr_function child_cleanup)
{
    tarn_cleanup *const record =
        p ? find(tn_from_apr(p), TN_APR_CLEANUPS, data, plain_cleanup, false) : nullptr;
    if (record)
        tn_cleanup_padded(record)->padding = (void (*)(void))child_cleanup;
}

apr_status_t apr_pool_cleanup_null(void *data)
{
    (void)data;
    return APR_SUCCESS;
}

/* As in a teardown, a record leaves the list and is blanked before its call. */
static void run_child_functions(tarn_pool *pool)
{
    for (tarn_cleanup *record; (record = pool->head.cleanups);) {
        const bool is_armed = record->callback && tn_cleanup_padded(record)->padding;
        pool->head.cleanups = record->next;
        record->callback = nullptr;
        if (is_armed)
            ((tn_apr_function)tn_cleanup_padded(record)->padding)(record->data);
    }
}

void apr_pool_cleanup_for_exec(void)
{
    struct tn_walk walk = tn_walk_from(tn_apr_global_pool);
    for (walk.is_alone = true; walk.pool; tn_walk_step(&walk, true))
        run_child_functions(walk.pool);
}
