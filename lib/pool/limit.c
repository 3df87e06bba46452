#include "pool/limit.h"

#include "os/lock.h"
#include "pool/deep_limit.h"
#include "thread/thread.h"

static struct tn_lock deep_lock;

/* Fails only in a signal handler. */
static bool lock_deep_limits(void)
{
    if (tn_lock_is_any_held())
        return false;
    tn_lock(&deep_lock);
    return true;
}

TN_FAST struct tn_leeway narrow(struct tn_leeway leeway, const struct tn_limit *shallow)
{
    for (const struct tn_limit *limit = shallow; limit; limit = limit->up) {
        const size_t held_bytes = TN_LOAD(limit->held_bytes);
        leeway.room_bytes = tn_min(leeway.room_bytes, tn_excess(limit->max_bytes, held_bytes));
        leeway.generous_bytes =
            tn_min(leeway.generous_bytes,
                   tn_excess(limit->max_bytes / TN_LIMIT_GENEROUS_PARTS, held_bytes));
    }
    return leeway;
}

TN_SLOW static struct tn_leeway deep_leeway(struct tn_limit *limit)
{
    struct tn_leeway leeway = {0, 0};
    if (lock_deep_limits()) {
        leeway.room_bytes = tn_deep_room_bytes(limit);
        leeway = narrow(leeway, tn_deep_first_shallow(limit));
        tn_unlock(&deep_lock);
    }
    return leeway;
}

struct tn_leeway tn_limit_leeway(struct tn_limit *limit)
{
    TN_ASSERT_ENTERED();
    return tn_limit_is_deep(limit) ? deep_leeway(limit)
                                   : narrow((struct tn_leeway){SIZE_MAX, SIZE_MAX}, limit);
}

/* The shallow functions stop before `shared`, which is NULL or a limit above. */
TN_FAST void refund_shallow(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (; limit && limit != shared; limit = limit->up)
        limit->held_bytes -= bytes;
}

TN_FAST bool charge_one(struct tn_limit *limit, size_t bytes)
{
    size_t held = TN_LOAD(limit->held_bytes);
    do {
        if (bytes > tn_excess(limit->max_bytes, held))
            return false;
    } while (!atomic_compare_exchange_weak(&limit->held_bytes, &held, held + bytes));
    return true;
}

TN_FAST bool charge_shallow(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (struct tn_limit *next = limit; next && next != shared; next = next->up) {
        if (!charge_one(next, bytes)) {
            next->refusals++;
            refund_shallow(limit, next, bytes);
            return false;
        }
    }
    return true;
}

static const struct tn_limit *nearest_shared(const struct tn_limit *a, const struct tn_limit *b)
{
    while (a && b && a != b) {
        if (a->level > b->level)
            a = a->up;
        else
            b = b->up;
    }
    return a == b ? a : nullptr;
}

static bool transfer_shallow(struct tn_limit *from, struct tn_limit *to, size_t bytes)
{
    const struct tn_limit *const shared = nearest_shared(from, to);
    if (!charge_shallow(to, shared, bytes))
        return false;
    refund_shallow(from, shared, bytes);
    return true;
}

static bool transfer_locked(struct tn_limit *from, struct tn_limit *to, size_t bytes)
{
    /* For the search, the limits that are above both get more room than can be asked for. */
    tn_deep_add(from, -2 * TN_DEEP_AMPLE_BYTES);
    struct tn_limit *const full = tn_deep_find_full(to, bytes);
    tn_deep_add(from, 2 * TN_DEEP_AMPLE_BYTES);
    if (full)
        full->refusals++;
    if (full || !transfer_shallow(tn_deep_first_shallow(from), tn_deep_first_shallow(to), bytes))
        return false;
    tn_deep_add(from, -(int64_t)bytes);
    tn_deep_add(to, (int64_t)bytes);
    return true;
}

TN_SLOW bool tn_limit_transfer(struct tn_limit *from, struct tn_limit *to, size_t bytes)
{
    TN_ASSERT_ENTERED();
    if (!tn_limit_is_deep(from) && !tn_limit_is_deep(to))
        return transfer_shallow(from, to, bytes);
    if (!lock_deep_limits())
        return false;
    const bool is_done = transfer_locked(from, to, bytes);
    tn_unlock(&deep_lock);
    return is_done;
}

bool tn_limit_charge(struct tn_limit *limit, size_t bytes)
{
    TN_ASSERT_ENTERED();
    return tn_limit_is_deep(limit) ? tn_limit_transfer(nullptr, limit, bytes)
                                   : charge_shallow(limit, nullptr, bytes);
}

void tn_limit_refund(struct tn_limit *limit, size_t bytes)
{
    TN_ASSERT_ENTERED();
    if (tn_limit_is_deep(limit))
        tn_limit_transfer(limit, nullptr, bytes);
    else
        refund_shallow(limit, nullptr, bytes);
}

size_t tn_limit_held_bytes(struct tn_limit *limit)
{
    TN_ASSERT(tn_thread_is_interrupted() || tn_threads_are_stopped());
    if (!tn_limit_is_deep(limit))
        return limit->held_bytes;
    tn_lock(&deep_lock);
    const size_t bytes = tn_deep_held_bytes(limit);
    tn_unlock(&deep_lock);
    return bytes;
}

struct tn_limit *tn_limit_outer(struct tn_limit *limit)
{
    if (!tn_limit_is_deep(limit))
        return limit->up;
    tn_lock(&deep_lock);
    struct tn_limit *const outer = tn_deep_outer(limit);
    tn_unlock(&deep_lock);
    return outer;
}

void tn_limit_set_max(struct tn_limit *limit, size_t max_bytes)
{
    TN_ASSERT_ENTERED();
    if (!tn_limit_is_deep(limit)) {
        limit->max_bytes = max_bytes;
        return;
    }
    tn_lock(&deep_lock);
    tn_deep_set_max(limit, max_bytes);
    tn_unlock(&deep_lock);
}

bool tn_limit_set_outer(struct tn_limit *limit, struct tn_limit *outer)
{
    TN_ASSERT_ENTERED();
    if (tn_limit_is_deep(limit)) {
        tn_lock(&deep_lock);
        tn_deep_set_outer(limit, outer);
        tn_unlock(&deep_lock);
        return false;
    }
    limit->up = outer;
    const unsigned outer_level = outer ? outer->level : 0;
    if (limit->level > outer_level)
        return false;
    limit->level = (uint8_t)(tn_min(outer_level, TN_LIMIT_SHALLOW_LEVELS) + 1);
    if (tn_limit_is_deep(limit)) {
        limit->relative_bytes = (int64_t)TN_LOAD(limit->held_bytes);
        limit->up = nullptr;
        tn_lock(&deep_lock);
        tn_deep_set_max(limit, limit->max_bytes);
        tn_deep_set_outer(limit, outer);
        tn_unlock(&deep_lock);
    }
    return true;
}
