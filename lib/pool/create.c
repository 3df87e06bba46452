/* Making pools. */
#include "pool/extra.h"
#include "pool/limit.h"
#include "pool/sampling.h"
#include "pool/siblings.h"
#include "pool/sizing.h"
#include "pool/trim.h"
#include "pool/watch.h"

/* What a new pool is to be. */
struct traits {
    union {
        tarn_allocator *allocator;
        struct tn_foreign_allocator *foreign_allocator;
    };
    void (*oom_handler)(void);
    struct tn_limit *limit;
    const void *site;
    uint8_t flags;
    size_t hint_key;
};

/* Children with these flags need more than a block and a link. */
#define DEMANDING_FLAGS (TN_POOL_LIMITED | TN_POOL_WATCHED)

TN_FAST struct traits inherit(const tarn_pool *parent, const void *site)
{
    return (struct traits){.allocator = parent->allocator,
                           .oom_handler = TN_LOAD(parent->oom_handler),
                           .limit = parent->limit,
                           .site = site,
                           .flags = TN_LOAD(parent->flags) & TN_POOL_INHERITED,
                           .hint_key = tn_sizing_key(parent, site)};
}

/* Sets every field but those that linking sets. The order keeps few values in registers. */
TN_FAST tarn_pool *build(struct tn_thread *self, struct tn_block *block, size_t size_class,
                         struct traits traits)
{
    tarn_pool *const pool = tn_pool_in(block);
    block->next = NULL;
    block->owner = pool;
    TN_POOL_ZERO(pool, head.cleanups, oom_handler);
    atomic_init(&pool->oom_handler, traits.oom_handler);
    TN_POOL_ZERO(pool, flags, older_sibling);
    pool->hint_key = (uint8_t)traits.hint_key;
    pool->size_class = (uint8_t)size_class;
    if (traits.flags) {
        pool->limit = traits.limit;
        pool->allocator = traits.allocator;
        atomic_init(&pool->flags, traits.flags);
    }
    const bool owns_list =
        !(traits.flags & TN_POOL_ORDERED) && !TN_LOAD(self->size_hints[traits.hint_key].travels);
    atomic_init(&pool->list_owner, TN_LIKELY(owns_list) ? self : NULL);
    const size_t bytes = tn_class_bytes[size_class];
    atomic_init(&pool->held_bytes, bytes);
    tn_pool_open_first_block(pool, bytes);
    return pool;
}

static unsigned choose_class(struct tn_thread *self, tarn_pool *list, size_t hint_key)
{
    struct tn_size_hint *const hint = &self->size_hints[hint_key];
    if (!self->cache.bins[TN_LOAD(hint->first_class)].first && TN_LOAD(list->list_owner) == self &&
        TN_LOAD(list->queue))
        tn_siblings_drain(self, list);
    /* With the bin still empty, pools may be piling up, and there are no deaths to learn from. */
    if (!self->cache.bins[TN_LOAD(hint->first_class)].first)
        tn_siblings_review_newest(self, list, hint_key);
    return TN_LOAD(hint->first_class);
}

/* Takes the first block, counted against the limits. On failure, says whether trimming can help. */
static tarn_pool *take_and_build(struct tn_thread *self, tarn_pool *list, struct traits traits,
                                 bool *is_over_limit)
{
    const bool is_watched = traits.flags & TN_POOL_WATCHED;
    unsigned size_class =
        is_watched ? TN_WATCH_SIZE_CLASS : choose_class(self, list, traits.hint_key);
    if (!tn_limit_charge(traits.limit, NULL, tn_class_bytes[size_class])) {
        size_class = is_watched ? size_class : 0;
        if ((*is_over_limit = !tn_limit_charge(traits.limit, NULL, tn_class_bytes[size_class])))
            return NULL;
    }
    struct tn_block *const block = tn_cache_take_small(&self->cache, size_class);
    tarn_pool *const pool = block ? build(self, block, size_class, traits) : NULL;
    if (pool && is_watched)
        tn_watch_begin(pool, traits.site);
    if (pool && tn_siblings_add(self, list, pool))
        return pool;
    tn_limit_refund(traits.limit, NULL, tn_class_bytes[size_class]);
    return NULL;
}

