/* Cleanup handles of a watched pool.
 *
 * A handle is its record's address, with TARN_CLEANUP_WATCHED_BIT and a generation in the bits that
 * alignment leaves free. The word after the record holds the handle that is valid; cancelling takes
 * the bit out of it. Layered pools give out no handles, and keep their records as usual. */
#include "check/watch_state.h"
#include "pool/cleanup.h"

enum {
    GENERATION_STEP = 2 * TARN_CLEANUP_WATCHED_BIT,
    /* Records are used again only once this many are blank. With eight generations, a handle then
     * comes round after 512 registrations at the earliest. */
    IDLE_RECORDS = 64
};

static uintptr_t valid_handle(tarn_cleanup *record)
{
    return (uintptr_t)tn_cleanup_padded(record)->padding;
}

static void set_valid_handle(tarn_cleanup *record, uintptr_t handle)
{
    tn_cleanup_padded(record)->padding = (void (*)(void))handle;
}

/* A record that was cancelled long enough ago, or NULL. */
static tarn_cleanup *take_idle_record(tarn_pool *pool)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    if (!watch->spare_cleanups && pool->head.cleanups_cancelled >= IDLE_RECORDS)
        tn_cleanups_sweep_if_due(pool, &watch->spare_cleanups);
    tarn_cleanup *const record = watch->spare_cleanups;
    if (record)
        watch->spare_cleanups = record->next;
    tn_watch_unclaim(watch);
    return record;
}

tarn_cleanup *tn_watch_add_cleanup(tarn_pool *pool, tarn_cleanup **list,
                                   void (*callback)(void *data), void *data)
{
    tarn_cleanup *record = take_idle_record(pool);
    const uintptr_t generation =
        record ? (valid_handle(record) + GENERATION_STEP) % TARN_ALIGNMENT_BYTES : 0;
    if (!record && !(record = tarn_alloc_slow(pool, sizeof(struct tn_padded_cleanup))))
        return nullptr;
    struct tn_watch *const watch = tn_watch_claim(pool);
    set_valid_handle(record, (uintptr_t)record | generation | TARN_CLEANUP_WATCHED_BIT);
    tarn_head_list_cleanup(&pool->head, list, record, callback, data);
    tn_watch_unclaim(watch);
    return (tarn_cleanup *)valid_handle(record);
}

static tarn_cleanup *checked_record(tarn_pool *pool, tarn_cleanup *handle)
{
    tarn_cleanup *const record =
        (tarn_cleanup *)tn_round_down((uintptr_t)handle, TARN_ALIGNMENT_BYTES);
    const bool is_owned = tn_watch_owns(pool, record);
    if (!is_owned || tn_strip_check_allocation(record, sizeof(struct tn_padded_cleanup)).name ||
        valid_handle(record) != (uintptr_t)handle)
        tn_watch_report(
            pool, (struct tn_fault){.name = is_owned ? "stale cleanup handle"
                                                     : "stale cleanup handle, or another pool's",
                                    .address = record});
    return record;
}

tarn_cleanup *tn_watch_cleanup_record(tarn_pool *pool, tarn_cleanup *handle)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    tarn_cleanup *const record = checked_record(pool, handle);
    tn_watch_unclaim(watch);
    return record;
}

void tn_watch_cancel_cleanup(tarn_pool *pool, tarn_cleanup *handle)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    tarn_cleanup *const record = checked_record(pool, handle);
    /* With a valid handle and no callback, it is one that the teardown under way has run. */
    if (record->callback) {
        record->callback = nullptr;
        set_valid_handle(record, (uintptr_t)handle - TARN_CLEANUP_WATCHED_BIT);
        TARN_STORE(pool->head.cleanups_cancelled, pool->head.cleanups_cancelled + 1);
    }
    tn_watch_unclaim(watch);
}
