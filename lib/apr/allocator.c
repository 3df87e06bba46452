/* Allocators, and their nodes. While the program has a node, APR's public header lies over tarn's.
 */
#include "allocator/memnode.h"
#include "apr/interposition.h"
#include "apr/max_free.h"

/* Callers size their requests by APR's minimum, and use all that they get. */
static constexpr size_t MIN_NODE_BYTES = 2 * TN_PAGE_BYTES;

static_assert(sizeof(apr_allocator_t) <= TN_LAYER_RECORD_BYTES, "it fits its record");
static_assert(offsetof(apr_memnode_t, ref) == offsetof(struct tn_block, owner),
              "a NULL `ref` tells tarn that the block is in no pool");

/* Any thread sets it, before the first allocator is handed out. */
static atomic_bool has_plain_nodes;

static void report_exhaustion(tarn_pool *pool)
{
    tn_apr_fail(tn_apr_abort_function(pool));
}

apr_status_t apr_allocator_create(apr_allocator_t **allocator)
{
    tn_apr_require_interposition();
    if (!(*allocator = tn_layer_take_record()))
        return APR_ENOMEM;
    if (!TN_LOAD(has_plain_nodes) && tn_layer_has_plain_nodes())
        TN_STORE(has_plain_nodes, true);
    **allocator = (apr_allocator_t){.base = {.report_exhaustion = report_exhaustion},
                                    .max_free_bytes = SIZE_MAX,
                                    .metered = *allocator};
    return APR_SUCCESS;
}

void apr_allocator_destroy(apr_allocator_t *allocator)
{
    tn_apr_give_up_share(allocator);
    tn_layer_give_record(allocator);
}

static size_t node_bytes_for(size_t size)
{
    if (size > SIZE_MAX - APR_MEMNODE_T_SIZE - (TN_PAGE_BYTES - 1))
        return 0;
    return tn_max(tn_round_up(size + APR_MEMNODE_T_SIZE, TN_PAGE_BYTES), MIN_NODE_BYTES);
}

apr_size_t apr_allocator_align(apr_allocator_t *allocator, apr_size_t size)
{
    (void)allocator;
    return node_bytes_for(size);
}

/* The two headers overlap, so the stores to one must not pass the accesses to the other. */
TN_FAST apr_memnode_t *hand_out(void *start, size_t bytes)
{
    apr_memnode_t *const node = start;
    TN_KEEP_ORDER();
    *node = (apr_memnode_t){.index = (apr_uint32_t)(bytes / TN_PAGE_BYTES - 1),
                            .first_avail = (char *)node + APR_MEMNODE_T_SIZE,
                            .endp = (char *)node + bytes};
    return node;
}

TN_FAST size_t take_back(const apr_memnode_t *node)
{
    const size_t bytes = (size_t)(node->endp - (const char *)node);
    TN_KEEP_ORDER();
    return bytes;
}

TN_FAST tarn_memnode *take_quickly(size_t bytes)
{
    return TN_LIKELY(TN_LOAD(has_plain_nodes)) ? tn_raw_node_try_take(bytes) : nullptr;
}

TN_FAST bool give_quickly(void *node, size_t bytes)
{
    return TN_LIKELY(TN_LOAD(has_plain_nodes)) && tn_raw_node_try_give(node, bytes);
}

TN_SLOW static apr_memnode_t *alloc_generally(apr_allocator_t *allocator, size_t bytes)
{
    if (bytes == 0 || (uint64_t)bytes / TN_PAGE_BYTES > UINT32_MAX)
        return nullptr;
    tarn_memnode *node = take_quickly(bytes);
    if (!node) {
        if (!(node = tarn_allocator_alloc(tarn_allocator_default(), bytes - sizeof *node)))
            return nullptr;
        bytes = tn_node_bytes(node);
    }
    tn_apr_meter(allocator, 0, bytes);
    return hand_out(node, bytes);
}

apr_memnode_t *apr_allocator_alloc(apr_allocator_t *allocator, apr_size_t size)
{
    const size_t bytes = node_bytes_for(size);
    tarn_memnode *const node =
        TN_LIKELY(bytes > 0 && !TN_LOAD(tn_apr_has_limits)) ? take_quickly(bytes) : nullptr;
    return TN_LIKELY(node) ? hand_out(node, bytes) : alloc_generally(allocator, bytes);
}

TN_SLOW static void free_generally(apr_allocator_t *allocator, apr_memnode_t *chain)
{
    for (apr_memnode_t *node; (node = chain);) {
        chain = node->next;
        const size_t bytes = take_back(node);
        tn_apr_meter(allocator, bytes, 0);
        if (give_quickly(node, bytes))
            continue;
        tarn_memnode *const own = (void *)node;
        *own = (tarn_memnode){.marked_bytes = bytes};
        tarn_allocator_free(tarn_allocator_default(), own);
    }
}

void apr_allocator_free(apr_allocator_t *allocator, apr_memnode_t *memnode)
{
    if (TN_UNLIKELY(memnode->next || TN_LOAD(tn_apr_has_limits) ||
                    !give_quickly(memnode, take_back(memnode))))
        free_generally(allocator, memnode);
}

/* Only a marked pool's teardown looks at the owner, since another's allocator may be gone. */
void apr_allocator_owner_set(apr_allocator_t *allocator, apr_pool_t *pool)
{
    allocator->owner = pool;
    if (pool)
        tn_pool_set_flags(tn_from_apr(pool), TN_POOL_MARKED, true);
}

apr_pool_t *apr_allocator_owner_get(apr_allocator_t *allocator)
{
    return allocator->owner;
}

void apr_allocator_mutex_set(apr_allocator_t *allocator, apr_thread_mutex_t *mutex)
{
    allocator->mutex = mutex;
    TN_STORE(allocator->base.is_shared, mutex != nullptr);
}

apr_thread_mutex_t *apr_allocator_mutex_get(apr_allocator_t *allocator)
{
    return allocator->mutex;
}