static tarn_pool *try_create(tarn_pool *parent, struct traits traits, bool *is_over_limit)
{
    if ((traits.flags & TN_POOL_WATCHED) && !tn_watch_settle())
        traits.flags &= (uint8_t)~TN_POOL_WATCHED;
    struct tn_thread *const self = tn_thread_enter();
    tarn_pool *const list = tn_siblings_choose_list(self, parent);
    if (tn_thread_is_cut_off(self) && (traits.flags & TN_POOL_HOLDS_ALLOCATOR))
        traits.flags &= (uint8_t) ~(TN_POOL_HOLDS_ALLOCATOR | TN_POOL_EXPLICIT);
    tarn_pool *const pool = list ? take_and_build(self, list, traits, is_over_limit) : NULL;
    if (pool && (traits.flags & TN_POOL_HOLDS_ALLOCATOR))
        tn_explicit_hold(self, traits.allocator);
    tn_thread_leave(self);
    return pool ? tn_sampling_open(pool) : NULL;
}

TN_SLOW static tarn_pool *create_generally(tarn_pool *parent, const struct traits *traits)
{
    tn_watch_check_use(parent);
    bool is_over_limit = false;
    tarn_pool *pool = try_create(parent, *traits, &is_over_limit);
    if (!pool && !is_over_limit) {
        tn_trim();
        pool = try_create(parent, *traits, &is_over_limit);
    }
    if (pool && tn_is_watched(pool) && !tn_extra_try_get(pool)) {
        tarn_pool_destroy(pool);
        pool = NULL;
    }
    if (!pool && !(traits->flags & TN_POOL_FOREIGN))
        return tn_pool_fail(parent, TN_SMALLEST_CLASS_BYTES);
    return pool;
}

TN_SLOW static tarn_pool *create_inheriting(tarn_pool *parent, const void *site)
{
    const struct traits traits = inherit(parent, site);
    return create_generally(parent, &traits);
}

/* For a list whose parent is not watched, so the site matters only for its key. */
TN_SLOW static tarn_pool *create_by_key(tarn_pool *list, size_t hint_key)
{
    tarn_pool *const parent = tn_pool_of_list(list);
    struct traits traits = inherit(parent, NULL);
    traits.hint_key = hint_key;
    return create_generally(parent, &traits);
}

/* Returns a pool that is on no list yet, or NULL if the bin is empty. */
TN_FAST tarn_pool *build_from_bin(struct tn_thread *self, struct traits traits)
{
    const size_t size_class = TN_LOAD(self->size_hints[traits.hint_key].first_class);
    struct tn_block *const block = tn_cache_pop_small(&self->cache, (unsigned)size_class);
    return TN_LIKELY(block) ? build(self, block, size_class, traits) : NULL;
}

/* The common case, on a list that the caller may change, with no mail and no resting pool. Returns
 * NULL if the bin is empty. */
TN_FAST tarn_pool *create_quickly(struct tn_thread *self, tarn_pool *list, struct traits traits)
{
    tarn_pool *const pool = build_from_bin(self, traits);
    if (TN_LIKELY(pool))
        tn_siblings_link_before(list, pool, TN_LOAD(list->first_child));
    return pool;
}

/* The steps of a native create follow. In each the caller has entered, and the last leaves. They
 * are separate functions, joined by jumps, so that each saves few registers or none. */

TN_FAST tarn_pool *leave_with(struct tn_thread *self, tarn_pool *pool, tarn_pool *list,
                              size_t hint_key)
{
    tn_gate_leave(&self->gate);
    return TN_LIKELY(pool) ? tn_sampling_open_as(self, pool) : create_by_key(list, hint_key);
}

TN_SLOW static tarn_pool *create_in_new_block(tarn_pool *list, size_t hint_key,
                                              struct tn_thread *self, void (*oom_handler)(void))
{
    const struct traits traits = {.oom_handler = oom_handler, .hint_key = hint_key};
    return leave_with(self, create_quickly(self, list, traits), list, hint_key);
}

/* For a parent with no flags. */
TN_FAST tarn_pool *create_plainly(tarn_pool *parent, size_t hint_key, struct tn_thread *self,
                                  tarn_pool *list)
{
    tarn_pool *const resting = tn_siblings_resting(list);
    if (TN_UNLIKELY(!resting))
        return create_in_new_block(list, hint_key, self, TN_LOAD(parent->oom_handler));
    if (TN_UNLIKELY(resting->hint_key != hint_key))
        return leave_with(self, NULL, list, hint_key);
    TN_STORE(resting->oom_handler, TN_LOAD(parent->oom_handler));
    TN_STORE(resting->state, TN_POOL_ALIVE);
    return leave_with(self, resting, list, hint_key);
}

