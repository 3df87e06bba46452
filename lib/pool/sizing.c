#include "pool/sizing.h"

#include "heap/budget.h"
#include "pool/siblings.h"

enum {
    /* The estimates of a kind forget an outlier by this share with each new pool. */
    DRIFT_PARTS = 16,
    /* Added to that, so that a small estimate rises within a few pools too. */
    DRIFT_BYTES = 64
};

static size_t power_of_two_for(size_t bytes)
{
    return (size_t)2 << tn_log2((bytes - 1) | (TN_SMALLEST_CLASS_BYTES - 1));
}

static size_t first_block_need(const tarn_pool *pool)
{
    return tn_min(tarn_head_bytes(&pool->head) + tn_pool_used_bytes(pool),
                  TN_MAX_FIRST_BLOCK_BYTES);
}

void tn_sizing_lend(struct tn_thread *self, tarn_pool *pool, size_t bytes)
{
    const size_t units = (bytes + TN_LOAN_UNIT_BYTES - 1) / TN_LOAN_UNIT_BYTES;
    tn_kind_of(self, pool->kind)->lent_units += (uint16_t)units;
    tn_pool_record_of(self)->lent_units += (unsigned)units;
    pool->lender = (uint16_t)self->number;
    pool->loan_units = (uint8_t)units;
}

void tn_sizing_repay(struct tn_thread *self, tarn_pool *pool)
{
    if (pool->loan_units == 0)
        return;
    if (pool->lender == self->number) {
        tn_kind_of(self, pool->kind)->lent_units -= pool->loan_units;
        tn_pool_record_of(self)->lent_units -= pool->loan_units;
    } else {
        struct tn_pool_record *const lender = tn_pool_record_of(tn_record_numbered(pool->lender));
        lender->repaid_units_by_kind[pool->kind] += pool->loan_units;
        lender->repaid_units += pool->loan_units;
    }
    pool->loan_units = 0;
}

static uint16_t collect(_Atomic uint16_t *units)
{
    return TN_LOAD(*units) ? atomic_exchange(units, 0) : 0;
}

static bool has_credit(const struct tn_pool_record *own, size_t kind)
{
    return own->kinds[kind].lent_units < TN_MAX_KIND_UNITS && own->lent_units < TN_MAX_THREAD_UNITS;
}

static struct tn_start loan(size_t bytes)
{
    return (struct tn_start){bytes, bytes, true};
}

static bool may_lend(struct tn_thread *self, size_t kind)
{
    struct tn_pool_record *const own = tn_pool_record_of(self);
    if (tn_thread_is_guest(self))
        return false;
    if (has_credit(own, kind))
        return true;
    own->kinds[kind].lent_units -= collect(&own->repaid_units_by_kind[kind]);
    own->lent_units -= collect(&own->repaid_units);
    return has_credit(own, kind);
}

/* One block for `bytes`; or, where whole pages would waste much, two. */
static struct tn_start fit(size_t bytes)
{
    if (bytes <= TN_LARGEST_CLASS_BYTES)
        return (struct tn_start){tn_block_bytes_for(bytes), TN_MIN_SHARED_NODE_BYTES, false};
    size_t first_bytes = tn_max(tn_round_down(bytes, TN_PAGE_BYTES), TN_LARGEST_CLASS_BYTES);
    size_t rest_bytes = bytes - first_bytes + sizeof(tarn_memnode);
    if (first_bytes + power_of_two_for(rest_bytes) >= tn_round_up(bytes, TN_PAGE_BYTES)) {
        first_bytes = tn_round_up(bytes, TN_PAGE_BYTES);
        rest_bytes = 0;
    }
    return (struct tn_start){first_bytes,
                             power_of_two_for(tn_max(rest_bytes, TN_MIN_SHARED_NODE_BYTES)), false};
}

struct tn_start tn_sizing_plan(struct tn_thread *self, const tarn_pool *parent, size_t kind)
{
    const struct tn_kind *const known = tn_kind_of(self, kind);
    const size_t loan_bytes = TN_LOAD(known->loan_bytes);
    const size_t least_bytes = known->least_bytes;
    if (TN_LIKELY(!parent->limit))
        return loan_bytes > 0 && may_lend(self, kind)
                   ? loan(loan_bytes)
                   : fit(tn_min(known->most_bytes, least_bytes + least_bytes / 2));

