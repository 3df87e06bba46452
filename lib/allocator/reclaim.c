#include "allocator/reclaim.h"

#include "allocator/explicit.h"
#include "heap/heap.h"
#include "os/os.h"

enum {
    /* A busy thread reads the clock once in 256 releases, which at 100 a second is soon enough. */
    MAX_TICK_MASK = 255,
    /* A tick skips up to three counts. */
    SKIP_BITS = 2,
    /* Ticks that are further apart than this become more frequent. */
    TICK_SPACING_MS = 64,
    /* Starved threads stop the others no more often than this. */
    SHARING_SPACING_MS = 20
};

static _Atomic uint64_t next_sharing_ms; /* any thread */

/* Leaves the threads `thread_bytes` of credit between them, and the explicit allocators
 * `allocator_bytes`. Every thread is stopped. */
static void shed_caches(size_t thread_bytes, size_t allocator_bytes)
{
    size_t thread_count = 0;
    for (const struct tn_thread *thread = tn_visit_first_thread(); thread; thread = thread->next)
        thread_count += !thread->is_vacant;
    for (struct tn_thread *thread = tn_visit_first_thread(); thread; thread = thread->next)
        tn_cache_shed(&thread->cache, thread_bytes / tn_max(thread_count, 1));
    tn_explicit_shed_all(allocator_bytes);
    tn_central_flush();
}

/* Frees at least a quarter of the ceiling for whichever cache asks first. */
static void share_out(void)
{
    const size_t ceiling = tn_budget_ceiling();
    shed_caches(ceiling / 4, ceiling / 2);
}

void tn_reclaim_excess(void)
{
    if (!tn_visit_begin(NULL))
        return;
    if (tn_budget_granted() > tn_budget_ceiling())
        share_out();
    tn_visit_end();
    struct tn_thread *const self = tn_thread_enter();
    tn_pages_settle();
    tn_thread_leave(self);
}

static void visit_to_share_out(void)
{
    /* Where next to nothing is granted, the ceiling is simply too low. */
    if (tn_budget_granted() > tn_budget_ceiling() / 2 && tn_visit_begin(NULL)) {
        share_out();
        tn_visit_end();
    }
}

void tn_reclaim_for_starved(void)
{
    const uint64_t now_ms = tn_os_now_ms();
    uint64_t due_ms = next_sharing_ms;
    if (now_ms >= due_ms &&
        atomic_compare_exchange_strong(&next_sharing_ms, &due_ms, now_ms + SHARING_SPACING_MS))
        visit_to_share_out();
}

static void end_epoch(void)
{
    struct tn_thread *const self = tn_thread_enter();
    tn_pages_end_epoch();
    tn_pages_settle(); /* first, or a visit would release all the excess with everyone waiting */
    tn_thread_leave(self);
    if (tn_budget_had_refusals() || tn_budget_granted() > tn_budget_ceiling())
        visit_to_share_out();
}

void tn_reclaim_tick(struct tn_thread *self)
{
    const uint64_t now_ms = tn_os_now_ms();
    const bool is_busy = now_ms - TN_LOAD(self->last_tick_ms) < TICK_SPACING_MS;
    TN_STORE(self->tick_mask, is_busy ? (TN_LOAD(self->tick_mask) << 1 | 1) & MAX_TICK_MASK : 0);
    TN_STORE(self->last_tick_ms, now_ms);
    /* Skipping a few counts keeps ticks from always meeting the same step of a program's loop. */
    TN_ADD(self->releases, (uint32_t)tn_hash(TN_LOAD(self->releases), SKIP_BITS));
    if (!tn_thread_is_interrupted() && tn_budget_epoch_is_over(now_ms))
        end_epoch();
}

size_t tn_reclaim_all(void)
{
    if (!tn_visit_begin(NULL))
        return 0;
    shed_caches(0, 0);
    tn_explicit_shrink_records();
    tn_visit_end();

    /* The system calls are made with the other threads running again. */
    struct tn_thread *const self = tn_thread_enter();
    const size_t released_bytes = tn_pages_release_all();
    tn_thread_leave(self);
    return released_bytes;
}
