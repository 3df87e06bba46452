/* Following a list of children (pool/siblings.h) without its lock.
 *
 * Pools join a list only at its newest end. So a link that a pool has had at any time during the
 * walk passes over no pool that lives throughout. If the pool was destroyed and its header used
 * again on the same list, the link merely leads back to pools that were seen before. */
#ifndef TN_INSPECT_LINKS_H
#define TN_INSPECT_LINKS_H

#include "inspect/sighting.h"

struct tn_list_name {
    uintptr_t parent;
    uintptr_t lanes; /* the parent's, or 0 */
    uint8_t lane;
    bool is_slot; /* the lane's slot, which counts as a list of at most one pool */
};

/* Stands for a link that could not be read or believed. No pool has this address. */
constexpr uintptr_t TN_LINK_UNKNOWN = 1;

/* The link to the list's newest pool; 0 if it is empty. */
uintptr_t tn_link_to_newest(struct tn_source *source, const struct tn_list_name *list);

/* The link from a pool of the list to the next older one; 0 if it is the last. */
uintptr_t tn_link_to_older(struct tn_source *source, const struct tn_list_name *list,
                           const struct tn_sighting *seen);

/* Like tn_sight, for a pool that claims to be on the list. */
bool tn_sight_on_list(struct tn_source *source, const struct tn_list_name *list, uintptr_t address,
                      struct tn_sighting *seen);

enum tn_link_outcome { TN_LINK_FOUND, TN_LINK_ENDED, TN_LINK_BROKEN };

/* Follows a link past destroyed pools to a living one. */
enum tn_link_outcome tn_link_follow(struct tn_source *source, const struct tn_list_name *list,
                                    uintptr_t link, struct tn_sighting *seen);

#endif
