/* Allocators, and their nodes. While the program has a node, APR's public header lies over tarn's.
 */
#include "allocator/memnode.h"
#include "apr/interposition.h"
#include "apr/max_free.h"

/* Callers size their requests by APR's minimum, and use all that they get. */
#define MIN_NODE_BYTES (2 * TN_PAGE_BYTES)

_Static_assert(sizeof(apr_allocator_t) <= TN_LAYER_RECORD_BYTES, "it fits its record");
_Static_assert(offsetof(apr_memnode_t, ref) == offsetof(struct tn_block, owner),
               "a NULL `ref` tells tarn that the block is in no pool");

static void report_exhaustion(tarn_pool *pool)
{
    tn_apr_fail(tn_apr_abort_function(pool));
}

apr_status_t apr_allocator_create(apr_allocator_t **allocator)
{
    tn_apr_require_interposition();
    if (!(*allocator = tn_layer_take_record()))
        return APR_ENOMEM;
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

apr_memnode_t *apr_allocator_alloc(apr_allocator_t *allocator, apr_size_t size)
{
    const size_t least_bytes = node_bytes_for(size);
    if (least_bytes == 0 || (uint64_t)least_bytes / TN_PAGE_BYTES > UINT32_MAX)
        return NULL;
    const struct tn_layer_node taken = tn_layer_take_node(least_bytes);
    apr_memnode_t *const node = taken.start;
    if (TN_UNLIKELY(!node))
        return NULL;
    *node = (apr_memnode_t){.index = (apr_uint32_t)(taken.bytes / TN_PAGE_BYTES - 1),
                            .first_avail = (char *)node + APR_MEMNODE_T_SIZE,
                            .endp = (char *)node + taken.bytes};
    tn_apr_meter(allocator, 0, taken.bytes);
    return node;
}

static size_t bytes_of(const apr_memnode_t *node)
{
    return (size_t)(node->endp - (const char *)node);
}

TN_SLOW static void free_generally(apr_allocator_t *allocator, apr_memnode_t *chain)
{
    for (apr_memnode_t *node; (node = chain);) {
        chain = node->next;
        tn_apr_meter(allocator, bytes_of(node), 0);
        tn_layer_give_node(node, bytes_of(node));
    }
}

void apr_allocator_free(apr_allocator_t *allocator, apr_memnode_t *memnode)
{
    if (TN_UNLIKELY(memnode->next || TN_LOAD(tn_apr_has_limits)))
        free_generally(allocator, memnode);
    else
        tn_layer_give_node(memnode, bytes_of(memnode));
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
    TN_STORE(allocator->base.is_shared, mutex != NULL);
}

apr_thread_mutex_t *apr_allocator_mutex_get(apr_allocator_t *allocator)
{
    return allocator->mutex;
}
