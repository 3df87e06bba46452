/* How the caches above the page heap share the ceiling. */
#ifndef TN_HEAP_QUOTA_H
#define TN_HEAP_QUOTA_H

#include "heap/budget.h"

/* The page heap keeps at least one part in this many, for what passes between threads, and the
 * caches may always have one. */
constexpr unsigned TN_CEILING_PARTS = 4;

/* A quota may be this many times what is still unreserved. More would let one cache leave less to
 * the next; with less, a lone thread could not keep its large buffers. */
constexpr unsigned TN_QUOTA_PER_UNRESERVED = 8;

/* What all quotas may come to. A shortfall shows that demand swings by more than the page heap
 * keeps dirty, and each such swing costs system calls. Memory there serves every thread, and in a
 * cache only one, so the caches make way. */
static inline size_t tn_quota_total(void)
{
    const size_t ceiling = tn_budget_dirty_ceiling();
    const size_t part = ceiling / TN_CEILING_PARTS;
    return tn_max(tn_excess(ceiling - part, tn_budget_shortfall()), part);
}

/* Reserves from `least` to `most` further bytes for a cache that has `quota_bytes`, and returns how
 * many; or 0. The caller then calls tn_pages_settle, since the page heap's share has shrunk. */
static inline size_t tn_quota_widen(size_t quota_bytes, size_t least, size_t most)
{
    const size_t unreserved = tn_excess(tn_quota_total(), tn_budget_granted());
    const size_t parts = TN_QUOTA_PER_UNRESERVED + 1;
    const size_t allowed = tn_excess(unreserved, unreserved / parts + quota_bytes / parts);
    return least <= allowed ? tn_budget_grant(least, tn_min(most, allowed)) : 0;
}

#endif
