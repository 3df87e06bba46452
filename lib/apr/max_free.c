#include "apr/max_free.h"

/* Below this, ordinary requests would make system calls. Where libapr caches nothing, malloc keeps
 * memory in its place. */
static constexpr size_t LEAST_CAP_BYTES = 256 * TN_KIB;

/* A bounded allocator starts with this share, if its limit allows. It covers an ordinary connection
 * and the cache of a thread that serves it, so a new one seldom has to change the cap again. */
static constexpr size_t FIRST_SHARE_BYTES = 256 * TN_KIB;

/* A bounded allocator raises the floor to its limit, or to this. So threads must have cached as
 * much again before the end of another connection can shed them. */
static constexpr size_t BOUNDED_FLOOR_BYTES = 2 * TN_MIB;

/* A bounded share grows, and the floor wears away, in steps of one part in this many. */
enum { STEP_PARTS = 8 };

/* Any thread reads and writes these. */
atomic_bool tn_apr_has_limits;
static _Atomic uint64_t total_share_bytes;

/* The cap stays as high as one recent allocator has needed. Otherwise a server with an allocator
 * for each connection would empty its caches after every one. A lost update does no harm. */
static _Atomic size_t floor_bytes;

static bool is_bounded(const apr_allocator_t *allocator)
{
    return TN_LOAD(allocator->max_free_bytes) < SIZE_MAX;
}

static void set_share(apr_allocator_t *allocator, size_t bytes)
{
    const uint64_t change = (uint64_t)bytes - atomic_exchange(&allocator->share_bytes, bytes);
    uint64_t total = atomic_fetch_add(&total_share_bytes, change) + change;
    /* Of the threads that race here, the last to set the cap must have the latest total. */
    for (uint64_t used = ~total; used != total; total = total_share_bytes) {
        used = total;
        tn_reclaim_cap(tn_max(total < SIZE_MAX ? (size_t)total : SIZE_MAX,
                              tn_max(TN_LOAD(floor_bytes), LEAST_CAP_BYTES)));
    }
}

static void set_share_within_limit(apr_allocator_t *allocator, size_t bytes)
{
    const size_t max_free_bytes = TN_LOAD(allocator->max_free_bytes);
    TN_STORE(allocator->metered, bytes < max_free_bytes ? allocator : nullptr);
    set_share(allocator, tn_min(bytes, max_free_bytes));
}

static void set_floor(const apr_allocator_t *allocator, size_t least_bytes)
{
    const size_t own_bytes =
        is_bounded(allocator) ? tn_min(TN_LOAD(allocator->max_free_bytes), BOUNDED_FLOOR_BYTES) : 0;
    TN_STORE(floor_bytes, tn_max(own_bytes, least_bytes));
}

void apr_allocator_max_free_set(apr_allocator_t *allocator, apr_size_t size)
{
    const size_t share_bytes = TN_LOAD(allocator->share_bytes);
    const size_t old_limit = TN_LOAD(allocator->max_free_bytes);
    const size_t limit = size == APR_ALLOCATOR_MAX_FREE_UNLIMITED ? SIZE_MAX : size;
    if (limit == old_limit)
        return;
    const bool may_have_raised_floor = is_bounded(allocator) && limit < old_limit;
    TN_STORE(allocator->max_free_bytes, limit);
    if (!TN_LOAD(tn_apr_has_limits))
        tn_apr_has_limits = true;
    set_floor(allocator, may_have_raised_floor ? 0 : TN_LOAD(floor_bytes));
    set_share_within_limit(allocator, tn_max(share_bytes, FIRST_SHARE_BYTES));
}

/* Threads that share the allocator may lose each other's updates, which only blurs an estimate. */
void tn_apr_meter_slowly(apr_allocator_t *allocator, size_t old_bytes, size_t new_bytes)
{
    const size_t cached_bytes =
        tn_min(tn_excess(TN_LOAD(allocator->cached_bytes) + old_bytes, new_bytes), SIZE_MAX / 4);
    TN_STORE(allocator->cached_bytes, cached_bytes);
    /* Threads' caches get only a part of the cap, and must hold all that an unbounded one frees. */
    const size_t needed_bytes = is_bounded(allocator) ? cached_bytes : 2 * cached_bytes;
    if (TN_UNLIKELY(needed_bytes > TN_LOAD(allocator->share_bytes)))
        set_share_within_limit(allocator, needed_bytes + needed_bytes / STEP_PARTS);
}

void tn_apr_give_up_share(apr_allocator_t *allocator)
{
    const size_t share_bytes = TN_LOAD(allocator->share_bytes);
    TN_STORE(allocator->metered, nullptr);
    if (share_bytes == 0)
        return;
    const size_t old_floor = TN_LOAD(floor_bytes);
    set_floor(allocator, tn_max(share_bytes, old_floor - old_floor / STEP_PARTS));
    set_share(allocator, 0);
}
