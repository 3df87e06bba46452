#include "allocator/totals.h"

#include "allocator/explicit.h"
#include "heap/heap.h"

struct tn_cache_totals tn_cache_totals(void)
{
    struct tn_cache_totals totals = {0};
    for (const struct tn_thread *thread = tn_visit_first_thread(); thread; thread = thread->next) {
        totals.thread_bytes += tn_cache_free_bytes(&thread->cache);
        totals.credit_bytes += tn_cache_credit_bytes(&thread->cache);
    }
    for (const tarn_allocator *allocator = NULL; (allocator = tn_explicit_next(allocator));) {
        totals.allocator_bytes += allocator->index.bytes;
        totals.credit_bytes += allocator->index.credit_bytes;
    }
    return totals;
}

const char *tn_caches_verify(void)
{
    const char *fault = tn_pages_verify();
    if (!fault)
        fault = tn_central_verify();
    for (const struct tn_thread *thread = tn_visit_first_thread(); thread && !fault;
         thread = thread->next)
        fault = tn_cache_verify(&thread->cache);
    for (const tarn_allocator *allocator = NULL;
         !fault && (allocator = tn_explicit_next(allocator));)
        fault = allocator->index.credit_bytes > allocator->max_free
                    ? "an allocator exceeds its max_free"
                    : tn_index_verify(&allocator->index);
    if (!fault &&
        tn_cache_totals().credit_bytes + tn_central_totals().credit_bytes != tn_budget_granted())
        fault = "the caches' credit is not what the budget granted";
    return fault;
}
