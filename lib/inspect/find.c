/* From an address to its pool. */
#include "inspect/figures.h"

/* The address's pool, if that is in the subtree of `top`. */
static tarn_pool *find_under(const tarn_pool *top, const void *address)
{
    if (!tn_figures_stop())
        return NULL;
    const struct tn_block *const block = tn_pages_block_of(address);
    tarn_pool *pool = block ? block->owner : NULL;
    if (pool && (tn_pool_is_gone(pool) || !tarn_pool_is_ancestor(top, pool)))
        pool = NULL;
    tn_figures_resume();
    return pool;
}

tarn_pool *tarn_pool_find(const void *address)
{
    return find_under(NULL, address);
}

bool tarn_pool_covers(const tarn_pool *pool, const void *address)
{
    return find_under(pool, address) != NULL;
}
