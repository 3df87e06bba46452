#include "pool/backlog.h"

#include "heap/central.h"
#include "pool/siblings.h"
#include "pool/sizing.h"

bool tn_backlog_add(struct tn_thread *self, tarn_pool *pool, bool is_linked)
{
    struct tn_pool_record *const own = tn_pool_record_of(self);
    if (!tn_thread_cache_make_room(self, pool->head.first_bytes))
        return false;
    tn_cache_book(tn_cache_of(self), pool->head.first_bytes);
    if (is_linked && !TN_LOAD(pool->parent->has_queued))
        TN_STORE(pool->parent->has_queued, true);
    tn_chain_push(&own->backlog, &pool->block);
    atomic_store_explicit(&pool->state, is_linked ? TN_POOL_QUEUED : TN_POOL_DETACHED,
                          memory_order_release);
    if (++own->backlog_count == TN_BATCH_BLOCKS)
        tn_backlog_drain(self);
    return true;
}

/* A claimed pool keeps its parent alive until it is unlinked. */
static void unlink_all(const struct tn_thread *record, struct tn_block *chain)
{
    struct tarn_children *locked_list = nullptr;
    tarn_pool *newest = nullptr;
    for (; chain; chain = chain->next) {
        tarn_pool *const pool = (tarn_pool *)chain;
        if (!atomic_compare_exchange_strong(&pool->state, &(uint8_t){TN_POOL_QUEUED},
                                            TN_POOL_CLAIMED))
            continue;
        struct tarn_children *const list = tn_children_of(pool->parent, pool->lane);
        if (list != locked_list) {
            if (locked_list)
                tn_list_unlock(locked_list, newest);
            tn_list_lock(record, locked_list = list, &newest);
        }
        newest = tn_siblings_unlink(list, newest, pool);
    }
    if (locked_list)
        tn_list_unlock(locked_list, newest);
}

/* Repaying another thread takes atomic instructions, so like loans are repaid as one. */
static void repay_with_next(struct tn_thread *record, tarn_pool *pool, tarn_pool *next)
{
    if (next && next->lender == pool->lender && next->kind == pool->kind &&
        next->loan_units + pool->loan_units <= UINT8_MAX)
        next->loan_units += pool->loan_units;
    else
        tn_sizing_repay(record, pool);
}

/* The blocks skip the cache: a thread that ends other threads' pools seldom makes their like. */
void tn_backlog_drain(struct tn_thread *record)
{
    struct tn_pool_record *const own = tn_pool_record_of(record);
    struct tn_block *const chain = own->backlog;
    if (!chain)
        return;
    own->backlog = nullptr;
    own->backlog_count = 0;
    unlink_all(record, chain);
    for (struct tn_block *block = chain; block; block = block->next) {
        tarn_pool *const pool = (tarn_pool *)block;
        repay_with_next(record, pool, (tarn_pool *)block->next);
        TN_ADD(tn_cache_of(record)->room_bytes, pool->head.first_bytes);
        tn_node_of(block)->marked_bytes = pool->head.first_bytes;
    }
    tn_chain_give_to_heap(chain);
}
