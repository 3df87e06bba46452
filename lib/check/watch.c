/* Who a checked pool is, and who is using it. */
#include "check/watch_state.h"

#include <pthread.h>

static bool is_alive(const tarn_pool *pool)
{
    return pool == &tn_world || TN_LOAD(tn_watch_of(pool)->life) == TN_WATCH_ALIVE;
}

struct tn_identity tn_watch_identify(const tarn_pool *pool)
{
    const struct tn_watch *const watch = tn_watch_of(pool);
    if (!is_alive(pool))
        return TN_LOAD(watch->life) == TN_WATCH_DESTROYED ? watch->remains : (struct tn_identity){};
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
        tn_report_fault(fault, &identity, nullptr);
    }
}

static void tear(struct tn_watch *watch)
{
    watch->is_torn = true;
    watch->room = (struct tn_strip){};
    watch->spare_cleanups = nullptr;
}

/* Relaxed, so that it orders nothing and hides no race from ThreadSanitizer. */
struct tn_watch *tn_watch_claim(tarn_pool *pool)
{
    tn_pool_check_use(pool);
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

/* In a raw node the owner's word may be the program's own, but no chain leads to such a node. */
const tarn_pool *tn_watch_owner_of(struct tn_block *block)
{
    const tarn_pool *const owner = block->owner;
    if (!owner || tn_pages_block_of(owner) != (const void *)owner || owner->block.owner != owner)
        return nullptr;
    if (block == &owner->block || block == (void *)tn_extra_of(owner))
        return owner;
    const struct tn_block *const newer = (const struct tn_block *)tn_node_of(block)->back;
    return newer && tn_pages_block_of(newer) == newer && newer->owner == owner ? owner : nullptr;
}

bool tn_watch_owns(const tarn_pool *pool, const void *address)
{
    struct tn_block *const block = tn_pages_block_of(address);
    return block && tn_watch_owner_of(block) == pool;
}
