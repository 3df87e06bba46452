#include "allocator/node_index.h"

#include "heap/heap.h"

/* Credit is bought this much at a time, since the budget is one word that all threads share. */
#define CREDIT_STEP_BYTES (32 * TN_KIB)

/* The larger nodes are not sorted. Past this many, asking the page heap is quicker. */
enum { MAX_LARGER_NODES_SEARCHED = 16 };

static tarn_memnode *unlink_node(struct tn_node_index *index, struct tn_block **link)
{
    tarn_memnode *const node = tn_node_of(*link);
    *link = node->block.next;
    index->bytes -= tn_node_bytes(node);
    return node;
}

tarn_memnode *tn_index_take(struct tn_node_index *index, const struct tn_node_request *request)
{
    if (request->bytes <= TN_INDEXED_BYTES)
        return tn_index_pop(index, request->bytes);
    size_t most_bytes = request->bytes + (request->is_exact ? 0 : request->bytes / 4);
    struct tn_block **best = NULL;
    struct tn_block **link = &index->free[0];
    for (unsigned i = 0; *link && i < MAX_LARGER_NODES_SEARCHED; i++, link = &(*link)->next) {
        const size_t bytes = tn_node_bytes(tn_node_of(*link));
        if (bytes >= request->bytes && bytes <= most_bytes) {
            best = link;
            most_bytes = bytes - 1;
        }
    }
    return best ? unlink_node(index, best) : NULL;
}

bool tn_index_afford(struct tn_node_index *index, size_t bytes, size_t max_free)
{
    const size_t lacking = tn_excess(index->bytes + bytes, index->credit_bytes);
    const size_t allowed = tn_excess(max_free, index->credit_bytes);
    if (lacking == 0 || lacking > allowed)
        return lacking == 0;
    const size_t granted =
        tn_budget_grant(lacking, tn_min(tn_max(lacking, CREDIT_STEP_BYTES), allowed));
    index->credit_bytes += granted;
    return granted > 0;
}

void tn_index_repay_unused(struct tn_node_index *index, size_t tolerated_bytes)
{
    if (index->credit_bytes - index->bytes > tolerated_bytes) {
        tn_budget_repay(index->credit_bytes - index->bytes);
        index->credit_bytes = index->bytes;
    }
}

void tn_index_evict(struct tn_node_index *index, size_t kept_bytes, struct tn_block **evicted)
{
    /* One list gives all it has before the next is tried: a pass over them all is not cheap. */
    while (index->bytes > kept_bytes) {
        struct tn_block **const list = &index->free[index->next_victim];
        while (*list && index->bytes > kept_bytes)
            tn_chain_push(evicted, &unlink_node(index, list)->block);
        index->next_victim = index->next_victim < TN_INDEXED_PAGES ? index->next_victim + 1 : 0;
    }
}

void tn_index_shed(struct tn_node_index *index, size_t kept_bytes)
{
    struct tn_block *evicted = NULL;
    tn_index_evict(index, kept_bytes, &evicted);
    tn_index_repay_unused(index, 0);
    tn_pages_give(evicted);
}

const char *tn_index_verify(const struct tn_node_index *index)
{
    size_t total_bytes = 0;
    for (size_t pages = 0; pages <= TN_INDEXED_PAGES; pages++) {
        for (struct tn_block *block = index->free[pages]; block; block = block->next) {
            const size_t bytes = tn_node_bytes(tn_node_of(block));
            if (pages > 0 ? bytes != pages * TN_PAGE_BYTES : bytes <= TN_INDEXED_BYTES)
                return "a node is on the wrong free[] list";
            if (block->owner)
                return "a cached node has an owner";
            total_bytes += bytes;
        }
    }
    if (total_bytes != index->bytes)
        return "a free[] index's total is wrong";
    return total_bytes > index->credit_bytes ? "a free[] index exceeds its credit" : NULL;
}
