#include "allocator/cache.h"

#include "heap/heap.h"
#include "heap/quota.h"

/* A quota grows by a quarter, and by this at least, since all threads share the budget's one word.
 */
static constexpr size_t LEAST_WIDENING_BYTES = 8 * TN_KIB;
enum { WIDENINGS_PER_QUOTA = 4 };

/* The nodes of free[0] are not sorted. Past this many, asking the page heap is quicker. */
enum { MAX_LARGER_NODES_SEARCHED = 16 };

static size_t bytes_in_bin(size_t bin, struct tn_block *block)
{
    if (bin == 0)
        return tn_node_bytes(tn_node_of(block));
    return bin <= TN_CLASS_BINS ? tn_block_bytes_for(bin * TN_CLASS_STEP_BYTES)
                                : (bin - TN_CLASS_BINS) << TN_PAGE_SHIFT;
}

static tarn_memnode *unlink_node(struct tn_cache *cache, struct tn_block **link, size_t bytes)
{
    tarn_memnode *const node = tn_node_of(*link);
    *link = node->block.next;
    node->marked_bytes = bytes;
    TN_ADD(cache->room_bytes, bytes);
    return node;
}

static void lower_quota(struct tn_cache *cache, size_t bytes)
{
    TN_SUBTRACT(cache->quota_bytes, bytes);
    TN_SUBTRACT(cache->room_bytes, bytes);
    tn_budget_repay(bytes);
}

/* The link to the node of free[0] that fits best, or NULL. */
static struct tn_block **find_larger(struct tn_cache *cache, const struct tn_node_request *request)
{
    size_t most_bytes = request->bytes + (request->is_exact ? 0 : request->bytes / 4);
    struct tn_block **best = nullptr;
    struct tn_block **link = &cache->free[0];
    for (unsigned i = 0; *link && i < MAX_LARGER_NODES_SEARCHED; i++, link = &(*link)->next) {
        const size_t bytes = bytes_in_bin(0, *link);
        if (bytes >= request->bytes && bytes <= most_bytes) {
            best = link;
            most_bytes = bytes - 1;
        }
    }
    return best;
}

TN_SLOW static tarn_memnode *take_larger(struct tn_cache *cache,
                                         const struct tn_node_request *request,
                                         struct tn_block **evicted)
{
    struct tn_block **const best = find_larger(cache, request);
    if (best)
        return unlink_node(cache, best, bytes_in_bin(0, *best));
    for (struct tn_block **const bin = &cache->free[0]; *bin && tn_budget_shortfall() > 0;) {
        const size_t bytes = bytes_in_bin(0, *bin);
        tn_chain_push(evicted, &unlink_node(cache, bin, bytes)->block);
        lower_quota(cache, bytes);
    }
    return nullptr;
}

tarn_memnode *tn_cache_take(struct tn_cache *cache, const struct tn_node_request *request,
                            struct tn_block **evicted)
{
    if (request->bytes > TN_INDEXED_BYTES)
        return take_larger(cache, request, evicted);
    struct tn_block **const bin = &cache->free[tn_bin_of(request->bytes)];
    return *bin ? unlink_node(cache, bin, request->bytes) : nullptr;
}

bool tn_cache_make_room(struct tn_cache *cache, size_t bytes, size_t max_free)
{
    const size_t quota_bytes = TN_LOAD(cache->quota_bytes);
    const size_t lacking = tn_excess(bytes, TN_LOAD(cache->room_bytes));
    const size_t allowed = tn_excess(max_free, quota_bytes);
    if (lacking == 0 || lacking > allowed)
        return lacking == 0;
    const size_t step = tn_max(quota_bytes / WIDENINGS_PER_QUOTA, LEAST_WIDENING_BYTES);
    const size_t added =
        tn_quota_widen(quota_bytes, lacking, tn_min(tn_max(lacking, step), allowed));
    TN_ADD(cache->room_bytes, added);
    TN_ADD(cache->quota_bytes, added);
    return added > 0;
}

void tn_cache_evict(struct tn_cache *cache, size_t room_bytes, struct tn_block **evicted)
{
    /* The largest go first, as they make the most room for one later miss. Bin 0 has the largest.
     */
    for (size_t place = TN_BIN_COUNT; place > 0 && TN_LOAD(cache->room_bytes) < room_bytes;
         place--) {
        const size_t bin = place % TN_BIN_COUNT;
        struct tn_block **const link = &cache->free[bin];
        while (*link && TN_LOAD(cache->room_bytes) < room_bytes)
            tn_chain_push(evicted, &unlink_node(cache, link, bytes_in_bin(bin, *link))->block);
    }
}

void tn_cache_narrow(struct tn_cache *cache, size_t quota_bytes, struct tn_block **evicted)
{
    const size_t excess = tn_excess(TN_LOAD(cache->quota_bytes), quota_bytes);
    tn_cache_evict(cache, excess, evicted);
    lower_quota(cache, tn_min(excess, TN_LOAD(cache->room_bytes)));
}

void tn_chain_give_to_heap(struct tn_block *chain)
{
    struct tn_batch batches[TN_CLASS_COUNT] = {{}};
    struct tn_block *pages = nullptr;
    for (struct tn_block *block; (block = chain);) {
        const size_t bytes = tn_node_bytes(tn_node_of(block));
        chain = block->next;
        if (bytes >= TN_PAGE_BYTES) {
            tn_chain_push(&pages, block);
            continue;
        }
        struct tn_batch *const batch = &batches[tn_class_of(bytes)];
        tn_chain_push(&batch->first, block);
        if (++batch->count == TN_BATCH_BLOCKS) {
            tn_central_give(tn_class_of(bytes), *batch);
            *batch = (struct tn_batch){};
        }
    }
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++)
        if (batches[size_class].first)
            tn_central_give(size_class, batches[size_class]);
    tn_pages_give(pages);
}

const char *tn_cache_verify(const struct tn_cache *cache, size_t booked_bytes)
{
    size_t total_bytes = cache->room_bytes + booked_bytes;
    for (size_t bin = 0; bin < TN_BIN_COUNT; bin++) {
        for (struct tn_block *block = cache->free[bin]; block; block = block->next) {
            const struct tn_span *const span = tn_pages_span_of(block);
            const size_t bytes = bytes_in_bin(bin, block);
            if (!span || bytes != (span->state == TN_SPAN_CUT ? tn_class_bytes[span->size_class]
                                                              : tn_span_bytes(span)))
                return "a block is in the wrong bin";
            if (block->owner)
                return "a cached block has an owner";
            total_bytes += bytes;
        }
    }
    return total_bytes == cache->quota_bytes ? nullptr : "a cache's room is wrong";
}
