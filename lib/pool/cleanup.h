/* Running and recycling cleanup records. The lists themselves are in <tarn/inline/cleanup.h>. */
#ifndef TN_POOL_CLEANUP_H
#define TN_POOL_CLEANUP_H

#include "pool/pool.h"

TN_FAST void tn_cleanups_run_newest(tarn_pool *pool, tarn_cleanup **list, tarn_cleanup *record,
                                    bool is_foreign)
{
    void (*const callback)(void *) = record->callback;
    *list = record->next;
    record->callback = NULL;
    if (TN_UNLIKELY(!callback)) {
        /* All that are left may be blank. The counts cannot have wrapped in so small a pool. */
        if (pool->head.cleanups_cancelled == pool->head.cleanups_listed &&
            TN_LOAD(pool->held_bytes) <= UINT32_MAX)
            *list = NULL;
    } else if (is_foreign) {
        ((int (*)(void *))(void (*)(void))callback)(record->data);
    } else {
        callback(record->data);
    }
}

/* Drains one of the pool's lists, with whatever the callbacks add to it. A record leaves the list
 * and is blanked before its call, and is not used again in this teardown: so it runs once, and
 * cancelling it later is harmless. The counts are left too high, until the pool is rewound. */
TN_FAST void tn_cleanups_run(tarn_pool *pool, tarn_cleanup **list, bool is_foreign)
{
    for (tarn_cleanup *record; (record = *list);)
        tn_cleanups_run_newest(pool, list, record, is_foreign);
}

/* Makes the blank records spare, if there are enough to be worth it. */
bool tn_cleanups_sweep_if_due(tarn_pool *pool);

/* Returns a record that is on no list, or fails as an allocation does. */
TN_LAYER_API tarn_cleanup *tn_cleanup_take_record(tarn_pool *pool);

#endif
