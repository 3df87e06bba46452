#include "pool/refill.h"

#include "heap/zeroing.h"
#include "os/os.h"
#include "pool/holes.h"
#include "pool/hooks.h"
#include "pool/nodes.h"
#include "pool/sizing.h"

#include <errno.h>
#include <stdckdint.h>

/* A pool this large that grows by small requests is writing all its pages, and a huge page would
 * less than double it. */
static constexpr size_t DENSE_POOL_BYTES = TN_HUGE_PAGE_BYTES;
static constexpr size_t DENSE_REQUEST_BYTES = TN_KIB;

/* Under a limit, a pool this small grows by the smallest nodes, and a larger one by half. */
static constexpr size_t FRUGAL_POOL_BYTES = 8 * TN_KIB;

/* The sizes of solo nodes lose about a fifth on any large request. */
enum { TOLERATED_LOSS_PARTS = 4 };

struct plan {
    size_t bytes;
    bool is_solo;
};

TN_FAST size_t next_node_bytes(const tarn_pool *pool)
{
    return (size_t)1 << pool->next_shift;
}

/* A solo node is quicker, and can be given back, but is rounded to pages. So a large request shares
 * a node only in a pool whose nodes have grown to the full size, or that has lost much to rounding.
 */
TN_FAST bool should_share_large(const tarn_pool *pool, size_t needed_bytes)
{
    const size_t held_bytes = TN_LOAD(pool->block_bytes);
    const size_t lost_bytes = held_bytes - pool->head.opened_bytes;
    return TN_UNLIKELY(next_node_bytes(pool) == TN_MAX_SHARED_BLOCK_BYTES ||
                       lost_bytes >=
                           TN_MAX_SHARED_BLOCK_BYTES + held_bytes / TOLERATED_LOSS_PARTS) &&
           needed_bytes <= TN_MAX_SHARED_BLOCK_BYTES / TN_REQUESTS_PER_SHARED_NODE;
}

/* `needed_bytes` has the node's header and any padding in it. */
TN_FAST struct plan plan_node(const tarn_pool *pool, size_t needed_bytes, bool may_share_large)
{
    const size_t next_bytes = next_node_bytes(pool);
    if (needed_bytes <= TN_PAGE_BYTES + sizeof(tarn_memnode))
        return (struct plan){
            TN_LIKELY(needed_bytes <= next_bytes) ? next_bytes : tn_block_bytes_for(needed_bytes),
            false};
    if (may_share_large && should_share_large(pool, needed_bytes))
        return (struct plan){TN_MAX_SHARED_BLOCK_BYTES, false};
    return (struct plan){tn_sizing_solo_node(needed_bytes), true};
}

/* Hands out [memory, memory + size) of a new node. The rest becomes the window, if that gains. */
TN_FAST void use_node(tarn_pool *pool, tarn_memnode *node, struct plan plan, char *memory,
                      size_t size, size_t hidden_bytes)
{
    tn_pool_set_flags(pool, TN_POOL_GREW, true);
    tn_nodes_attach(pool, node, plan.bytes, plan.is_solo);
    const size_t rounded_size = tn_round_up(size, TARN_ALIGNMENT_BYTES);
    char *const rest = memory + rounded_size;
    char *const end = (char *)node + plan.bytes;
    const size_t room = tarn_head_room(&pool->head);
    if (plan.is_solo || (size_t)(end - rest) < room + hidden_bytes)
        tn_pool_count_used(pool, rounded_size);
    else
        tn_pool_set_window(pool, rest, end, pool->head.opened_bytes - room + rounded_size);
    if (!plan.is_solo)
        pool->next_shift = (uint8_t)tn_min(tn_log2(plan.bytes | next_node_bytes(pool)) + 1,
                                           tn_log2(TN_MAX_SHARED_BLOCK_BYTES));
}

/* What a pool may leave unused counts against its limit, so its nodes are cut to whole requests. */
static size_t frugal_node_bytes(const tarn_pool *pool, size_t planned_bytes, size_t size,
                                size_t overhead)
{
    const size_t held_bytes = TN_LOAD(pool->block_bytes);
    const size_t frugal_bytes = held_bytes < FRUGAL_POOL_BYTES
                                    ? TN_MIN_SHARED_NODE_BYTES
                                    : (size_t)1 << tn_log2(held_bytes / 2);
    if (planned_bytes <= tn_max(frugal_bytes, tn_limit_leeway(pool->limit).generous_bytes))
        return planned_bytes;
    return tn_block_bytes_for(overhead +
                              tn_max(tn_excess(frugal_bytes, overhead) / size, 1) * size);
}