TN_SLOW static tarn_pool *create_with_allocator(tarn_pool *parent, const void *site,
                                                struct tn_thread *self, tarn_pool *list)
{
    struct traits traits = inherit(parent, site);
    traits.flags = TN_POOL_EXPLICIT; /* tells the compiler what is already so */
    return leave_with(self, tn_siblings_resting(list) ? NULL : create_quickly(self, list, traits),
                      list, traits.hint_key);
}

/* For a list that takes finding, and for flags to inherit. */
TN_SLOW static tarn_pool *create_with_care(tarn_pool *parent, const void *site,
                                           struct tn_thread *self)
{
    tarn_pool *const list = tn_siblings_own_list(self, parent);
    if (TN_UNLIKELY(!list || TN_LOAD(list->has_mail) || tn_pool_has(parent, DEMANDING_FLAGS))) {
        tn_gate_leave(&self->gate);
        return create_inheriting(parent, site);
    }
    if (TN_UNLIKELY(tn_pool_has(parent, TN_POOL_EXPLICIT)))
        return create_with_allocator(parent, site, self, list);
    return create_plainly(parent, tn_sizing_key(parent, site), self, list);
}

TN_FAST tarn_pool *create(tarn_pool *parent, const void *site)
{
    struct tn_thread *const self = tn_thread_try_enter();
    if (TN_UNLIKELY(!self))
        return create_inheriting(parent, site);
    if (TN_UNLIKELY(TN_LOAD(parent->list_owner) != self ||
                    (TN_LOAD(parent->flags) | TN_LOAD(parent->has_mail))))
        return create_with_care(parent, site, self);
    return create_plainly(parent, tn_sizing_key(parent, site), self, parent);
}

tarn_pool *tarn_pool_create(tarn_pool *parent)
{
    return create(tn_pool_or_world(parent), __builtin_return_address(0));
}

tarn_pool *tarn_pool_create_with(tarn_pool *parent, tarn_allocator *allocator)
{
    parent = tn_pool_or_world(parent);
    if (!allocator || allocator == tarn_pool_allocator(parent))
        return create(parent, __builtin_return_address(0));
    struct traits traits = inherit(parent, __builtin_return_address(0));
    traits.allocator = tn_allocator_if_explicit(allocator);
    traits.flags &= (uint8_t)~TN_POOL_EXPLICIT;
    if (traits.allocator)
        traits.flags |= TN_POOL_EXPLICIT | TN_POOL_HOLDS_ALLOCATOR;
    return create_generally(parent, &traits);
}

#define FOREIGN_FLAGS (TN_POOL_FOREIGN | TN_POOL_ORDERED)

TN_SLOW static tarn_pool *create_foreign_generally(tarn_pool *parent,
                                                   struct tn_foreign_allocator *allocator,
                                                   int (*oom_handler)(int error), const void *site)
{
    parent = tn_pool_or_world(parent);
    struct traits traits = inherit(parent, site);
    traits.foreign_allocator = allocator;
    traits.oom_handler = (void (*)(void))oom_handler;
    traits.flags |= FOREIGN_FLAGS;
    return create_generally(parent, &traits);
}

TN_SLOW static tarn_pool *link_shared_and_leave(tarn_pool *parent, tarn_pool *pool,
                                                struct tn_thread *self)
{
    tn_siblings_add(self, parent, pool);
    tn_gate_leave(&self->gate);
    return tn_sampling_open_as(self, pool);
}

tarn_pool *tn_foreign_create(tarn_pool *parent, struct tn_foreign_allocator *allocator,
                             int (*oom_handler)(int error), const void *site)
{
    struct tn_thread *self;
    if (TN_UNLIKELY(!parent || tn_pool_has(parent, DEMANDING_FLAGS) ||
                    !(self = tn_thread_try_enter())))
        return create_foreign_generally(parent, allocator, oom_handler, site);
    tarn_pool *const pool =
        build_from_bin(self, (struct traits){.foreign_allocator = allocator,
                                             .oom_handler = (void (*)(void))oom_handler,
                                             .flags = FOREIGN_FLAGS,
                                             .hint_key = tn_sizing_key(parent, site)});
    if (TN_UNLIKELY(!pool)) {
        tn_gate_leave(&self->gate);
        return create_foreign_generally(parent, allocator, oom_handler, site);
    }
    if (TN_UNLIKELY(tn_foreign_is_shared(parent)))
        return link_shared_and_leave(parent, pool, self);
    tn_siblings_link_before(parent, pool, TN_LOAD(parent->first_child));
    tn_gate_leave(&self->gate);
    return tn_sampling_open_as(self, pool);
}
