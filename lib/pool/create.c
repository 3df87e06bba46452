/* Making pools. */
#include "os/checking.h"
#include "pool/hooks.h"
#include "pool/layer.h"
#include "pool/nodes.h"
#include "pool/siblings.h"
#include "pool/sizing.h"

/* Fills in the header of a child that inherits all it can. Linking sets the rest. */
TN_FAST tarn_pool *build(void *block, tarn_pool *parent, size_t kind, struct tn_start start)
{
    tarn_pool *const pool = block;
    pool->block = (struct tn_block){NULL, pool};
    tn_pool_open(pool, (char *)pool + TARN_POOL_HEADER_BYTES,
                 start.first_bytes - TARN_POOL_HEADER_BYTES);
    pool->head.cleanups = NULL;
    pool->head.children = (struct tarn_children){0};
    pool->head.extra = NULL;
    pool->head.clears = 0;
    pool->head.flags = TARN_LOAD(parent->head.flags) & TN_POOL_INHERITED;
    pool->parent = parent;
    atomic_init(&pool->block_bytes, start.first_bytes);
    atomic_init(&pool->oom_handler, TN_LOAD(parent->oom_handler));
    pool->allocator = parent->allocator;
    pool->limit = parent->limit;
    pool->head.first_bytes = (uint16_t)start.first_bytes;
    pool->next_shift = (uint8_t)tn_log2(start.next_bytes);
    pool->kind = (uint8_t)kind;
    atomic_init(&pool->state, TN_POOL_ALIVE);
    atomic_init(&pool->has_queued, false);
    return pool;
}

/* Returns a pool that is on no list yet, or NULL. */
TN_FAST tarn_pool *take_and_build(struct tn_thread **self, tarn_pool *parent, const void *site)
{
    const size_t kind = tn_kind_for(parent, site);
    if (parent == &tn_world && tn_pool_is_checked(parent) && !tn_checking_settle())
        tn_pool_set_flags(parent, TN_POOL_CHECKED, false);
    const bool is_checked = tn_pool_is_checked(parent);
    struct tn_start start = {tn_checker.first_block_bytes, TN_KIB, false};
    if (!is_checked)
        start = tn_sizing_plan(*self, parent, kind);

    void *block = parent->limit ? NULL : tn_cache_pop(tn_cache_of(*self), start.first_bytes);
    if (TN_UNLIKELY(!block || is_checked)) {
        struct tn_node_request request = {.bytes = start.first_bytes,
                                          .least_bytes = is_checked ? 0 : TN_SMALLEST_CLASS_BYTES};
        if (!block && !(block = tn_nodes_take(self, parent->limit, NULL, &request)))
            return NULL;
        start.first_bytes = request.bytes;
    }
    tarn_pool *const pool = build(block, parent, kind, start);
    pool->lender = (*self)->number;
    pool->loan_units = 0;
    if (start.is_loan && !tn_thread_is_guest(*self))
        tn_sizing_lend(*self, pool, kind, start.first_bytes);
    if (is_checked)
        tn_checker.begin(pool, site);
    return pool;
}

/* Links a new pool, and leaves the gate. It fails only in a signal handler, and the pool leaks. */
TN_SLOW static tarn_pool *link_and_leave(tarn_pool *pool, struct tn_thread *self)
{
    struct tn_place place;
    const bool is_locked = tn_siblings_lock_for_child(&self, pool->parent, &place);
    if (is_locked) {
        if (pool->loan_units == 0)
            tn_sizing_observe(self, pool->kind, tn_siblings_newest(&place));
        tn_siblings_link_and_unlock(&place, pool);
    } else {
        pool->block.owner = NULL;
        tn_limit_refund(pool->limit, pool->head.first_bytes);
    }
    tn_thread_leave(self);
    if (!is_locked)
        return NULL;
    tn_pool_sample_window(pool);
    return pool;
}

static void change_allocator(struct tn_thread *self, tarn_pool *pool, const tarn_allocator *handle)
{
    pool->allocator = tn_thread_is_cut_off(self) ? NULL : tn_allocator_if_explicit(handle);
    tn_pool_set_flags(pool, TN_POOL_EXPLICIT | TN_POOL_HOLDS_ALLOCATOR, pool->allocator != NULL);
    if (pool->allocator)
        tn_explicit_hold(self, pool->allocator);
}

/* A NULL `allocator` means the parent's. */
TN_SLOW static tarn_pool *create_generally(tarn_pool *parent, const void *site,
                                           const tarn_allocator *allocator)
{
    tn_pool_check_use(parent);
    struct tn_thread *self = tn_thread_enter();
    tarn_pool *pool = take_and_build(&self, parent, site);
    if (pool && allocator)
        change_allocator(self, pool, allocator);
    if (pool)
        pool = link_and_leave(pool, self);
    else
        tn_thread_leave(self);
    if (!pool && !tn_pool_has(parent, TN_POOL_LAYERED))
        return tn_pool_fail(parent, TN_SMALLEST_CLASS_BYTES);
    return pool;
}

/* The fast path is a loan from the thread's cache. */
TN_FAST tarn_pool *create(tarn_pool *parent, const void *site)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_UNLIKELY(tn_pool_has(parent, TN_POOL_DEMANDING) || !tn_gate_try_enter(self)))
        return create_generally(parent, site, NULL);
    const size_t kind = tn_kind_for(parent, site);
    const size_t bytes = TN_LOAD(tn_kind_of(self, kind)->loan_bytes);
    void *block;
    if (TN_UNLIKELY(bytes == 0 || !tn_sizing_may_lend(self, kind) ||
                    !(block = tn_cache_pop(tn_cache_of(self), bytes)))) {
        tn_gate_leave(self);
        return create_generally(parent, site, NULL);
    }
    tarn_pool *const pool = build(block, parent, kind, tn_sizing_loan(bytes));
    tn_sizing_lend(self, pool, kind, bytes);
    if (TN_UNLIKELY(!tn_siblings_try_add(self, parent, pool)))
        return link_and_leave(pool, self);
    tn_gate_leave(self);
    return pool;
}

tarn_pool *tn_pool_create(tarn_pool *parent, const void *site)
{
    return create(tn_pool_or_world(parent), site);
}

tarn_pool *tarn_pool_create(tarn_pool *parent)
{
    return create(tn_pool_or_world(parent), __builtin_return_address(0));
}

tarn_pool *tarn_pool_create_with(tarn_pool *parent, tarn_allocator *allocator)
{
    parent = tn_pool_or_world(parent);
    if (!allocator || tn_allocator_if_explicit(allocator) == tn_pool_explicit_allocator(parent))
        return tn_pool_create(parent, __builtin_return_address(0));
    return create_generally(parent, __builtin_return_address(0), allocator);
}