void *tn_refill(tarn_pool *pool, const struct tn_request *request)
{
    const size_t padding = tn_excess(request->alignment, TARN_ALIGNMENT_BYTES);
    const size_t size = request->size;
    TN_ASSERT(size > 0);
    if (padding > TN_MAX_BLOCK_BYTES || size > TN_MAX_BLOCK_BYTES - padding)
        return nullptr;
    const bool frees = tn_pool_has(pool, TN_POOL_FREES);
    char *memory =
        frees && padding == 0 && request->solo_size == 0 ? tn_holes_take(pool, size) : nullptr;
    if (memory)
        return request->must_be_zero ? memset(memory, 0, size) : memory;

    const size_t overhead = sizeof(tarn_memnode) + padding;
    const size_t rounded_size = tn_round_up(size, TARN_ALIGNMENT_BYTES);
    const size_t needed_bytes = overhead + rounded_size;
    struct tn_thread *self = tn_thread_enter();
    struct plan plan = plan_node(pool, needed_bytes, !frees && !pool->limit);
    if (request->solo_size > 0)
        plan = (struct plan){
            tn_sizing_solo_node(overhead + tn_min(request->solo_size, TN_MAX_BLOCK_BYTES)), true};
    else if (pool->limit)
        plan.bytes = plan.is_solo ? tn_block_bytes_for(needed_bytes)
                                  : frugal_node_bytes(pool, plan.bytes, rounded_size, overhead);
    struct tn_node_request node_request = {
        .bytes = plan.bytes,
        .least_bytes = tn_block_bytes_for(needed_bytes),
        .pages = {.is_dense = plan.bytes == TN_MAX_SHARED_BLOCK_BYTES &&
                              needed_bytes <= DENSE_REQUEST_BYTES &&
                              TN_LOAD(pool->block_bytes) >= DENSE_POOL_BYTES,
                  .wants_zeroes = request->must_be_zero}};
    tarn_memnode *const node =
        tn_nodes_take(&self, pool->limit, tn_pool_explicit_allocator(pool), &node_request);
    if (node) {
        memory = (char *)tn_round_up((uintptr_t)tn_node_data(node), request->alignment);
        plan.bytes = tn_node_bytes(node);
        use_node(pool, node, plan, memory, size, request->hidden_bytes);
    }
    tn_thread_leave(self);
    if (memory && request->must_be_zero && !node_request.pages.is_zero)
        tn_zero(memory, size);
    return memory;
}

void *tn_allocate_in_window(tarn_pool *pool, const struct tn_request *request)
{
    const size_t size = request->size;
    const size_t padding = ((uintptr_t)pool->head.end - size) & (request->alignment - 1);
    void *memory;
    if (request->solo_size > 0 || size > tarn_head_room(&pool->head) ||
        !(request->alignment <= TARN_ALIGNMENT_BYTES
              ? tarn_head_take(&pool->head, size, TARN_ALIGNMENT_BYTES, &memory)
              : tarn_head_take_packed(&pool->head, size + padding, &memory)))
        return nullptr;
    return request->must_be_zero ? memset(memory, 0, size) : memory;
}

void *tn_allocate_unsampled(tarn_pool *pool, const struct tn_request *request)
{
    if (tn_pool_is_checked(pool))
        return tn_checker.allocate(pool, request);
    /* Even an empty allocation has an address of its own, inside the pool. */
    struct tn_request sized = *request;
    sized.size = tn_max(request->size, 1);
    void *const memory = tn_allocate_in_window(pool, &sized);
    return memory ? memory : tn_refill(pool, &sized);
}

void *tn_allocate(tarn_pool *pool, const struct tn_request *request)
{
    tn_pool_check_use(pool);
    return tn_pool_is_sampled(pool) ? tn_sampler_hooks.allocate(pool, request)
                                    : tn_allocate_unsampled(pool, request);
}

TN_SLOW static void *allocate_generally(tarn_pool *pool, size_t size, size_t alignment,
                                        bool must_be_zero)
{
    void *const memory = tn_allocate(
        pool,
        &(struct tn_request){.size = size, .alignment = alignment, .must_be_zero = must_be_zero});
    return memory ? memory : tn_pool_fail(pool, size);
}

/* The fast path is a node from the thread's cache. */
void *tarn_alloc_slow(tarn_pool *pool, size_t size)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_LIKELY(size - 1 < TN_INDEXED_BYTES - sizeof(tarn_memnode) &&
                  !tn_pool_has(pool, TN_POOL_DEMANDING | TN_POOL_EXPLICIT | TN_POOL_FREES) &&
                  tn_gate_try_enter_undiverted(self))) {
        const struct plan plan =
            plan_node(pool, sizeof(tarn_memnode) + tn_round_up(size, TARN_ALIGNMENT_BYTES), true);
        tarn_memnode *const node = tn_node_of(tn_cache_pop(tn_cache_of(self), plan.bytes));
        if (TN_LIKELY(node))
            use_node(pool, node, plan, tn_node_data(node), size, 0);
        tn_gate_leave(self);
        if (TN_LIKELY(node))
            return tn_node_data(node);
    }
    return allocate_generally(pool, size, TARN_ALIGNMENT_BYTES, false);
}

void *tarn_calloc_slow(tarn_pool *pool, size_t count, size_t size)
{
    size_t total;
    if (ckd_mul(&total, count, size))
        return tn_pool_fail(pool, SIZE_MAX);
    if (total > TN_MAX_WRITTEN_BYTES)
        return allocate_generally(pool, total, TARN_ALIGNMENT_BYTES, true);
    void *const memory = tarn_alloc_slow(pool, total);
    return memory ? memset(memory, 0, total) : nullptr;
}

void *tarn_alloc_aligned_slow(tarn_pool *pool, size_t size, size_t alignment)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
        errno = EINVAL;
        return nullptr;
    }
    return alignment <= TARN_ALIGNMENT_BYTES ? tarn_alloc_slow(pool, size)
                                             : allocate_generally(pool, size, alignment, false);
}
