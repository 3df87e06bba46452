#include "pool/foreign.h"

#include "pool/trim.h"

static void *try_take_record(void)
{
    struct tn_thread *const self = tn_thread_enter();
    struct tn_block *const block = tn_cache_take_small(&self->cache, 0);
    if (block)
        *block = (struct tn_block){0};
    tn_thread_leave(self);
    return block ? block + 1 : NULL;
}

void *tn_foreign_take_record(void)
{
    void *const record = try_take_record();
    if (record)
        return record;
    tn_trim();
    return try_take_record();
}

void tn_foreign_give_record(void *record)
{
    struct tn_thread *const self = tn_thread_enter();
    tn_cache_give_small(&self->cache, 0, (struct tn_block *)record - 1);
    tn_thread_leave(self);
}
