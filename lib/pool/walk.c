#include "pool/walk.h"

static bool is_annex(const tarn_pool *pool)
{
    return tn_pool_has(pool, TN_POOL_ANNEX);
}

/* A pool's annexes are walked as if they were its oldest children. */
void tn_walk_next_header(struct tn_walk *walk)
{
    tarn_pool *pool = walk->pool;
    tarn_pool *next = TN_LOAD(pool->first_child);
    if (next || (next = TN_LOAD(pool->annexes)))
        walk->depth += !is_annex(pool);
    while (!next && pool != walk->top) {
        tarn_pool *const holder = TN_LOAD(pool->holder);
        next = TN_LOAD(pool->older_sibling);
        if (!next && !is_annex(pool))
            next = TN_LOAD(holder->annexes);
        if (!next)
            walk->depth -= !is_annex(holder);
        pool = holder;
    }
    walk->pool = next;
}

void tn_walk_next(struct tn_walk *walk)
{
    do
        tn_walk_next_header(walk);
    while (walk->pool && (is_annex(walk->pool) || tn_pool_is_gone(walk->pool)));
}
