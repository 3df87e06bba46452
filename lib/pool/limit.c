#include "pool/limit.h"

struct tn_leeway tn_limit_leeway(const struct tn_limit *limit)
{
    struct tn_leeway leeway = {SIZE_MAX, SIZE_MAX};
    for (; limit; limit = limit->outer) {
        const size_t held_bytes = TN_LOAD(limit->held_bytes);
        leeway.room_bytes = tn_min(leeway.room_bytes, tn_excess(limit->max_bytes, held_bytes));
        leeway.generous_bytes =
            tn_min(leeway.generous_bytes,
                   tn_excess(limit->max_bytes / TN_LIMIT_GENEROUS_PARTS, held_bytes));
    }
    return leeway;
}

static bool charge_one(struct tn_limit *limit, size_t bytes)
{
    size_t held = TN_LOAD(limit->held_bytes);
    do {
        if (bytes > tn_excess(limit->max_bytes, held))
            return false;
    } while (!atomic_compare_exchange_weak(&limit->held_bytes, &held, held + bytes));
    return true;
}

bool tn_limit_charge(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (struct tn_limit *next = limit; next != shared; next = next->outer) {
        if (!charge_one(next, bytes)) {
            next->refusals++;
            tn_limit_refund(limit, next, bytes);
            return false;
        }
    }
    return true;
}

void tn_limit_refund(struct tn_limit *limit, const struct tn_limit *shared, size_t bytes)
{
    for (; limit != shared; limit = limit->outer)
        limit->held_bytes -= bytes;
}
