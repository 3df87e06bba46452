/* Clearing and destroying pools: the order of callbacks, then the release of memory. */
#include "allocator/reclaim.h"
#include "heap/budget.h"
#include "pool/cleanup.h"
#include "pool/nodes.h"
#include "pool/process.h"
#include "pool/sampling.h"
#include "pool/siblings.h"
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

/* A destroy of a pool with none of these has only memory to give to its thread's cache. */
#define ENTANGLED_FLAGS (TN_POOL_INDIRECT_FLAGS | TN_POOL_OWNS_ALLOCATORS)

/* Whether running the cleanups is all that the pool's teardown has to do first. The lists are read
 * last: with pre-cleanups to run, other threads may still be changing them. */
TN_FAST bool is_leaf(const tarn_pool *pool)
{
    return TN_LIKELY(!pool->extra) &&
           TN_LIKELY(!((uintptr_t)TN_LOAD(pool->first_child) | (uintptr_t)TN_LOAD(pool->annexes)));
}

/* Learns from the pool, and lets time act on the heap. */
TN_SLOW static void tick(struct tn_thread *self, const tarn_pool *pool)
{
    tn_sizing_lower(tn_sizing_hint(self, pool), pool);
    tn_reclaim_tick(self);
}

static void count_release(const tarn_pool *pool)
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

