/* What the thread tier asks of this one. */
#include "pool/record.h"

#include "pool/backlog.h"
#include "pool/hooks.h"
#include "pool/warm.h"

/* Backlogs and warm pools are booked in the cache, so the quota tells of them too. */
static bool has_free_memory(struct tn_thread *record)
{
    return TN_LOAD(tn_cache_of(record)->quota_bytes) > 0;
}

static void shed(struct tn_thread *record)
{
    tn_backlog_drain(record);
    tn_warm_shed(record);
    tn_sizing_forget(record);
    tn_thread_cache_shed(record);
}

static void give_up_rest(struct tn_thread *self)
{
    tn_checker.give_up(self);
}

const struct tn_thread_hooks tn_thread_hooks = {has_free_memory, shed, give_up_rest};
