#include "pool/extra.h"

#include "pool/nodes.h"
#include "pool/wipe.h"

/* Returns a block that belongs to the pool, with `zeroed_bytes` at its start, or NULL. */
TN_FAST void *take_block(struct tn_thread **self, tarn_pool *pool, size_t bytes,
                         size_t zeroed_bytes)
{
    struct tn_block *block = pool->limit ? nullptr : tn_cache_pop(tn_cache_of(*self), bytes);
    if (!block)
        block = (struct tn_block *)tn_nodes_take(self, pool->limit, nullptr,
                                                 &(struct tn_node_request){.bytes = bytes});
    if (block) {
        memset(block, 0, zeroed_bytes);
        block->owner = pool;
    }
    return block;
}

static void give_block(struct tn_thread *self, const tarn_pool *pool, void *block, size_t bytes)
{
    if (pool->limit)
        tn_limit_refund(pool->limit, bytes);
    tn_thread_cache_give_block(self, block, bytes);
}

/* The user and a thread that wants lanes may both get here at once. */
static struct tn_extra *make_extra(struct tn_thread **self, tarn_pool *pool)
{
    struct tn_extra *const made =
        take_block(self, pool, TN_EXTRA_BYTES, offsetof(struct tn_extra, limit));
    if (!made)
        return tn_extra_of(pool);
    made->limit = (struct tn_limit){};
    made->uuid[0] = '\0';
    tn_race_note_release(&pool->head.extra);
    if (!__atomic_compare_exchange_n(&pool->head.extra, &(void *){nullptr}, made, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        give_block(*self, pool, made, TN_EXTRA_BYTES);
    return tn_extra_of(pool);
}

static struct tn_extra *get_extra(tarn_pool *pool, bool is_optional)
{
    tn_pool_check_use(pool);
    struct tn_extra *extra = tn_extra_of(pool);
    if (extra) {
        tn_race_note_acquire(&pool->head.extra);
        return extra;
    }
    struct tn_thread *self = tn_thread_enter();
    if (!is_optional || tn_limit_leeway(pool->limit).room_bytes >= TN_EXTRA_BYTES)
        extra = make_extra(&self, pool);
    tn_thread_leave(self);
    return extra;
}

struct tn_extra *tn_extra_try_get(tarn_pool *pool)
{
    return get_extra(pool, true);
}

struct tn_extra *tn_extra_take(tarn_pool *pool)
{
    return get_extra(pool, false);
}

struct tn_extra *tn_extra_get(tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_take(pool);
    return extra ? extra : tn_pool_fail(pool, TN_EXTRA_BYTES);
}

void tn_extra_add_lanes(struct tn_thread **self, tarn_pool *pool)
{
    if (tn_limit_leeway(pool->limit).room_bytes / TN_LIMIT_GENEROUS_PARTS < TN_LANES_BYTES)
        return;
    struct tn_extra *const extra = tn_extra_of(pool) ? tn_extra_of(pool) : make_extra(self, pool);
    if (!extra || TN_LOAD(extra->lanes))
        return;
    struct tn_lanes *const lanes = take_block(self, pool, TN_LANES_BYTES, TN_LANES_BYTES);
    tn_race_note_release(&pool->head.extra);
    if (lanes &&
        !atomic_compare_exchange_strong(&extra->lanes, &(struct tn_lanes *){nullptr}, lanes))
        give_block(*self, pool, lanes, TN_LANES_BYTES);
}

static void release_lanes(struct tn_thread *self, tarn_pool *pool, struct tn_extra *extra)
{
    struct tn_lanes *const lanes = TN_LOAD(extra->lanes);
    TN_STORE(extra->lanes, nullptr);
    if (lanes)
        give_block(self, pool, lanes, TN_LANES_BYTES);
}

void tn_extra_clear(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_of(pool);
    TN_ASSERT(!extra->attachments);
    if (!tn_pool_has(pool, TN_POOL_LONG_TAG | TN_POOL_OWNS_ALLOCATORS) &&
        !tn_pool_has_own_limit(pool) && !extra->uuid[0]) {
        tn_extra_release(self, pool);
        return;
    }
    release_lanes(self, pool, extra);
    extra->pre_cleanups = nullptr;
    memset(extra->holes, 0, sizeof extra->holes);
}

void tn_extra_release(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_of(pool);
    release_lanes(self, pool, extra);
    TARN_STORE(pool->head.extra, nullptr);
    TN_KEEP_ORDER();
    if (pool->limit)
        tn_limit_refund(pool->limit, TN_EXTRA_BYTES);
    tn_limit_end(&extra->limit);
    tn_wipe_if_asked(pool, extra->tag, sizeof extra->tag);
    tn_thread_cache_give_block(self, &extra->block, TN_EXTRA_BYTES);
}
