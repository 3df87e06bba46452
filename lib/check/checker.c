/* The life of a checked pool, and the checker's table of hooks. */
#include "check/quarantine.h"
#include "check/watch_state.h"
#include "pool/wipe.h"

static void begin(tarn_pool *pool, const void *site)
{
    struct tn_watch *const watch = tn_watch_of(pool);
    *watch =
        (struct tn_watch){.life = TN_WATCH_ALIVE, .site = site, .room = tn_watch_first_strip(pool)};
    tn_strip_open(watch->room);
    tn_watch_shut_window(pool, 0);
}

/* It also gives up the room in any node, since those are about to go. */
static void empty_first_block(tarn_pool *pool)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    const struct tn_strip strip = tn_watch_first_strip(pool);
    if (!watch->is_torn) {
        tn_watch_report(pool, tn_strip_check(strip));
        tn_strip_free_all(strip, tn_pool_has(pool, TN_POOL_WIPED));
    }
    if (watch->room.end != strip.end)
        watch->room = (struct tn_strip){};
    watch->spare_cleanups = nullptr;
    TN_STORE(watch->allocations, 0);
    tn_watch_unclaim(watch);
}

/* What released memory says of its pool. A wiped pool's tag may be a secret. */
static struct tn_identity epitaph_of(const tarn_pool *pool)
{
    struct tn_identity identity = tn_watch_identify(pool);
    tn_wipe_if_asked(pool, identity.tag, sizeof identity.tag);
    return identity;
}

static void wipe_strip(const tarn_pool *pool, struct tn_strip strip)
{
    tn_wipe_if_asked(pool, strip.start, (size_t)(strip.end - strip.start));
}

static void take_nodes(struct tn_thread *self, const tarn_pool *pool, struct tn_block *chain)
{
    const struct tn_identity identity = epitaph_of(pool);
    while (chain) {
        tarn_memnode *const node = tn_node_of(chain);
        chain = chain->next;
        if (!tn_watch_of(pool)->is_torn)
            tn_watch_report(pool, tn_strip_check(tn_watch_node_strip(node)));
        wipe_strip(pool, tn_watch_node_strip(node));
        tn_quarantine_node(self, node, &identity);
    }
}

static void entomb(tarn_pool *pool)
{
    struct tn_watch *const watch = tn_watch_of(pool);
    const struct tn_identity identity = epitaph_of(pool);
    TN_STORE(watch->life, TN_WATCH_DESTROYED);
    TN_KEEP_ORDER();
    watch->remains = identity;
    wipe_strip(pool, tn_watch_first_strip(pool));
    tn_strip_kill(tn_watch_first_strip(pool));
}

static void report_slip(const tarn_pool *pool, const char *slip)
{
    tn_watch_report(pool, (struct tn_fault){.name = slip});
}

const struct tn_checker tn_checker = {.first_block_bytes = TN_WATCH_FIRST_BLOCK_BYTES,
                                      .begin = begin,
                                      .rewind = empty_first_block,
                                      .take_nodes = take_nodes,
                                      .entomb = entomb,
                                      .take_first_block = tn_quarantine_header,
                                      .give_up = tn_quarantine_empty,
                                      .report_slip = report_slip,
                                      .allocate = tn_watch_allocate,
                                      .capacity = tn_watch_capacity,
                                      .resize = tn_watch_resize,
                                      .free = tn_watch_free,
                                      .add_cleanup = tn_watch_add_cleanup,
                                      .cleanup_record = tn_watch_cleanup_record,
                                      .cancel_cleanup = tn_watch_cancel_cleanup};

void tarn_check_lifetime(const tarn_pool *holder, const void *address)
{
    struct tn_block *const block =
        tn_pool_is_checked(tn_pool_or_world(holder)) ? tn_pages_block_of(address) : nullptr;
    if (holder)
        tn_pool_check_use(holder);
    const tarn_pool *const owner = block ? tn_watch_owner_of(block) : nullptr;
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
    const struct tn_identity keeper = holder ? tn_watch_identify(holder) : (struct tn_identity){};
    tn_report_fault(fault, &target, holder ? &keeper : nullptr);
}
