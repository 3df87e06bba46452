#include "pool/verify.h"

#include "allocator/totals.h"
#include "pool/extra.h"
#include "pool/walk.h"

static const char *verify_list(tarn_pool *list)
{
    size_t dead_count = 0;
    tarn_pool *_Atomic *link = &list->first_child;
    for (tarn_pool *child; (child = *link); link = &child->older_sibling) {
        if (child->back != link || child->holder != list)
            return "a sibling list's links disagree";
        if (child->state == TN_POOL_RESTING && link != &list->first_child)
            return "a resting pool is not its list's newest";
        dead_count += child->state == TN_POOL_DEAD;
    }
    return dead_count == tn_block_chain_length(list->queue) ? NULL : "a dead pool is not queued";
}

static const char *verify_memory(tarn_pool *pool)
{
    struct tn_block *const first = tn_pool_block(pool);
    size_t held_bytes = tn_class_bytes[pool->size_class];
    if (first->owner != pool)
        return "a pool does not own its first block";
    for (struct tn_block **link = &first->next; *link; link = &(*link)->next) {
        if ((*link)->owner != pool || tn_node_of(*link)->back != link)
            return "a pool's chain of nodes is broken";
        held_bytes += tn_node_bytes(tn_node_of(*link));
    }
    if (held_bytes != pool->held_bytes)
        return "a pool's held bytes are wrong";
    return pool->opened_bytes > held_bytes ? "a pool has used more than it holds" : NULL;
}

static const char *verify_limit(tarn_pool *top)
{
    const struct tn_limit *const outer = tn_pool_above(top)->limit;
    if (tn_pool_has(top, TN_POOL_LIMITED) != (top->limit != NULL))
        return "a pool's limit flag is wrong";
    if (!top->extra || top->limit != &top->extra->limit)
        return top->limit == outer ? NULL : "a pool is not under its parent's limit";
    size_t held_bytes = 0;
    for (struct tn_walk walk = tn_walk_from(top); walk.pool; tn_walk_next(&walk))
        held_bytes += walk.pool->held_bytes;
    const bool is_right = held_bytes == top->limit->held_bytes && top->limit->outer == outer;
    return is_right ? NULL : "a limit's total or place is wrong";
}

static const char *verify_header(tarn_pool *pool)
{
    const char *fault = verify_list(pool);
    if (fault || pool == &tn_world.pool || tn_pool_has(pool, TN_POOL_ANNEX) ||
        tn_pool_is_gone(pool))
        return fault;
    fault = verify_memory(pool);
    return fault ? fault : verify_limit(pool);
}

const char *tn_verify_all(void)
{
    if (!tn_visit_begin(NULL))
        return "the checker was called from inside tarn";
    const char *fault = tn_caches_verify();
    for (struct tn_walk walk = tn_walk_from(&tn_world.pool); walk.pool && !fault;
         tn_walk_next_header(&walk))
        fault = verify_header(walk.pool);
    tn_visit_end();
    return fault;
}
