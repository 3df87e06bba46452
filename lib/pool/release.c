#include "pool/release.h"

#include "pool/backlog.h"
#include "pool/hooks.h"
#include "pool/nodes.h"
#include "pool/owner.h"
#include "pool/wipe.h"

void tn_release(tarn_pool *pool)
{
    if (TN_LIKELY(!tn_extra_of(pool)))
        tn_release_plain(pool, false);
    else
        tn_release_generally(pool);
}

void tn_release_own_blocks(tarn_pool *pool, struct tn_thread *self)
{
    if (pool->block.next ||
        pool->head.first_bytes > TN_LOAD(tn_kind_of(self, pool->kind)->loan_bytes))
        tn_sizing_learn(self, pool);
    tn_release_mark_dead(pool);
    if (pool->block.next)
        tn_node_give(self, tn_pool_explicit_allocator(pool), pool->block.next);
    tn_warm_retire(self, pool);
    tn_reclaim_leave_quickly(self);
}

/* What a signal handler does in place of a release, since the interrupted call may be using the
 * memory or the links. The pool stays on its list, for its parent's teardown. */
static void abandon(tarn_pool *pool)
{
    tn_limit_refund(pool->limit, tn_pool_held_bytes(pool));
    tn_pool_set_flags(pool, TN_POOL_LIMITED, false);
    pool->limit = nullptr;
    TN_STORE(pool->state, TN_POOL_ABANDONED);
}

/* Leaves the pool with only its first block, its link and its loan. */
static void strip(struct tn_thread *self, tarn_pool *pool)
{
    if (tn_pool_is_checked(pool))
        tn_checker.rewind(pool);
    else
        tn_sizing_learn(self, pool);
    tn_nodes_release_all(self, pool);
    if (pool->limit)
        tn_limit_refund(pool->limit, pool->head.first_bytes);
    if (tn_pool_has(pool, TN_POOL_OWNS_ALLOCATORS))
        tn_owner_destroy_allocators(self, pool);
    if (tn_pool_has(pool, TN_POOL_HOLDS_ALLOCATOR))
        tn_explicit_drop(self, pool->allocator);
    if (tn_pool_is_checked(pool))
        tn_checker.entomb(pool);
    tn_release_mark_dead(pool);
    if (tn_pool_has(pool, TN_POOL_WIPED))
        tn_wipe_at_destroy(pool);
    if (tn_extra_of(pool))
        tn_extra_release(self, pool);
}

/* Unlinks a stripped pool and frees its first block, or leaves both to the backlog. */
static void bury(struct tn_thread *self, tarn_pool *pool)
{
    const bool is_checked = tn_pool_is_checked(pool);
    const bool is_awaited = TN_LOAD(pool->state) == TN_POOL_DYING;
    if (!((is_awaited || pool->lender == self->number || tn_siblings_are_private(pool->parent)) &&
          tn_siblings_try_remove(self, pool))) {
        if (!is_awaited && !is_checked && tn_backlog_add(self, pool, true))
            return;
        tn_siblings_remove(self, pool);
    }
    /* The children that other threads made would otherwise fill this thread's cache, unused. */
    if (is_awaited && pool->lender != self->number && !is_checked &&
        tn_backlog_add(self, pool, false))
        return;
    if (is_checked)
        tn_checker.take_first_block(self, pool);
    else
        tn_warm_retire(self, pool);
}

void tn_release_generally(tarn_pool *pool)
{
    /* Memory that the kernel has taken back reads as zero, and so has no flag to show its death. */
    if (TN_UNLIKELY(pool->block.owner != pool) && !tn_thread_is_interrupted())
        tn_pool_report_slip(pool, "double destroy");
    struct tn_thread *const self = tn_thread_enter();
    if (TN_UNLIKELY(tn_thread_is_cut_off(self))) {
        if (pool->block.owner == pool || TN_LOAD(pool->state) == TN_POOL_DYING)
            abandon(pool);
    } else {
        strip(self, pool);
        bury(self, pool);
    }
    tn_reclaim_leave(self);
}

/* Opens the block that a pool which has not grown began its life in. */
static void reopen(tarn_pool *pool)
{
    tarn_memnode *const kept = tn_node_of(pool->block.next);
    if (kept)
        tn_pool_open(pool, tn_node_data(kept), tn_node_bytes(kept) - sizeof *kept);
    else
        tn_pool_open(pool, (char *)pool + tarn_head_bytes(&pool->head),
                     pool->head.first_bytes - tarn_head_bytes(&pool->head));
}

/* Trades the nodes of a pool that has grown for one that fits, if the caller may lend it. */
static void refit(struct tn_thread *self, tarn_pool *pool)
{
    const size_t needed_bytes = tn_pool_used_bytes(pool);
    tn_nodes_release_all(self, pool);
    struct tn_node_request request = {.bytes = tn_sizing_lend_at_clear(self, pool, needed_bytes)};
    if (request.bytes > 0 && tn_limit_charge(pool->limit, request.bytes)) {
        tarn_memnode *const node = tn_thread_cache_take(self, &request);
        if (node)
            tn_nodes_attach(pool, node, request.bytes, false);
        else
            tn_limit_refund(pool->limit, request.bytes);
    }
    pool->next_shift = (uint8_t)tn_log2(request.bytes | pool->head.first_bytes | TN_KIB);
}

TN_SLOW static void rewind_generally(tarn_pool *pool)
{
    struct tn_thread *const self = tn_thread_enter();
    if (TN_UNLIKELY(tn_thread_is_cut_off(self))) {
        tn_thread_leave(self);
        return;
    }
    if (tn_extra_of(pool))
        tn_extra_clear(self, pool);
    if (tn_pool_is_checked(pool)) {
        tn_checker.rewind(pool);
        tn_nodes_release_all(self, pool);
        tn_pool_open(pool, (char *)pool, 0);
    } else {
        if (tn_pool_has(pool, TN_POOL_GREW))
            refit(self, pool);
        if (tn_pool_has(pool, TN_POOL_WIPED))
            tn_wipe_at_clear(pool);
        reopen(pool);
    }
    tn_pool_set_flags(pool, TN_POOL_GREW | TN_POOL_FREES | TN_POOL_SAMPLED, false);
    /* The inline clears since the last call have not been counted. */
    if (pool->head.clears % TARN_CLEARS_PER_CALL == 0 && !tn_thread_is_guest(self))
        tn_thread_cache_of(self)->releases_to_tick -= (int32_t)TARN_CLEARS_PER_CALL - 1;
    tn_reclaim_leave(self);
    tn_pool_sample_window(pool);
}

void tn_rewind(tarn_pool *pool)
{
    if (TN_UNLIKELY(pool->block.owner != pool))
        tn_pool_report_slip(pool, "use of a destroyed pool, or its destroy during its own clear");
    if (tarn_head_rewind(&pool->head))
        return;
    TARN_STORE(pool->head.clears, pool->head.clears + 1);
    rewind_generally(pool);
}
