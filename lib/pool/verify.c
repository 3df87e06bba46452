#include "pool/verify.h"

#include "heap/heap.h"
#include "pool/record.h"
#include "pool/siblings.h"
#include "pool/walk.h"

static const char *verify_list(tarn_pool *parent, unsigned lane)
{
    const struct tarn_children *const list = tn_children_of(parent, lane);
    const tarn_pool *const in_slot = tn_slot_of(list);
    if (in_slot && (in_slot->parent != parent || in_slot->lane != lane || in_slot->older))
        return "the links of a child in a slot disagree";
    if (list->list & TN_LIST_LOCKED)
        return "a sibling list is locked";
    const tarn_pool *newer = nullptr;
    for (const tarn_pool *child = tn_list_newest(list); child;
         newer = child, child = child->older) {
        if ((newer && child->newer != newer) || child->parent != parent || child->lane != lane)
            return "a sibling list's links disagree";
        if (child->state > TN_POOL_QUEUED ||
            (child->state == TN_POOL_QUEUED && !parent->has_queued))
            return "a destroyed pool is linked, unknown to its parent";
    }
    return nullptr;
}

static const char *verify_memory(tarn_pool *pool)
{
    size_t block_bytes = pool->head.first_bytes;
    if (pool->block.owner != pool)
        return "a pool does not own its first block";
    for (struct tn_block **link = &pool->block.next; *link; link = &(*link)->next) {
        if ((*link)->owner != pool || tn_node_of(*link)->back != link)
            return "a pool's chain of nodes is broken";
        block_bytes += tn_node_bytes(tn_node_of(*link));
    }
    if (block_bytes != pool->block_bytes)
        return "a pool's held bytes are wrong";
    return TARN_LOAD(pool->head.opened_bytes) > block_bytes ? "a pool has used more than it holds"
                                                            : nullptr;
}

static struct tn_walk walk_alone(tarn_pool *top)
{
    struct tn_walk walk = tn_walk_from(top);
    walk.is_alone = true;
    return walk;
}

static const char *verify_limit(tarn_pool *top)
{
    const struct tn_limit *const outer = top->parent->limit;
    if (tn_pool_has(top, TN_POOL_LIMITED) != (top->limit != nullptr))
        return "a pool's limit flag is wrong";
    if (!tn_pool_has_own_limit(top))
        return top->limit == outer ? nullptr : "a pool is not under its parent's limit";
    size_t held_bytes = 0;
    for (struct tn_walk walk = walk_alone(top); walk.pool; tn_walk_step(&walk, true))
        held_bytes += tn_pool_held_bytes(walk.pool);
    const bool is_right =
        held_bytes == tn_limit_held_bytes(top->limit) && tn_limit_outer(top->limit) == outer;
    return is_right ? nullptr : "a limit's total or place is wrong";
}

static const char *verify_pool(tarn_pool *pool)
{
    const char *fault = nullptr;
    for (unsigned lane = 0; !fault && lane < (tn_lanes_of(pool) ? TN_LANE_COUNT : 1); lane++)
        fault = verify_list(pool, lane);
    if (fault || pool == &tn_world)
        return fault;
    fault = verify_memory(pool);
    return fault ? fault : verify_limit(pool);
}

static const char *verify_record(struct tn_thread *record)
{
    const struct tn_pool_record *const own = tn_pool_record_of(record);
    size_t booked_bytes = 0;
    for (const struct tn_block *block = own->backlog; block; block = block->next)
        booked_bytes += ((const tarn_pool *)block)->head.first_bytes;
    if (tn_block_chain_length(own->backlog) != own->backlog_count)
        return "a backlog's count is wrong";
    size_t lent_units = 0;
    for (size_t kind = 0; kind < TN_KIND_COUNT; kind++) {
        lent_units += (size_t)own->kinds[kind].lent_units - own->repaid_units_by_kind[kind];
        for (const struct tn_block *block = own->kinds[kind].warm; block; block = block->next)
            booked_bytes += ((const tarn_pool *)block)->head.first_bytes;
    }
    if (lent_units != own->lent_units - own->repaid_units)
        return "a thread's loans do not add up";
    return tn_cache_verify(tn_cache_of(record), booked_bytes);
}

static const char *verify_caches(void)
{
    size_t quota_bytes = tn_central_totals().quota_bytes;
    const char *fault = tn_pages_verify();
    if (fault || (fault = tn_central_verify()) || (fault = tn_explicit_verify_all(&quota_bytes)))
        return fault;
    for (struct tn_thread *record = nullptr; (record = tn_record_next(record));) {
        if ((fault = verify_record(record)))
            return fault;
        quota_bytes += tn_cache_of(record)->quota_bytes;
    }
    return quota_bytes == tn_budget_granted() ? nullptr
                                              : "the quotas are not what the budget granted";
}

const char *tn_verify_all(void)
{
    const bool were_stopped = tn_threads_are_stopped();
    if (!were_stopped && !tn_threads_stop())
        return "the verifier was called from inside tarn";
    const char *fault = verify_caches();
    for (struct tn_walk walk = walk_alone(&tn_world);
         walk.pool && !(fault || (fault = verify_pool(walk.pool)));)
        tn_walk_step(&walk, true);
    if (!were_stopped)
        tn_threads_resume();
    return fault;
}
