#include "pool/extra.h"

#include "pool/sampling.h"
#include "pool/trim.h"
#include "pool/watch.h"

static void forget_contents(struct tn_extra *extra)
{
    extra->pre_cleanups = NULL;
    extra->data = NULL;
    extra->processes = NULL;
}

static struct tn_extra *attach_extra(tarn_pool *pool)
{
    struct tn_thread *const self = tn_thread_enter();
    struct tn_extra *const extra = (struct tn_extra *)tn_cache_take_small(&self->cache, 0);
    if (extra) {
        /* Zeroing the texts too would take a slow string instruction. */
        extra->block = (struct tn_block){0};
        extra->limit = (struct tn_limit){0};
        extra->has_tag = false;
        extra->tag[0] = extra->uuid[0] = '\0';
        extra->foreign_state = NULL;
        forget_contents(extra);
        extra->sampling = (struct tn_pool_sampling){0};
        TN_KEEP_ORDER();
        pool->extra = extra;
    }
    tn_thread_leave(self);
    return extra;
}

struct tn_extra *tn_extra_try_get(tarn_pool *pool)
{
    tn_watch_check_use(pool);
    if (!pool->extra && !attach_extra(pool)) {
        tn_trim();
        attach_extra(pool);
    }
    if (pool->extra)
        pool->extra->sampling.is_sole_user = false;
    return pool->extra;
}

struct tn_extra *tn_extra_get(tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_try_get(pool);
    return extra ? extra : tn_pool_fail(pool, sizeof *extra);
}

void tn_extra_clear(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_extra *const extra = pool->extra;
    forget_contents(extra);
    tn_sampling_clear(self, extra);
    if (extra->sampling.is_sole_user)
        tn_extra_release(self, pool);
}

void tn_extra_release(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_extra *const extra = pool->extra;
    tn_sampling_clear(self, extra);
    pool->extra = NULL;
    TN_KEEP_ORDER();
    tn_cache_free_small(&self->cache, 0, &extra->block);
}