    /* Only siblings under the same limit may have a say in how that is spent. */
    const struct tn_leeway leeway = tn_limit_leeway(parent->limit);
    if (loan_bytes > 0 && loan_bytes <= leeway.generous_bytes && may_lend(self, kind))
        return loan(loan_bytes);
    const bool has_siblings = !tn_children_are_none(&parent->head.children);
    return fit(has_siblings ? tn_min(least_bytes, leeway.room_bytes / TN_LIMIT_GENEROUS_PARTS) : 0);
}

void tn_sizing_observe(struct tn_thread *self, size_t kind, const tarn_pool *sibling)
{
    if (tn_thread_is_guest(self))
        return;
    /* This also wears away an estimate that no sibling confirms. */
    struct tn_kind *known = tn_kind_of(self, kind);
    known->most_bytes -= known->most_bytes / DRIFT_PARTS;
    if (!sibling || tn_pool_is_gone(sibling))
        return;
    known = tn_kind_of(self, sibling->kind);
    const size_t bytes = first_block_need(sibling);
    const size_t risen_bytes =
        known->least_bytes + known->least_bytes / DRIFT_PARTS + (size_t)DRIFT_BYTES;
    known->least_bytes = (uint16_t)(known->least_bytes ? tn_min(bytes, risen_bytes) : bytes);
    known->most_bytes = (uint16_t)tn_max(bytes, known->most_bytes);
}

void tn_sizing_learn(struct tn_thread *self, const tarn_pool *pool)
{
    /* Another thread's record is dear to reach, and worth it only for a pool that was too small. */
    const bool is_own = pool->lender == self->number;
    if (pool->lender == 0 || !(is_own || pool->block.next))
        return;
    /* No loan could hold a pool of large buffers, so only its shared nodes count. */
    size_t bytes = power_of_two_for(first_block_need(pool));
    if (tn_pool_used_bytes(pool) > TN_MAX_SHARED_BLOCK_BYTES)
        bytes = tn_min(bytes, (size_t)1 << pool->next_shift);
    if (pool->limit)
        bytes = tn_min(bytes,
                       power_of_two_for(pool->limit->max_bytes / TN_LIMIT_GENEROUS_PARTS / 2 + 1));
    struct tn_kind *const known =
        tn_kind_of(is_own ? self : tn_record_numbered(pool->lender), pool->kind);
    if (bytes > TN_LOAD(known->loan_bytes))
        TN_STORE(known->loan_bytes, (uint16_t)bytes);
}

static bool may_cache(struct tn_thread *self, const tarn_pool *pool)
{
    const tarn_allocator *const allocator = tn_pool_explicit_allocator(pool);
    return (allocator ? TN_LOAD(allocator->max_free) : tn_thread_cache_max_free(self)) > 0 &&
           tn_budget_dirty_ceiling() > 0;
}

size_t tn_sizing_lend_at_clear(struct tn_thread *self, tarn_pool *pool, size_t needed_bytes)
{
    /* A page is left for the first block's rounding and the extra. */
    const size_t most_bytes = TN_MAX_SHARED_BLOCK_BYTES -
                              tn_round_down(pool->head.first_bytes, TN_PAGE_BYTES) - TN_PAGE_BYTES;
    const size_t bytes = tn_min(
        power_of_two_for(tn_min(needed_bytes + sizeof(tarn_memnode), most_bytes)), most_bytes);
    if (tn_min(needed_bytes, most_bytes) <= pool->head.first_bytes - tarn_head_bytes(&pool->head) ||
        !may_cache(self, pool) || !may_lend(self, pool->kind) ||
        bytes > tn_limit_leeway(pool->limit).generous_bytes)
        return 0;
    tn_sizing_repay(self, pool);
    tn_sizing_lend(self, pool, pool->head.first_bytes + bytes);
    return bytes;
}

void tn_sizing_forget(struct tn_thread *record)
{
    for (size_t kind = 0; kind < TN_KIND_COUNT; kind++)
        TN_STORE(tn_kind_of(record, kind)->loan_bytes, 0);
}
