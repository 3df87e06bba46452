/* Allocation in a watched pool. */
#include "check/watch_state.h"
#include "os/poison.h"
#include "pool/wipe.h"

/* What comes before the strip in a node, at most. */
#define NODE_PREFIX_BYTES tn_round_up(sizeof(struct tn_identity), sizeof(uint64_t))

/* Allocates in a new node, whose rest becomes the pool's room if that gains. */
static void *take_from_new_node(tarn_pool *pool, const struct tn_request *request,
                                size_t strip_bytes)
{
    struct tn_watch *const watch = tn_watch_of(pool);
    const size_t overhead = NODE_PREFIX_BYTES + strip_bytes - request->size;
    /* No part of a strip is used twice, so what tarn_free must give back needs a node of its own.
     */
    const size_t solo_size =
        tn_max(request->solo_size, request->size > TN_PAGE_BYTES ? request->size : 0);
    const struct tn_request outer = {
        .size = overhead + request->size,
        .alignment = TARN_ALIGNMENT_BYTES,
        .solo_size = solo_size ? overhead + tn_min(solo_size, TN_MAX_BLOCK_BYTES) : 0,
        .hidden_bytes = TN_MAX_BLOCK_BYTES, /* so that the window never opens */
        .must_be_zero = request->must_be_zero};
    const size_t used_bytes = tn_pool_used_bytes(pool);
    if (!tn_refill(pool, &outer))
        return nullptr;
    tn_watch_shut_window(pool, used_bytes);

    tarn_memnode *const node = tn_node_of(pool->block.next);
    struct tn_strip room = tn_watch_node_strip(node);
    tn_poison_forbid(tn_node_data(node), (size_t)(room.start - tn_node_data(node)));
    tn_strip_open(room);
    void *const memory =
        tn_strip_take(&room, request->size, request->alignment, request->must_be_zero);
    if (!tn_node_is_solo(node) && room.end - room.start > watch->room.end - watch->room.start)
        watch->room = room;
    return memory;
}

void *tn_watch_allocate(tarn_pool *pool, const struct tn_request *request)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    const size_t strip_bytes = tn_strip_bytes_for(request->size, request->alignment);
    void *memory = nullptr;
    if (strip_bytes > 0 && request->solo_size == 0 && request->size <= TN_PAGE_BYTES)
        memory = tn_strip_take(&watch->room, request->size, request->alignment, false);
    if (memory && request->must_be_zero)
        memset(memory, 0, request->size);
    if (!memory && strip_bytes > 0)
        memory = take_from_new_node(pool, request, strip_bytes);
    const size_t used_bytes = memory ? tn_round_up(request->size, TARN_ALIGNMENT_BYTES) : 0;
    TN_ADD(watch->allocations, memory != nullptr);
    tn_pool_count_used(pool, used_bytes);
    tn_watch_unclaim(watch);
    return memory;
}

static struct tn_watch *claim_allocation(tarn_pool *pool, void *memory, size_t size)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    if (!tn_watch_owns(pool, memory))
        tn_watch_report(
            pool, (struct tn_fault){.name = "free or realloc of memory that is not the pool's",
                                    .address = memory});
    tn_watch_report(pool, tn_strip_check_allocation(memory, size));
    return watch;
}

size_t tn_watch_capacity(tarn_pool *pool, void *memory, size_t size, tarn_memnode *solo_node)
{
    tn_watch_unclaim(claim_allocation(pool, memory, size));
    return solo_node ? tn_strip_capacity(memory, tn_node_end(solo_node)) : size;
}

void tn_watch_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    if (new_size < old_size)
        tn_wipe_if_asked(pool, (char *)memory + new_size, old_size - new_size);
    tn_strip_resize(memory, old_size, new_size);
    tn_watch_unclaim(watch);
}

void tn_watch_free(tarn_pool *pool, void *memory, size_t size)
{
    struct tn_watch *const watch = claim_allocation(pool, memory, size);
    tn_wipe_if_asked(pool, memory, size);
    tn_strip_free(memory, size);
    tn_watch_unclaim(watch);
}
