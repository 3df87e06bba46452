#include "heap/budget.h"

/* Free spans of any length can be expected to join into one as long as this. */
static constexpr size_t SHORT_SPAN_BYTES = 2 * TN_MIB;

/* Any thread reads and writes these. */
static atomic_bool is_fixed;
static _Atomic size_t fixed_ceiling_bytes;
static _Atomic size_t cap_bytes = SIZE_MAX;
static _Atomic size_t granted_bytes;
static _Atomic uint64_t epoch_end_ms;
static atomic_bool has_missed_epochs;

static _Atomic size_t extra_bytes; /* written under the page heap's lock, read anywhere */

/* Under the page heap's lock. */
static size_t released_bytes;         /* in this epoch, and not yet taken again */
static size_t earlier_released_bytes; /* the same, of the last epoch */
static size_t longest_given_bytes;    /* of one span, in this epoch */
static size_t earlier_longest_given_bytes;
static size_t least_out_bytes; /* in this epoch */
static size_t most_out_bytes;

/* The free memory that it takes to serve `bytes` again. Long blocks do not pack: they leave gaps
 * between one another, and at the ends of mappings. */
static size_t with_gaps(size_t bytes)
{
    return bytes + tn_min(bytes / 2, SIZE_MAX - TN_RESERVE_BYTES - bytes);
}

size_t tn_budget_ceiling(void)
{
    return is_fixed ? fixed_ceiling_bytes : tn_min(TN_RESERVE_BYTES + extra_bytes, cap_bytes);
}

size_t tn_budget_dirty_ceiling(void)
{
    return is_fixed ? fixed_ceiling_bytes : tn_min(TN_RESERVE_BYTES, cap_bytes);
}

size_t tn_budget_extra(void)
{
    return tn_excess(tn_budget_ceiling(), tn_budget_dirty_ceiling());
}

size_t tn_budget_shortfall(void)
{
    return TN_LOAD(extra_bytes);
}

void tn_budget_cap(size_t bytes)
{
    cap_bytes = bytes;
}

void tn_budget_fix_ceiling(size_t bytes)
{
    fixed_ceiling_bytes = bytes;
    is_fixed = true;
}

size_t tn_budget_granted(void)
{
    return granted_bytes;
}

size_t tn_budget_grant(size_t least, size_t most)
{
    size_t granted = granted_bytes;
    size_t amount;
    do {
        amount = tn_min(most, tn_excess(tn_budget_dirty_ceiling(), granted));
        if (amount < least)
            return 0;
    } while (!atomic_compare_exchange_weak(&granted_bytes, &granted, granted + amount));
    return amount;
}

void tn_budget_repay(size_t bytes)
{
    if (bytes > 0)
        granted_bytes -= bytes;
}

bool tn_budget_epoch_is_over(uint64_t now_ms)
{
    uint64_t end_ms = TN_LOAD(epoch_end_ms);
    /* The very first call only starts an epoch. */
    if (now_ms < end_ms ||
        !atomic_compare_exchange_strong(&epoch_end_ms, &end_ms, now_ms + TN_EPOCH_MS) ||
        end_ms == 0)
        return false;
    has_missed_epochs = now_ms - end_ms >= TN_EPOCH_MS;
    return true;
}

bool tn_budget_would_keep_locked(void)
{
    return released_bytes > 0 || earlier_released_bytes > 0;
}

void tn_budget_note_demand_locked(size_t out_bytes)
{
    least_out_bytes = tn_min(least_out_bytes, out_bytes);
    most_out_bytes = tn_max(most_out_bytes, out_bytes);
}

void tn_budget_note_given_locked(size_t span_bytes)
{
    longest_given_bytes = tn_max(longest_given_bytes, span_bytes);
}

void tn_budget_note_released_locked(size_t bytes)
{
    released_bytes += tn_min(bytes, SIZE_MAX / 2 - released_bytes);
}

void tn_budget_note_faulted_locked(size_t bytes, size_t span_bytes, size_t out_bytes)
{
    /* A buffer that moves to ever longer spans is not taking the same memory again. */
    if (span_bytes > SHORT_SPAN_BYTES &&
        span_bytes > tn_max(longest_given_bytes, earlier_longest_given_bytes))
        return;
    const size_t from_earlier = tn_min(bytes, earlier_released_bytes);
    const size_t from_now = tn_min(bytes - from_earlier, released_bytes);
    earlier_released_bytes -= from_earlier;
    released_bytes -= from_now;

    /* Keeping more than would serve what is in use could not have saved this fault. */
    const size_t useful_bytes = with_gaps(tn_excess(out_bytes, granted_bytes));
    TN_ADD(extra_bytes, tn_min(from_earlier + from_now, tn_excess(useful_bytes, extra_bytes)));
}

static void end_one_epoch_locked(size_t out_bytes)
{
    TN_STORE(extra_bytes, tn_min(extra_bytes, with_gaps(most_out_bytes - least_out_bytes)));
    least_out_bytes = most_out_bytes = out_bytes;
    earlier_released_bytes = released_bytes;
    released_bytes = 0;
    earlier_longest_given_bytes = longest_given_bytes;
    longest_given_bytes = 0;
}

void tn_budget_end_epoch_locked(size_t out_bytes)
{
    end_one_epoch_locked(out_bytes);
    /* One epoch without demand leaves nothing for a third to forget. */
    if (atomic_exchange(&has_missed_epochs, false))
        end_one_epoch_locked(out_bytes);
}
