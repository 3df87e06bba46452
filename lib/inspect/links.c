#include "inspect/links.h"

#include "pool/siblings.h"

/* A pool has no older sibling in three other states than as the last of its list: while it is being
 * made, in the slot, and once destroyed from there. A header that is used again and again passes
 * through them between two reads. Such a header survives a look (is_last) one time in four at best.
 */
enum { LOOKS = 8, MAX_LOOKS = 64 };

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

static bool is_linked(struct tn_source *source, const struct tn_list_name *list,
                      const struct tn_sighting *seen)
{
    struct tn_sighting newer;
    return tn_link_to_newest(source, list) == seen->address ||
           (links_to(source, list, (uintptr_t)seen->header.newer, seen->address, &newer) &&
            (tn_sighting_is_alive(&newer) || tn_pool_is_gone(&newer.header)));
}

/* While it moves from the slot to the list, a pool is in both. */
static bool is_only_in_slot(struct tn_source *source, const struct tn_list_name *list,
                            uintptr_t pool)
{
    return read_link(source, word_of(list, true)) == pool &&
           tn_link_to_newest(source, list) != pool;
}

static bool is_last(struct tn_source *source, const struct tn_list_name *list,
                    const struct tn_sighting *seen)
{
    const bool is_alive = tn_sighting_is_alive(seen);
    const bool is_made = is_alive && tn_pool_has(&seen->header, TN_POOL_TAGGED);
    struct tn_sighting again;
    /* A layer's pools use no slots. */
    if (is_made && tn_pool_has(&seen->header, TN_POOL_LAYERED))
        return links_to(source, list, seen->address, 0, &again) &&
               tn_pool_has(&again.header, TN_POOL_TAGGED);
    const struct tn_extent look[] = {{word_of(list, true), sizeof(uintptr_t)},
                                     {seen->address, sizeof seen->stretched_header}};
    if (source->foresee && is_alive)
        source->foresee(source, look, LOOKS);
    bool was_linked = is_made || !is_alive;
    for (unsigned looks = 1; looks <= MAX_LOOKS; looks++) {
        if (source->refresh)
            source->refresh(source);
        if ((is_alive ? is_only_in_slot(source, list, seen->address)
                      : !is_linked(source, list, seen)) ||
            !links_to(source, list, seen->address, 0, &again) ||
            tn_sighting_is_alive(&again) != is_alive ||
            (is_made && !tn_pool_has(&again.header, TN_POOL_TAGGED)))
            return false;
        if (looks < LOOKS)
            continue;
        if (was_linked)
            return true;
        /* A thread may be asleep in the middle of making it. Then no neighbour knows or changes it.
         */
        was_linked = again.header.newer != seen->header.newer || is_linked(source, list, &again);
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
                                    uintptr_t from, uintptr_t link, struct tn_sighting *seen)
{
    for (struct tn_loop_guard guard = {0}; link; link = tn_link_to_older(source, list, seen)) {
        if (tn_loop_is_closed(&guard, link) || !tn_sight_on_list(source, list, link, seen))
            return TN_LINK_BROKEN;
        /* The two directions also disagree halfway through the unlinking of a pool in between. */
        struct tn_sighting again;
        if (from && (uintptr_t)seen->header.newer != from &&
            !links_to(source, list, from, link, &again))
            return TN_LINK_BROKEN;
        if (tn_sighting_is_alive(seen))
            return TN_LINK_FOUND;
        from = link;
    }
    return TN_LINK_ENDED;
}
