/* The heap's public functions live in this tier, since dead pools on queues are free memory too. */
#include "pool/trim.h"

#include "allocator/reclaim.h"
#include "heap/budget.h"
#include "pool/quarantine.h"
#include "pool/siblings.h"

static void drain_queues(void)
{
    struct tn_thread *const self = tn_visit_begin(NULL);
    if (self) {
        tn_siblings_drain_all(self);
        tn_visit_end();
    }
}

size_t tn_trim(void)
{
    drain_queues();
    tn_quarantine_empty();
    return tn_reclaim_all();
}

size_t tarn_heap_trim(void)
{
    return tn_trim();
}

void tarn_heap_set_max_free(size_t bytes)
{
    drain_queues();
    tn_budget_fix_ceiling(bytes);
    tn_reclaim_excess();
}

size_t tarn_heap_max_free(void)
{
    /* Entering has the environment read, even before tarn's constructor has run. */
    struct tn_thread *const self = tn_thread_enter();
    const size_t bytes = tn_budget_ceiling();
    tn_thread_leave(self);
    return bytes;
}
