/* The life of a watched pool. */
#include "pool/quarantine.h"
#include "pool/watch_state.h"

#include <pthread.h>

/* The `extra` of every destroyed pool, which keeps a second teardown off the fast paths. */
static struct tn_extra tombstone;

bool tn_watch_settle(void)
{
    const bool is_on = tn_checking_settle();
    if (!is_on)
        tn_pool_set_flags(&tn_world.pool, TN_POOL_WATCHED, false);
    return is_on;
}

static bool is_alive(const tarn_pool *pool)
{
    return pool == &tn_world.pool || TN_LOAD(tn_watch_of(pool)->life) == TN_WATCH_ALIVE;
}

static bool has_watch(const tarn_pool *pool)
{
    return tn_is_watched(pool) && pool != &tn_world.pool && is_alive(pool);
}

const void *tn_watch_site_of(const tarn_pool *pool)
{
    return has_watch(pool) ? tn_watch_of(pool)->site : NULL;
}

size_t tn_watch_allocation_count(const tarn_pool *pool)
{
    return has_watch(pool) ? TN_LOAD(tn_watch_of(pool)->allocations) : 0;
}

struct tn_identity tn_watch_identify(const tarn_pool *pool)
{
    const struct tn_watch *const watch = tn_watch_of(pool);
    if (!is_alive(pool))
        return TN_LOAD(watch->life) == TN_WATCH_DESTROYED ? watch->remains
                                                          : (struct tn_identity){0};
    struct tn_identity identity = {.site = watch->site};
    const char *const tag = tarn_pool_tag(pool);
    if (tag)
        memcpy(identity.tag, tag, strnlen(tag, sizeof identity.tag - 1));
    return identity;
}

void tn_watch_report(const tarn_pool *pool, struct tn_fault fault)
{
    if (fault.name) {
        const struct tn_identity identity = tn_watch_identify(pool);
        tn_report_fault(fault, &identity, NULL);
    }
}

/* A signal handler may meet a pool that the call it interrupted has half destroyed. */
void tn_watch_check_alive(const tarn_pool *pool, const char *fault)
{
    if (!is_alive(pool) && !tn_thread_is_interrupted())
        tn_watch_report(pool, (struct tn_fault){.name = fault});
}

static void tear(struct tn_watch *watch)
{
    watch->is_torn = true;
    watch->room = (struct tn_strip){0};
    watch->spare_cleanups = NULL;
}

/* Relaxed, so that it orders nothing and hides no race from ThreadSanitizer. */
struct tn_watch *tn_watch_claim(tarn_pool *pool)
{
    tn_watch_check_use(pool);
    struct tn_watch *const watch = tn_watch_of(pool);
    const uintptr_t caller = (uintptr_t)pthread_self();
    const uintptr_t other =
        atomic_exchange_explicit(&watch->claimant, caller, memory_order_relaxed);
    if (other == caller)
        tear(watch);
    else if (other)
        tn_watch_report(pool, (struct tn_fault){.name = "two threads in one pool at once"});
    return watch;
}

void tn_watch_unclaim(struct tn_watch *watch)
{
    TN_KEEP_ORDER();
    TN_STORE(watch->claimant, 0);
}

bool tn_watch_owns(const tarn_pool *pool, const void *address)
{
    const struct tn_block *const block = tn_pages_block_of(address);
    return block ? block->owner == pool : tn_watch_of(pool)->has_strays;
}

void tn_watch_begin(tarn_pool *pool, const void *site)
{
    struct tn_watch *const watch = tn_watch_of(pool);
    *watch = (struct tn_watch){.life = TN_WATCH_ALIVE,
                               .has_strays = !tn_pages_block_of(pool),
                               .site = site,
                               .room = tn_watch_first_strip(pool)};
    tn_strip_open(watch->room);
    tn_watch_shut_window(pool, 0);
}

/* Ends the life of what was allocated in the first block, and gives up the room in any other. */
static void empty_first_block(struct tn_thread *self, tarn_pool *pool, const char *fault_if_dead)
{
    if (tn_thread_is_cut_off(self)) {
        if (is_alive(pool))
            tear(tn_watch_of(pool));
        return;
    }
    if (!is_alive(pool))
        tn_watch_report(pool, (struct tn_fault){.name = fault_if_dead});
    struct tn_watch *const watch = tn_watch_claim(pool);
    const struct tn_strip strip = tn_watch_first_strip(pool);
    if (!watch->is_torn) {
        tn_watch_report(pool, tn_strip_check(strip));
        tn_strip_free_all(strip);
    }
    if (watch->room.end != strip.end)
        watch->room = (struct tn_strip){0};
    watch->spare_cleanups = NULL;
    TN_STORE(watch->allocations, 0);
    tn_watch_unclaim(watch);
}

void tn_watch_rewind(struct tn_thread *self, tarn_pool *pool)
{
    empty_first_block(self, pool, "destroy of a pool during its own clear");
    tn_watch_shut_window(pool, 0);
}

void tn_watch_end(struct tn_thread *self, tarn_pool *pool)
{
    empty_first_block(self, pool, "double destroy");
}

void tn_watch_entomb(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_watch *const watch = tn_watch_of(pool);
    const struct tn_identity identity = tn_watch_identify(pool);
    TN_STORE(watch->life, TN_WATCH_DESTROYED);
    TN_KEEP_ORDER();
    watch->remains = identity;
    if (pool->extra && pool->extra != &tombstone)
        tn_extra_release(self, pool);
    pool->extra = &tombstone;
    pool->head.spare_cleanups = NULL;
    tn_strip_kill(tn_watch_first_strip(pool));
}

void tn_watch_release_nodes(struct tn_thread *self, const tarn_pool *pool, struct tn_block *chain)
{
    if (tn_thread_is_cut_off(self))
        return;
    const struct tn_identity identity = tn_watch_identify(pool);
    while (chain) {
        tarn_memnode *const node = tn_node_of(chain);
        chain = chain->next;
        if (!tn_watch_of(pool)->is_torn)
            tn_watch_report(pool, tn_strip_check(tn_watch_node_strip(node)));
        tn_quarantine_node(self, node, &identity);
    }
}

void tarn_check_lifetime(const tarn_pool *holder, const void *address)
{
    const struct tn_block *const block =
        tn_is_watched(tn_pool_or_world(holder)) ? tn_pages_block_of(address) : NULL;
    if (holder)
        tn_watch_check_use(holder);
    const tarn_pool *const owner = block ? block->owner : NULL;
    if (!block || (owner && holder && tarn_pool_is_ancestor(owner, holder)))
        return;

    struct tn_fault fault = {.name = "pointer to memory that can die first", .address = address};
    struct tn_identity target;
    if (owner)
        target = tn_watch_identify(owner);
    else if (tn_quarantine_find(block, &target))
        fault.name = "pointer to released memory";
    else
        return;
    const struct tn_identity keeper = holder ? tn_watch_identify(holder) : (struct tn_identity){0};
    tn_report_fault(fault, &target, holder ? &keeper : NULL);
}
