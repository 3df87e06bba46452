#include "pool/refill.h"

#include "os/os.h"
#include "pool/nodes.h"
#include "pool/sampling.h"
#include "pool/sizing.h"
#include "pool/watch.h"

#include <errno.h>

/* A pool this large that grows by small requests is writing all its pages, and a huge page would
 * less than double it. */
#define DENSE_POOL_BYTES TN_HUGE_PAGE_BYTES
#define DENSE_REQUEST_BYTES TN_KIB

struct plan {
    size_t bytes;
    bool is_solo;
};

/* `needed_bytes` has the node's header and any padding in it. */
TN_FAST struct plan plan_node(struct tn_thread *self, const tarn_pool *pool, size_t needed_bytes)
{
    if (needed_bytes > TN_PAGE_BYTES + sizeof(tarn_memnode))
        return TN_UNLIKELY(tn_sizing_should_share(self, pool, needed_bytes))
                   ? (struct plan){tn_sizing_doubling_block(pool), false}
                   : (struct plan){tn_sizing_solo_node(needed_bytes), true};
    const size_t block_bytes = tn_sizing_grow(tn_sizing_hint(self, pool), pool);
    return (struct plan){TN_LIKELY(needed_bytes <= block_bytes) ? block_bytes
                                                                : tn_block_bytes_for(needed_bytes),
                         false};
}

/* Hands out [memory, memory + size) of a new node. The rest becomes the window, if that gains.
 * Returns the bytes to charge for sampling. */
TN_FAST size_t use_node(tarn_pool *pool, tarn_memnode *node, struct plan plan, char *memory,
                        size_t size, size_t hidden_bytes)
{
    tn_nodes_attach(pool, node, plan.bytes, plan.is_solo);
    const size_t rounded_size = tn_round_up(size, TARN_ALIGNMENT_BYTES);
    char *const rest = memory + rounded_size;
    char *const end = (char *)node + plan.bytes;
    const size_t room = tarn_head_room(&pool->head);
    if (plan.is_solo || (size_t)(end - rest) < room + hidden_bytes) {
        TN_ADD(pool->opened_bytes, rounded_size);
        return rounded_size;
    }
    if (hidden_bytes > 0)
        pool->extra->sampling.hidden_bytes = 0;
    tn_pool_set_window(pool, rest, end, TN_LOAD(pool->opened_bytes) - room + rounded_size);
    return (size_t)(end - memory);
}

void *tn_refill(tarn_pool *pool, const struct tn_refill *refill)
{
    const size_t padding = tn_excess(refill->alignment, TARN_ALIGNMENT_BYTES);
    if (padding > TN_MAX_BLOCK_BYTES || refill->size > TN_MAX_BLOCK_BYTES - padding)
        return NULL;
    const size_t overhead = sizeof(tarn_memnode) + padding;
    const size_t rounded_size = tn_round_up(refill->size, TARN_ALIGNMENT_BYTES);
    const size_t needed_bytes = overhead + rounded_size;
    if (refill->solo_size == 0 && tn_sampling_trips(pool, rounded_size))
        return tn_sampling_allocate(pool, refill);

    struct tn_thread *self = tn_thread_enter();
    struct plan plan = {.is_solo = true};
    if (refill->solo_size > 0)
        plan.bytes = tn_sizing_solo_node(overhead + tn_min(refill->solo_size, TN_MAX_BLOCK_BYTES));
    else
        plan = plan_node(self, pool, needed_bytes);
    struct tn_node_request request = {
        .bytes = plan.bytes,
        .pages.must_be_zero = refill->must_be_zero,
        .pages.is_dense =
            !plan.is_solo && needed_bytes <= DENSE_REQUEST_BYTES && tn_pool_block(pool)->next &&
            tn_node_of(tn_pool_block(pool)->next)->marked_bytes == TN_MAX_BUMP_BLOCK_BYTES &&
            TN_LOAD(pool->held_bytes) >= DENSE_POOL_BYTES};
    tarn_memnode *const node =
        tn_nodes_take(&self, pool, &request, tn_block_bytes_for(needed_bytes));
    if (!node)
        return NULL;
    char *const memory = (char *)tn_round_up((uintptr_t)tn_node_data(node), refill->alignment);
    plan.bytes = tn_node_bytes(node);
    const size_t charged_bytes =
        use_node(pool, node, plan, memory, refill->size, tn_sampling_hidden_bytes(pool));
    tn_thread_leave(self);
    if (request.pages.must_be_zero && !request.is_from_heap)
        memset(memory, 0, refill->size);
    return refill->is_uncharged ? memory
                                : tn_sampling_charge(pool, memory, rounded_size, charged_bytes);
}

