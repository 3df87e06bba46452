#include "pool/cleanup.h"

#include "pool/extra.h"
#include "pool/hooks.h"

#include <errno.h>

/* The lists are swept once one record in this many is blank, so each recovered record costs that
 * many steps at most. */
enum { RECORDS_PER_BLANK = 8 };

/* Moves the blank records of a list to `spares`, and returns how many others there are. */
static uint32_t sweep_list(tarn_cleanup **link, tarn_cleanup **spares)
{
    uint32_t waiting = 0;
    for (tarn_cleanup *record; (record = *link);) {
        if (record->callback) {
            link = &record->next;
            waiting++;
        } else {
            TARN_STORE_IN_ORDER(*link, record->next);
            TARN_STORE_IN_ORDER(record->next, *spares);
            TARN_STORE_IN_ORDER(*spares, record);
        }
    }
    return waiting;
}

void tn_cleanups_sweep_if_due(tarn_pool *pool, tarn_cleanup **spares)
{
    struct tarn_pool_head *const head = &pool->head;
    if (head->cleanups_cancelled <= head->cleanups_listed / RECORDS_PER_BLANK)
        return;
    struct tn_extra *const extra = tn_extra_of(pool);
    const uint32_t waiting = sweep_list(&head->cleanups, spares) +
                             (extra ? sweep_list(&extra->pre_cleanups, spares) : 0);
    /* In this order the counts are never equal by accident, which would end a teardown early. */
    TARN_STORE_IN_ORDER(head->cleanups_cancelled, 0);
    TARN_STORE_IN_ORDER(head->cleanups_listed, waiting);
}

tarn_cleanup *tn_cleanup_take_record(tarn_pool *pool)
{
    struct tarn_pool_head *const head = &pool->head;
    tarn_cleanup *record;
    if (tarn_head_take_cleanup(head, &record))
        return record;
    tn_cleanups_sweep_if_due(pool, &head->spare_cleanups);
    if (tarn_head_take_cleanup(head, &record))
        return record;
    return tarn_alloc_slow(pool, sizeof(struct tn_padded_cleanup));
}

static tarn_cleanup *add(tarn_pool *pool, bool is_pre, void (*callback)(void *data), void *data)
{
    if (!callback) {
        errno = EINVAL;
        return nullptr;
    }
    if (is_pre && !tn_extra_get(pool))
        return nullptr;
    tarn_cleanup **const list = is_pre ? &tn_extra_of(pool)->pre_cleanups : &pool->head.cleanups;
    if (tn_pool_is_checked(pool))
        return tn_checker.add_cleanup(pool, list, callback, data);
    tarn_cleanup *const record = tn_cleanup_take_record(pool);
    if (record)
        tarn_head_list_cleanup(&pool->head, list, record, callback, data);
    return record;
}

tarn_cleanup *tarn_cleanup_register_slow(tarn_pool *pool, void (*callback)(void *data), void *data)
{
    return add(pool, false, callback, data);
}

tarn_cleanup *tarn_cleanup_register_pre(tarn_pool *pool, void (*callback)(void *data), void *data)
{
    return add(pool, true, callback, data);
}

void tarn_cleanup_cancel_slow(tarn_pool *pool, tarn_cleanup *cleanup)
{
    tn_checker.cancel_cleanup(pool, cleanup);
}

static void do_nothing(void *data)
{
    (void)data;
}

void tarn_cleanup_run(tarn_pool *pool, tarn_cleanup *cleanup)
{
    tarn_cleanup *const record = (uintptr_t)cleanup & TARN_CLEANUP_WATCHED_BIT
                                     ? tn_checker.cleanup_record(pool, cleanup)
                                     : cleanup;
    if (!record || !record->callback || record->callback == do_nothing)
        return;
    /* The record stays listed during the call, so it cannot be used again before the callback has
     * had its chance to cancel it. */
    void (*const callback)(void *) = record->callback;
    record->callback = do_nothing;
    callback(record->data);
    if (record->callback == do_nothing)
        tarn_cleanup_cancel(pool, cleanup);
}
