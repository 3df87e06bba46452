#include "allocator/reclaim.h"

#include "allocator/explicit.h"
#include "heap/heap.h"
#include "os/os.h"

#include <tarn/heap.h>

enum {
    /* A busy thread reads the clock once in so many releases. It may take that many to notice that
     * the load has dropped: thirteen seconds, at five a second. */
    RELEASES_PER_TICK = 64,
    /* A thread whose ticks are further apart than this reads the clock at every release. */
    BUSY_TICK_SPACING_MS = 64
};

static void shed_shared_caches(struct tn_thread *self)
{
    tn_explicit_shed_all(self);
    tn_central_shed();
}

void tn_reclaim_tick(struct tn_thread *self)
{
    TN_ASSERT_ENTERED();
    if (tn_thread_is_guest(self))
        return;
    struct tn_thread_cache *const own = tn_thread_cache_of(self);
    const uint64_t now_ms = tn_os_now_ms();
    const bool is_busy = now_ms - own->last_tick_ms < BUSY_TICK_SPACING_MS;
    own->releases_to_tick = is_busy ? RELEASES_PER_TICK - 1 : 0;
    if (now_ms == own->last_tick_ms)
        return;
    own->last_tick_ms = now_ms;
    if (!tn_budget_epoch_is_over(now_ms))
        return;
    tn_threads_request_shedding();
    shed_shared_caches(self);
    tn_pages_end_epoch();
    tn_pages_settle();
}

void tn_reclaim_tick_and_leave(struct tn_thread *self)
{
    tn_reclaim_tick(self);
    tn_thread_leave(self);
}

/* Returns the bytes that a trim gave to the kernel. */
static size_t shed_everything(bool is_trim)
{
    struct tn_thread *self = tn_thread_enter();
    const bool is_cut_off = tn_thread_is_cut_off(self);
    if (is_trim && !is_cut_off)
        tn_thread_hooks.give_up_rest(self);
    tn_thread_leave(self);
    if (is_cut_off)
        return 0;
    tn_threads_shed_all();
    self = tn_thread_enter();
    shed_shared_caches(self);
    const size_t released_bytes = is_trim ? tn_pages_release_all() : 0;
    tn_thread_leave(self);
    return released_bytes;
}

void tn_reclaim_excess(void)
{
    shed_everything(false);
}

void tn_reclaim_cap(size_t bytes)
{
    const size_t old_ceiling = tn_budget_ceiling();
    tn_budget_cap(bytes);
    if (tn_budget_ceiling() >= old_ceiling)
        return;
    if (tn_budget_granted() > tn_budget_dirty_ceiling())
        tn_reclaim_excess();
    struct tn_thread *const self = tn_thread_enter();
    if (!tn_thread_is_cut_off(self))
        tn_pages_settle();
    tn_thread_leave(self);
}

size_t tarn_heap_trim(void)
{
    return shed_everything(true);
}

bool tn_reclaim_for_retry(struct tn_thread **self, size_t bytes, bool *has_trimmed)
{
    if (*has_trimmed || tn_thread_is_cut_off(*self) || !tn_pages_could_fit_after_trim(bytes))
        return false;
    *has_trimmed = true;
    tn_thread_leave(*self);
    shed_everything(true);
    *self = tn_thread_enter();
    return true;
}

/* Entering has the environment read, even before tarn's constructor has run. */
void tarn_heap_set_max_free(size_t bytes)
{
    tn_thread_leave(tn_thread_enter());
    tn_budget_fix_ceiling(bytes);
    tn_reclaim_excess();
}

size_t tarn_heap_max_free(void)
{
    tn_thread_leave(tn_thread_enter());
    return tn_budget_ceiling();
}