/* Every request that the inline paths and the thread's cache cannot serve comes here. */
TN_SLOW static void *allocate(tarn_pool *pool, size_t size, size_t alignment, bool must_be_zero)
{
    if (tn_is_watched(pool)) {
        void *const memory = tn_watch_allocate(
            pool, &(struct tn_refill){
                      .size = size, .alignment = alignment, .must_be_zero = must_be_zero});
        return memory ? memory : tn_pool_fail(pool, size);
    }
    /* Even an empty allocation has an address of its own, inside the pool. */
    const struct tn_refill refill = {
        .size = tn_max(size, 1), .alignment = alignment, .must_be_zero = must_be_zero};
    void *memory;
    if (size == 0 && alignment <= TARN_ALIGNMENT_BYTES &&
        tarn_head_take(&pool->head, 1, TARN_ALIGNMENT_BYTES, &memory))
        return memory;
    if (size == 0 && alignment > TARN_ALIGNMENT_BYTES &&
        tarn_head_take_packed(&pool->head, 1 + (((uintptr_t)pool->head.end - 1) & (alignment - 1)),
                              &memory))
        return memory;
    memory = tn_refill(pool, &refill);
    return memory ? memory : tn_pool_fail(pool, size);
}

TN_FAST void *allocate_in_cached_node(tarn_pool *pool, size_t size, struct tn_thread *self,
                                      struct plan plan)
{
    if (TN_LIKELY(tn_gate_try_enter(&self->gate))) {
        tarn_memnode *const node = plan.is_solo ? tn_index_pop(&self->cache.index, plan.bytes)
                                                : tn_cache_pop(&self->cache, plan.bytes);
        if (TN_LIKELY(node)) {
            const size_t charged_bytes = use_node(pool, node, plan, tn_node_data(node), size, 0);
            tn_gate_leave(&self->gate);
            return tn_sampling_charge_as(self, pool, tn_node_data(node),
                                         tn_round_up(size, TARN_ALIGNMENT_BYTES), charged_bytes);
        }
        tn_gate_leave(&self->gate);
    }
    return allocate(pool, size, TARN_ALIGNMENT_BYTES, false);
}

/* A function of its own, so that neither it nor its caller runs out of registers. */
TN_SLOW static void *allocate_in_cached_block(tarn_pool *pool, size_t size, struct tn_thread *self,
                                              size_t bytes)
{
    return allocate_in_cached_node(pool, size, self, (struct plan){bytes, false});
}

void *tarn_alloc_slow(tarn_pool *pool, size_t size)
{
    struct tn_thread *const self = tn_own_thread;
    if (TN_UNLIKELY(size - 1 >= TN_INDEXED_BYTES - sizeof(tarn_memnode) || !self ||
                    tn_pool_has(pool, TN_POOL_INDIRECT_FLAGS) ||
                    tn_sampling_hidden_bytes(pool) > 0))
        return allocate(pool, size, TARN_ALIGNMENT_BYTES, false);
    const struct plan plan =
        plan_node(self, pool, sizeof(tarn_memnode) + tn_round_up(size, TARN_ALIGNMENT_BYTES));
    return plan.is_solo ? allocate_in_cached_node(pool, size, self, plan)
                        : allocate_in_cached_block(pool, size, self, plan.bytes);
}

void *tarn_calloc_slow(tarn_pool *pool, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return tn_pool_fail(pool, SIZE_MAX);
    if (total >= TN_PAGE_BYTES)
        return allocate(pool, total, TARN_ALIGNMENT_BYTES, true);
    void *const memory = tarn_alloc_slow(pool, total);
    return memory ? memset(memory, 0, total) : NULL;
}

void *tarn_alloc_aligned_slow(tarn_pool *pool, size_t size, size_t alignment)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
        errno = EINVAL;
        return NULL;
    }
    return alignment <= TARN_ALIGNMENT_BYTES ? tarn_alloc_slow(pool, size)
                                             : allocate(pool, size, alignment, false);
}
