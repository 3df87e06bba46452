#include "pool/release.h"

#include "heap/budget.h"
#include "pool/sizing.h"
#include "pool/watch.h"

/* With its first block, a cleared pool stays under the 64 KiB that the interface promises. */
#define MAX_KEPT_NODE_BYTES (32 * TN_KIB)

enum {
    /* A pool keeps a node over a clear only if its thread has released little else since the last:
     * a loop's scratch pool does, and one of many connections does not. */
    REUSE_DISTANCE_RELEASES = 64,
    /* Every so many clears, a kept node must have been used to this share of its size. */
    CLEARS_PER_REVIEW = 16,
    KEPT_NODE_SHARE = 8
};

/* Learns from the pool, and lets time act on the heap. */
TN_SLOW static void tick(struct tn_thread *self, const tarn_pool *pool)
{
    const unsigned pools_per_overflow = 16;
    struct tn_size_hint *const hint = tn_sizing_hint(self, pool);
    tn_sizing_review(hint, pool, TN_LOAD(self->tick_mask) / pools_per_overflow + 1);
    if (TN_LOAD(hint->travels) &&
        TN_LOAD(pool->list_owner) == TN_LOAD(TN_LOAD(pool->holder)->list_owner))
        TN_STORE(hint->travels, false);
    tn_reclaim_tick(self);
}

TN_FAST void count_release(const tarn_pool *pool)
{
    struct tn_thread *const self = tn_own_thread;
    if (self && tn_reclaim_count_release(self))
        tick(self, pool);
}

static void disentangle(struct tn_thread *self, tarn_pool *pool)
{
    tn_limit_refund(pool->limit, NULL, tn_class_bytes[pool->size_class]);
    if (tn_pool_has(pool, TN_POOL_OWNS_ALLOCATORS))
        tn_explicit_destroy_owned(self, pool);
    if (tn_pool_has(pool, TN_POOL_HOLDS_ALLOCATOR))
        tn_explicit_drop(self, pool->allocator);
}

void tn_release_entered(struct tn_thread *self, tarn_pool *pool)
{
    if (tn_is_watched(pool))
        tn_watch_end(self, pool);
    if (TN_LOAD(pool->first_child))
        tn_siblings_orphan(self, pool);
    tn_nodes_release(self, pool, &tn_pool_block(pool)->next, tn_class_bytes[pool->size_class]);
    if (tn_pool_has(pool, TN_POOL_ENTANGLED_FLAGS))
        disentangle(self, pool);
    if (tn_is_watched(pool))
        tn_watch_entomb(self, pool);
    else if (pool->extra)
        tn_extra_release(self, pool);
    tarn_pool *const clogged_list = tn_siblings_bury(self, pool);
    tn_thread_leave(self);
    if (clogged_list)
        tn_siblings_relieve(clogged_list);
}

void tn_release_pool(tarn_pool *pool)
{
    count_release(pool);
    tn_release_entered(tn_thread_enter(), pool);
}

void tn_release_at_tick(struct tn_thread *self, tarn_pool *pool)
{
    tarn_pool *const list = TN_LOAD(pool->holder);
    if (TN_LOAD(list->list_owner) == self && TN_LOAD(pool->state) == TN_POOL_ALIVE)
        tn_siblings_note_tick(self, list);
    tn_gate_leave(&self->gate);
    tick(self, pool);
    tn_release_entered(tn_thread_enter(), pool);
}

TN_FAST bool may_cache(struct tn_thread *self, const tarn_pool *pool)
{
    tarn_allocator *const allocator = tn_pool_explicit_allocator(pool);
    if (!allocator)
        return self->cache.max_free > 0 && tn_cache_credit_bytes(&self->cache) > 0;
    return TN_LOAD(allocator->max_free) > 0 && tn_budget_ceiling() > 0;
}

/* Whether the pool's next life is likely to need its newest node, and soon. */
TN_FAST bool should_keep(struct tn_thread *self, const tarn_pool *pool, const tarn_memnode *node)
{
    const size_t bytes = tn_node_bytes(node);
    const uint32_t clears = TN_LOAD(pool->clears);
    return !tn_node_is_solo(node) && bytes <= MAX_KEPT_NODE_BYTES && clears > 1 &&
           (uint16_t)(TN_LOAD(self->releases) - pool->last_clear) < REUSE_DISTANCE_RELEASES &&
           (clears % CLEARS_PER_REVIEW != 0 ||
            tn_pool_used_bytes(pool) >= bytes / KEPT_NODE_SHARE) &&
           may_cache(self, pool);
}

/* Opens the window of the pool's next life. Returns the link to the nodes that must go, and sets
 * `*kept_bytes` to what stays. */
TN_FAST struct tn_block **reopen(struct tn_thread *self, tarn_pool *pool, size_t *kept_bytes)
{
    struct tn_block **chain = &tn_pool_block(pool)->next;
    tarn_memnode *const newest = tn_node_of(*chain);
    *kept_bytes = tn_class_bytes[pool->size_class];
    if (newest && should_keep(self, pool, newest)) {
        tn_pool_set_window(pool, tn_node_data(newest), tn_node_end(newest), 0);
        *kept_bytes += tn_node_bytes(newest);
        chain = &newest->block.next;
    } else {
        tn_pool_open_first_block(pool, *kept_bytes);
    }
    pool->last_clear = (uint16_t)TN_LOAD(self->releases);
    return chain;
}

TN_SLOW static void release_counted_contents(tarn_pool *pool)
{
    struct tn_thread *const self = tn_thread_enter();
    tn_release_note_clear(pool);
    if (pool->extra)
        tn_extra_clear(self, pool);
    struct tn_block **chain = &tn_pool_block(pool)->next;
    size_t kept_bytes = tn_class_bytes[pool->size_class];
    if (tn_is_watched(pool))
        tn_watch_rewind(self, pool);
    else
        chain = reopen(self, pool, &kept_bytes);
    tn_nodes_release(self, pool, chain, kept_bytes);
    tn_thread_leave(self);
    tn_sampling_open(pool);
}

void tn_release_contents(tarn_pool *pool)
{
    count_release(pool);
    release_counted_contents(pool);
}

void tn_release_contents_at_tick(tarn_pool *pool, struct tn_thread *self)
{
    tick(self, pool);
    release_counted_contents(pool);
}

TN_SLOW static void give_and_leave(tarn_pool *pool, struct tn_thread *self, struct tn_block *chain)
{
    tn_cache_give(&self->cache, chain);
    tn_thread_leave(self);
    tn_sampling_open(pool);
}

void tn_release_plain_nodes(tarn_pool *pool, struct tn_thread *self)
{
    if (TN_UNLIKELY(tn_pool_has(pool, TN_POOL_INDIRECT_FLAGS) || !tn_gate_try_enter(&self->gate))) {
        release_counted_contents(pool);
        return;
    }
    tn_release_note_clear(pool);
    size_t kept_bytes;
    struct tn_block **const link = reopen(self, pool, &kept_bytes);
    struct tn_block *const chain =
        tn_cache_push_chain(&self->cache, tn_nodes_detach(pool, link, kept_bytes));
    if (TN_UNLIKELY(chain)) {
        give_and_leave(pool, self, chain);
        return;
    }
    tn_gate_leave(&self->gate);
    tn_sampling_open_as(self, pool);
}