/* Frees a pool whose callbacks have all run, and leaves the gate. */
TN_SLOW static void dispose(struct tn_thread *self, tarn_pool *pool)
{
    if (tn_is_watched(pool))
        tn_watch_end(self, pool);
    if (TN_LOAD(pool->first_child))
        tn_siblings_orphan(self, pool);
    tn_nodes_release(self, pool, &tn_pool_block(pool)->next, tn_class_bytes[pool->size_class]);
    if (tn_pool_has(pool, ENTANGLED_FLAGS))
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

static void begin_teardown(tarn_pool *pool, bool is_foreign)
{
    if (pool->extra)
        tn_cleanups_run(pool, &pool->extra->pre_cleanups, is_foreign);
}

/* The newest child that is left, or NULL. */
static tarn_pool *next_child(tarn_pool *pool, bool is_interrupted)
{
    const tarn_pool *const first = TN_LOAD(pool->first_child);
    const struct tn_thread *const owner = TN_LOAD(pool->list_owner);
    if (TN_LOAD(pool->annexes) ||
        (first && (is_interrupted || TN_LOAD(pool->queue) || (owner && owner != tn_own_thread)))) {
        struct tn_thread *const self = tn_thread_enter();
        tn_siblings_gather(self, pool);
        tn_thread_leave(self);
    }
    return TN_LOAD(pool->first_child);
}

/* Runs the cleanups and reaps. Returns false if they have added to the earlier steps' work. */
static bool end_teardown(tarn_pool *pool, bool is_foreign)
{
    tn_cleanups_run(pool, &pool->head.cleanups, is_foreign);
    if (!is_foreign && (TN_LOAD(pool->first_child) || TN_LOAD(pool->annexes) ||
                        (pool->extra && pool->extra->pre_cleanups)))
        return false;
    if (pool->extra && pool->extra->processes)
        tn_processes_reap(pool->extra);
    return true;
}

static void tell_layer(tarn_pool *pool, bool is_destroyed)
{
    if (pool->extra && pool->extra->foreign_state)
        pool->extra->foreign_state->finish(pool, is_destroyed);
}

/* Runs every callback of the subtree, and frees all of it but `top`. The tree is its own stack. */
static void tear_down(tarn_pool *top)
{
    const bool is_foreign = tn_pool_has(top, TN_POOL_FOREIGN);
    const bool is_interrupted = tn_thread_is_interrupted();
    bool is_first_visit = true;
    for (tarn_pool *pool = top;;) {
        /* The interrupted call may have set half of a new window. */
        if (is_interrupted && is_first_visit)
            tn_pool_set_window(pool, pool->head.end, pool->head.end, 0);
        if (is_first_visit || !is_foreign)
            begin_teardown(pool, is_foreign);
        tarn_pool *const child = next_child(pool, is_interrupted);
        is_first_visit = child != NULL;
        if (child) {
            TN_STORE(child->state, TN_POOL_DYING);
            pool = child;
        } else if (end_teardown(pool, is_foreign)) {
            if (pool == top)
                return;
            tarn_pool *const parent = tn_pool_above(pool);
            tell_layer(pool, true);
            count_release(pool);
            dispose(tn_thread_enter(), pool);
            pool = parent;
        }
    }
}

TN_SLOW static void count_and_dispose(tarn_pool *pool)
{
    tell_layer(pool, true);
    count_release(pool);
    dispose(tn_thread_enter(), pool);
}

TN_SLOW static void destroy_generally(tarn_pool *pool)
{
    tn_watch_check_destroy(pool);
    tear_down(pool);
    count_and_dispose(pool);
}

/* For a leaf whose cleanups have run, and have given it more to tear down. */
TN_SLOW static void finish_destroy(tarn_pool *pool)
{
    if (!tn_pool_has(pool, TN_POOL_FOREIGN))
        tear_down(pool);
    count_and_dispose(pool);
}

TN_SLOW static void tick_and_dispose(struct tn_thread *self, tarn_pool *pool)
{
    tn_gate_leave(&self->gate);
    tick(self, pool);
    dispose(tn_thread_enter(), pool);
}

TN_FAST void destroy(tarn_pool *pool, bool is_foreign)
{
    if (!is_leaf(pool) || (is_foreign && TN_UNLIKELY(tn_thread_is_interrupted()))) {
        destroy_generally(pool);
        return;
    }
    if (pool->head.cleanups) {
        tn_cleanups_run(pool, &pool->head.cleanups, is_foreign);
        if (!is_leaf(pool)) {
            finish_destroy(pool);
            return;
        }
    }
    struct tn_thread *const self = tn_thread_try_enter();
    if (TN_UNLIKELY(!self)) {
        count_and_dispose(pool);
        return;
    }
    if (tn_reclaim_count_release(self)) {
        tick_and_dispose(self, pool);
        return;
    }

    const tarn_pool *const list = TN_LOAD(pool->holder);
    struct tn_block *const block = tn_pool_block(pool);
    if (TN_UNLIKELY(
            tn_pool_has(pool, ENTANGLED_FLAGS) ||
            (is_foreign ? tn_siblings_need_lock(list) : TN_LOAD(list->list_owner) != self))) {
        dispose(self, pool);
        return;
    }
    block->next = tn_cache_push_chain(&self->cache, block->next);
    if (TN_UNLIKELY(block->next || self->cache.bins[pool->size_class].vacancies == 0)) {
        dispose(self, pool);
        return;
    }
    tn_siblings_unlink(pool);
    tn_cache_push_small(&self->cache, pool->size_class, block);
    tn_gate_leave(&self->gate);
}

void tarn_pool_destroy(tarn_pool *pool)
{
    if (TN_LIKELY(pool))
        destroy(pool, false);
}

void tn_foreign_destroy(tarn_pool *pool)
{
    destroy(pool, true);
}

TN_FAST void forget_cleanups(tarn_pool *pool)
{
    pool->head.spare_cleanups = NULL;
    TARN_STORE(pool->head.cleanups_listed, 0);
    TARN_STORE(pool->head.cleanups_cancelled, 0);
    TN_ADD(pool->clears, 1);
}

static bool may_cache(struct tn_thread *self, const tarn_pool *pool)
{
    tarn_allocator *const allocator = tn_pool_explicit_allocator(pool);
    if (!allocator)
        return self->cache.max_free > 0 && tn_cache_credit_bytes(&self->cache) > 0;
    return TN_LOAD(allocator->max_free) > 0 && tn_budget_ceiling() > 0;
}

/* Whether the pool's next life is likely to need its newest node, and soon. */
static bool should_keep(struct tn_thread *self, const tarn_pool *pool, const tarn_memnode *node)
{
    const size_t bytes = tn_node_bytes(node);
    const uint32_t clears = TN_LOAD(pool->clears);
    return !tn_node_is_solo(node) && bytes <= MAX_KEPT_NODE_BYTES && clears > 1 &&
           (uint16_t)(TN_LOAD(self->releases) - pool->last_clear) < REUSE_DISTANCE_RELEASES &&
           (clears % CLEARS_PER_REVIEW != 0 ||
            tn_pool_used_bytes(pool) >= bytes / KEPT_NODE_SHARE) &&
           may_cache(self, pool);
}

/* Releases the memory of a pool whose callbacks have all run. */
TN_SLOW static void rewind_generally(tarn_pool *pool)
{
    count_release(pool);
    struct tn_thread *const self = tn_thread_enter();
    forget_cleanups(pool);
    if (pool->extra)
        tn_extra_clear(self, pool);
    struct tn_block **chain = &tn_pool_block(pool)->next;
    tarn_memnode *const newest = tn_node_of(*chain);
    size_t kept_bytes = tn_class_bytes[pool->size_class];
    if (tn_is_watched(pool)) {
        tn_watch_rewind(self, pool);
    } else if (newest && should_keep(self, pool, newest)) {
        tn_pool_set_window(pool, tn_node_data(newest), tn_node_end(newest), 0);
        kept_bytes += tn_node_bytes(newest);
        chain = &newest->block.next;
    } else {
        tn_pool_open_first_block(pool, kept_bytes);
    }
    pool->last_clear = (uint16_t)TN_LOAD(self->releases);
    tn_nodes_release(self, pool, chain, kept_bytes);
    tn_thread_leave(self);
    tn_sampling_open(pool);
}

TN_SLOW static void clear_generally(tarn_pool *pool)
{
    tn_watch_check_use(pool);
    tear_down(pool);
    tell_layer(pool, false);
    rewind_generally(pool);
}

void tarn_pool_clear(tarn_pool *pool)
{
    if (!is_leaf(pool) || pool->head.cleanups) {
        clear_generally(pool);
        return;
    }
    struct tn_thread *const self = tn_own_thread;
    if (tn_pool_block(pool)->next || TN_UNLIKELY(!self)) {
        rewind_generally(pool);
        return;
    }
    if (tn_reclaim_count_release(self))
        tick(self, pool);
    forget_cleanups(pool);
    tn_pool_open_first_block(pool, TN_LOAD(pool->held_bytes));
    tn_sampling_open_as(self, pool);
}
