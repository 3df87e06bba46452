/* A pool as it was seen through a source. Its user may have been changing it, so the fields of a
 * copy need not agree with each other; and the memory may have become something else. */
#ifndef TN_INSPECT_SIGHTING_H
#define TN_INSPECT_SIGHTING_H

#include "inspect/source.h"
#include "pool/extra.h"

struct tn_sighting {
    uintptr_t address;
    union {
        struct tarn_pool header;
        char stretched_header[TARN_POOL_HEADER_BYTES + TARN_FLAGS_STRETCH];
    };

    /* tn_sight_details fills in the rest. */
    bool has_extra;
    struct tn_extra extra;
    uintptr_t site; /* of its creation, if it is checked; else 0 */
    size_t allocations;
};

/* Copies the header. It fails unless that looks like a pool's, alive or destroyed. */
bool tn_sight(struct tn_source *source, uintptr_t address, struct tn_sighting *seen);

bool tn_sighting_is_alive(const struct tn_sighting *seen);

/* Copies what lies outside the header. It fails if there is an extra that cannot be had. */
bool tn_sight_details(struct tn_source *source, struct tn_sighting *seen);

/* The calls below need the details. */

/* The figures of the pool alone. */
tarn_pool_stats tn_sighting_figures(const struct tn_sighting *seen);
void tn_figures_add(tarn_pool_stats *sum, const tarn_pool_stats *part);

/* These texts lie in the sighting. NULL means that the pool has none. */
const char *tn_sighting_tag(const struct tn_sighting *seen);
const char *tn_sighting_uuid(const struct tn_sighting *seen);

/* Its own limit, or TARN_UNLIMITED. */
size_t tn_sighting_limit(const struct tn_sighting *seen);

/* The address of its lanes, or 0. */
uintptr_t tn_sighting_lanes(const struct tn_sighting *seen);

/* Notices that a path of addresses has come round, in constant space. Zeroed, it is ready. */
struct tn_loop_guard {
    uintptr_t landmark;
    size_t steps;
};

/* Takes the path's next address, which is not 0. A loop is noticed within a few laps. */
static inline bool tn_loop_is_closed(struct tn_loop_guard *guard, uintptr_t address)
{
    if (address == guard->landmark)
        return true;
    guard->steps++;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->landmark = address;
    return false;
}

/* A pool's nodes, newest first. */
struct tn_node_cursor {
    uintptr_t pool;
    uintptr_t next;
    struct tn_loop_guard guard;
    uintptr_t node; /* these two are set by each step */
    size_t bytes;
};

static inline struct tn_node_cursor tn_sighting_nodes(const struct tn_sighting *seen)
{
    return (struct tn_node_cursor){.pool = seen->address,
                                   .next = (uintptr_t)seen->header.block.next};
}

/* Fails at the end of the chain, and at a node that is no longer the pool's. */
bool tn_node_cursor_step(struct tn_source *source, struct tn_node_cursor *cursor);

#endif
