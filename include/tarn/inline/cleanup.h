/* The inline paths of <tarn/cleanup.h>. Each hands what it cannot do to a _slow function. */
#ifndef TARN_INLINE_CLEANUP_H
#define TARN_INLINE_CLEANUP_H

#include <tarn/inline/head.h>

/* A record in its pool's memory. Cancelling one that is not the newest only blanks it; the library
 * collects blank records before it lets the pool grow for another. */
struct tarn_cleanup {
    tarn_cleanup *next;
    void (*callback)(void *data); /* NULL once cancelled or run */
    void *data;
};

/* Set in the handles that checked mode gives out, so that cancelling them reaches the library. */
#define TARN_CLEANUP_WATCHED_BIT 1U

TARN_API tarn_cleanup *tarn_cleanup_register_slow(tarn_pool *pool, void (*callback)(void *data),
                                                  void *data);
/* It calls nothing of the program's, so a loop of cancels can keep its variables in registers. */
TARN_API void tarn_cleanup_cancel_slow(tarn_pool *pool, tarn_cleanup *cleanup) TARN_LEAF;

/* Finds a record among the spare ones or in the window, if it can. */
static inline bool tarn_head_take_cleanup(struct tarn_pool_head *head, tarn_cleanup **record)
{
    void *memory = head->spare_cleanups;
    if (TARN_UNLIKELY(memory))
        TARN_STORE(head->spare_cleanups, head->spare_cleanups->next);
    else if (!tarn_head_take(head, sizeof **record, TARN_ALIGNMENT_BYTES, &memory))
        return false;
    *record = TARN_CAST(tarn_cleanup *, memory);
    return true;
}

/* The list can be walked after every store, by a signal handler or the child of a fork. */
static inline void tarn_head_list_cleanup(struct tarn_pool_head *head, tarn_cleanup **list,
                                          tarn_cleanup *record, void (*callback)(void *data),
                                          void *data)
{
    TARN_STORE(record->next, *list);
    TARN_STORE(record->callback, callback);
    TARN_STORE(record->data, data);
    TARN_STORE(head->cleanups_listed, head->cleanups_listed + 1);
    TARN_STORE_IN_ORDER(*list, record);
}

/* Blanks a record that is still listed, and makes it spare at once if `*link` points to it. */
static inline void tarn_head_cancel_cleanup(struct tarn_pool_head *head, tarn_cleanup **link,
                                            tarn_cleanup *record)
{
    TARN_STORE(record->callback, TARN_NULL);
    if (*link != record) {
        TARN_STORE_IN_ORDER(head->cleanups_cancelled, head->cleanups_cancelled + 1);
        return;
    }
    TARN_STORE_IN_ORDER(*link, record->next);
    TARN_STORE_IN_ORDER(head->cleanups_listed, head->cleanups_listed - 1);
    TARN_STORE_IN_ORDER(record->next, head->spare_cleanups);
    TARN_STORE_IN_ORDER(head->spare_cleanups, record);
}

TARN_INLINE tarn_cleanup *tarn_cleanup_register(tarn_pool *pool, void (*callback)(void *data),
                                                void *data)
{
    struct tarn_pool_head *const head = TARN_HEAD(pool);
    tarn_cleanup *record;
    if (TARN_UNLIKELY(!callback || !tarn_head_take_cleanup(head, &record)))
        return tarn_cleanup_register_slow(pool, callback, data);
    tarn_head_list_cleanup(head, &head->cleanups, record, callback, data);
    return record;
}

TARN_INLINE void tarn_cleanup_cancel(tarn_pool *pool, tarn_cleanup *cleanup)
{
    if (TARN_UNLIKELY(TARN_ADDRESS(cleanup) & TARN_CLEANUP_WATCHED_BIT))
        tarn_cleanup_cancel_slow(pool, cleanup);
    else if (TARN_LIKELY(cleanup && cleanup->callback))
        tarn_head_cancel_cleanup(TARN_HEAD(pool), &TARN_HEAD(pool)->cleanups, cleanup);
}

#endif
