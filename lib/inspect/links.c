#include "inspect/links.h"

#include "pool/siblings.h"

/* A header also shows no older sibling in the slot, and on its way there or from there. One that is
 * used again and again passes through such states between two reads, and a thread may sleep in any
 * of them. So the end of a list is believed only after this many looks, each of which finds the
 * pool linked and then finds it last. A header that keeps changing survives a look less than one
 * time in three. */
enum { LOOKS = 10, MAX_LOOKS = 64 };

static uintptr_t word_of(const struct tn_list_name *list, bool is_slot)
{
    const uintptr_t children = list->lane == 0 ? list->parent + offsetof(tarn_pool, head.children)
                                               : list->lanes + list->lane * sizeof(struct tn_lane);
    return children +
           (is_slot ? offsetof(struct tarn_children, slot) : offsetof(struct tarn_children, list));
}

static uintptr_t read_link(struct tn_source *source, uintptr_t address)
{
    uintptr_t word;
    return source->read(source, address, &word, sizeof word) ? word & ~TN_LIST_LOCKED
                                                             : TN_LINK_UNKNOWN;
}

uintptr_t tn_link_to_newest(struct tn_source *source, const struct tn_list_name *list)
{
    return read_link(source, word_of(list, list->is_slot));
}

bool tn_sight_on_list(struct tn_source *source, const struct tn_list_name *list, uintptr_t address,
                      struct tn_sighting *seen)
{
    return tn_sight(source, address, seen) && (uintptr_t)seen->header.parent == list->parent &&
           seen->header.lane == list->lane;
}

static bool links_to(struct tn_source *source, const struct tn_list_name *list, uintptr_t from,
                     uintptr_t to, struct tn_sighting *seen)
{
    return tn_sight_on_list(source, list, from, seen) && (uintptr_t)seen->header.older == to;
}

static bool is_in_slot(struct tn_source *source, const struct tn_list_name *list, uintptr_t pool)
{
    return read_link(source, word_of(list, true)) == pool;
}

/* A destroyed neighbour is a witness only while it waits in a backlog. One with no sign of use may
 * be half made, with the link of its last life, and about to take the slot from the pool. */
static bool is_linked(struct tn_source *source, const struct tn_list_name *list,
                      const struct tn_sighting *seen, bool is_newest)
{
    if (is_newest)
        return tn_link_to_newest(source, list) == seen->address;
    struct tn_sighting newer;
    if (!links_to(source, list, (uintptr_t)seen->header.newer, seen->address, &newer))
        return false;
    if (!tn_sighting_is_alive(&newer))
        return tn_pool_is_gone(&newer.header) && !is_in_slot(source, list, seen->address);
    return tn_pool_has(&newer.header, TN_POOL_TAGGED) || tn_pool_used_bytes(&newer.header) > 0 ||
           !is_in_slot(source, list, seen->address);
}

static void foresee_looks(struct tn_source *source, const struct tn_list_name *list,
                          const struct tn_sighting *seen, bool is_newest)
{
    struct tn_extent look[] = {{(uintptr_t)seen->header.newer, sizeof seen->stretched_header},
                               {seen->address, sizeof seen->stretched_header}};
    if (is_newest)
        look[0] = (struct tn_extent){word_of(list, false), sizeof(uintptr_t)};
    if (source->foresee)
        source->foresee(source, look, LOOKS);
}

static bool is_last(struct tn_source *source, const struct tn_list_name *list,
                    const struct tn_sighting *seen)
{
    const bool is_alive = tn_sighting_is_alive(seen);
    if (!is_alive && !tn_pool_is_gone(&seen->header))
        return false;
    struct tn_sighting again;
    /* A layer's pools use no slots, and a tag shows that the pool has been linked. */
    if (is_alive && tn_pool_has(&seen->header, TN_POOL_LAYERED) &&
        tn_pool_has(&seen->header, TN_POOL_TAGGED))
        return links_to(source, list, seen->address, 0, &again) &&
               tn_pool_has(&again.header, TN_POOL_TAGGED);

    bool is_newest = tn_link_to_newest(source, list) == seen->address;
    foresee_looks(source, list, seen, is_newest);
    for (unsigned looks = 0, passed = 0; looks < MAX_LOOKS; looks++, seen = &again) {
        if (source->refresh)
            source->refresh(source);
        const tarn_pool *const newer = seen->header.newer;
        const bool was_linked = is_linked(source, list, seen, is_newest);
        if (!was_linked) {
            if (!is_alive || is_in_slot(source, list, seen->address))
                return false;
            is_newest = tn_link_to_newest(source, list) == seen->address;
        }
        if (!links_to(source, list, seen->address, 0, &again) ||
            tn_sighting_is_alive(&again) != is_alive)
            return false;
        /* Neighbours that come and go too fast to be read still leave their trace. */
        if ((was_linked || again.header.newer != newer) && ++passed == LOOKS)
            return true;
    }
    return false;
}

uintptr_t tn_link_to_older(struct tn_source *source, const struct tn_list_name *list,
                           const struct tn_sighting *seen)
{
    if (list->is_slot)
        return 0;
    const uintptr_t older = (uintptr_t)seen->header.older;
    return older || source->is_frozen || is_last(source, list, seen) ? older : TN_LINK_UNKNOWN;
}

enum tn_link_outcome tn_link_follow(struct tn_source *source, const struct tn_list_name *list,
                                    uintptr_t link, struct tn_sighting *seen)
{
    uintptr_t dead = 0;
    for (struct tn_loop_guard guard = {}; link; link = tn_link_to_older(source, list, seen)) {
        if (tn_loop_is_closed(&guard, link) || !tn_sight_on_list(source, list, link, seen))
            return TN_LINK_BROKEN;
        /* A block with no owner may only look like a header, so its link needs a witness. A living
         * pool's is taken as it was read: behind pools that change fast, no witness would be in
         * time. */
        struct tn_sighting again;
        if (dead && (uintptr_t)seen->header.newer != dead &&
            !links_to(source, list, dead, link, &again))
            return TN_LINK_BROKEN;
        if (tn_sighting_is_alive(seen))
            return TN_LINK_FOUND;
        dead = link;
    }
    return TN_LINK_ENDED;
}
