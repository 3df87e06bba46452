#include "pool/create.h"

#include "os/checking.h"
#include "pool/hooks.h"
#include "pool/layer.h"
#include "pool/nodes.h"

/* Returns a header that is as a warm pool's, or NULL. */
TN_FAST tarn_pool *build(struct tn_thread **self, const tarn_pool *parent, size_t kind)
{
    const bool is_checked = tn_pool_is_checked(parent);
    struct tn_start start = {tn_checker.first_block_bytes, TN_KIB, false};
    if (!is_checked)
        start = tn_sizing_plan(*self, parent, kind);
    void *block = parent->limit ? nullptr : tn_cache_pop(tn_cache_of(*self), start.first_bytes);
    if (TN_UNLIKELY(!block)) {
        struct tn_node_request request = {.bytes = start.first_bytes,
                                          .least_bytes = is_checked ? 0 : TN_SMALLEST_CLASS_BYTES};
        if (!(block = tn_nodes_take(self, parent->limit, nullptr, &request)))
            return nullptr;
        start.first_bytes = request.bytes;
    }
    tarn_pool *const pool = block;
    pool->head.cleanups = nullptr;
    pool->head.children = (struct tarn_children){};
    pool->head.extra = nullptr;
    pool->head.opened_bytes = start.first_bytes - TARN_POOL_HEADER_BYTES;
    pool->head.first_bytes = (uint16_t)start.first_bytes;
    atomic_init(&pool->block_bytes, start.first_bytes);
    pool->limit = parent->limit;
    pool->lender = (uint16_t)(*self)->number;
    pool->next_shift = tn_sizing_next_shift(start.next_bytes);
    pool->loan_units = 0;
    pool->kind = (uint8_t)kind;
    if (start.is_loan && !tn_thread_is_guest(*self))
        tn_sizing_lend(*self, pool, start.first_bytes);
    return pool;
}

TN_SLOW tarn_pool *tn_create_link_and_leave(tarn_pool *pool, struct tn_thread *self)
{
    struct tn_place place;
    const bool is_locked =
        (!tn_thread_is_guest(self) && tn_siblings_try_lock_for_child(self, pool->parent, &place)) ||
        tn_siblings_lock_for_child(&self, pool->parent, &place);
    if (is_locked) {
        if (pool->loan_units == 0)
            tn_sizing_observe(self, pool->kind, tn_siblings_newest(&place));
        tn_siblings_link_and_unlock(&place, pool);
    } else {
        pool->block.owner = nullptr;
        tn_limit_refund(pool->limit, pool->head.first_bytes);
    }
    tn_thread_leave(self);
    if (!is_locked)
        return nullptr;
    tn_pool_sample_window(pool);
    return pool;
}

static void change_allocator(struct tn_thread *self, tarn_pool *pool, const tarn_allocator *handle)
{
    pool->allocator = tn_thread_is_cut_off(self) ? nullptr : tn_allocator_if_explicit(handle);
    tn_pool_set_flags(pool, TN_POOL_EXPLICIT | TN_POOL_HOLDS_ALLOCATOR, pool->allocator != nullptr);
    if (pool->allocator)
        tn_explicit_hold(self, pool->allocator);
}

/* A NULL `allocator` means the parent's. */
TN_SLOW static tarn_pool *create_generally(tarn_pool *parent, const void *site,
                                           const tarn_allocator *allocator)
{
    tn_pool_check_use(parent);
    struct tn_thread *self = tn_thread_enter();
    if (parent == &tn_world && tn_pool_is_checked(parent) && !tn_checking_settle())
        tn_pool_set_flags(parent, TN_POOL_CHECKED, false);
    const size_t kind = tn_kind_for(parent, site);
    tarn_pool *pool = parent->limit ? nullptr : tn_warm_pop(self, kind);
    if (pool || (pool = build(&self, parent, kind)))
        tn_create_begin_life(pool, parent);
    if (pool && tn_pool_is_checked(pool))
        tn_checker.begin(pool, site);
    if (pool && allocator)
        change_allocator(self, pool, allocator);
    if (pool)
        pool = tn_create_link_and_leave(pool, self);
    else
        tn_thread_leave(self);
    if (!pool && !tn_pool_has(parent, TN_POOL_LAYERED))
        return tn_pool_fail(parent, TN_SMALLEST_CLASS_BYTES);
    return pool;
}

TN_FAST tarn_pool *create(tarn_pool *parent, const void *site)
{
    struct tn_thread *const self = tn_own_thread;
    tarn_pool *const pool = tn_create_try_warm(self, parent, site);
    if (TN_UNLIKELY(!pool))
        return create_generally(parent, site, nullptr);
    if (TN_UNLIKELY(!tn_siblings_try_add(self, parent, pool)))
        return tn_create_link_and_leave(pool, self);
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
