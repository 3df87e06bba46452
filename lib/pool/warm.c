#include "pool/warm.h"

void tn_warm_retire(struct tn_thread *self, tarn_pool *pool)
{
    const size_t bytes = pool->head.first_bytes;
    if (pool->loan_units == 0 || pool->lender != self->number || pool->limit ||
        bytes != TN_LOAD(tn_kind_of(self, pool->kind)->loan_bytes) ||
        (bytes > TN_LOAD(tn_cache_of(self)->room_bytes) &&
         !tn_thread_cache_make_room(self, bytes))) {
        tn_sizing_repay(self, pool);
        tn_thread_cache_give_block(self, &pool->block, bytes);
        return;
    }
    /* A clear may have added a node to the loan. */
    if (pool->head.clears > 0) {
        tn_sizing_repay(self, pool);
        tn_sizing_lend(self, pool, bytes);
    }
    pool->head.opened_bytes = bytes - TARN_POOL_HEADER_BYTES;
    TN_STORE(pool->block_bytes, bytes);
    pool->next_shift = tn_sizing_next_shift(bytes);
    tn_warm_push(self, pool);
}

void tn_warm_shed(struct tn_thread *record)
{
    struct tn_block *chain = nullptr;
    for (size_t kind = 0; kind < TN_KIND_COUNT; kind++) {
        for (tarn_pool *pool; (pool = tn_warm_pop(record, kind));) {
            tn_sizing_repay(record, pool);
            tn_node_of(&pool->block)->marked_bytes = pool->head.first_bytes;
            tn_chain_push(&chain, &pool->block);
        }
    }
    tn_chain_give_to_heap(chain);
}
