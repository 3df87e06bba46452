/* What the thread tier asks of this one. */
#include "pool/record.h"

#include "pool/backlog.h"
#include "pool/hooks.h"
#include "pool/sizing.h"

/* A backlog is booked in the cache, so the quota tells of both. */
static bool has_free_memory(struct tn_thread *record)
{
    return TN_LOAD(tn_cache_of(record)->quota_bytes) > 0;
}

static void shed(struct tn_thread *record)
{
    tn_backlog_drain(record);
    tn_sizing_forget(record);
    tn_thread_cache_shed(record);
}

static void give_up_rest(struct tn_thread *self)
{
    tn_checker.give_up(self);
}

const struct tn_thread_hooks tn_thread_hooks = {has_free_memory, shed, give_up_rest};
