/* A copy of trees of pools, to format while the program runs on. */
#ifndef TN_INSPECT_SNAPSHOT_H
#define TN_INSPECT_SNAPSHOT_H

#include "inspect/walker.h"
#include "text/report.h"

struct tn_pool_copy {
    struct tn_pool_copy *next;
    struct tn_pool_copy *parent; /* NULL at depth 0 */
    size_t number;               /* from 1 up, in the snapshot's order */
    size_t depth;
    const char *tag;    /* or NULL */
    const char *uuid;   /* or NULL */
    uintptr_t site;     /* of its creation, if it is checked; else 0 */
    size_t limit_bytes; /* its own limit, or TARN_UNLIMITED */
    size_t subtree_held_bytes;
    tarn_pool_stats own;
    struct tn_group *group; /* for groups.h */
    uint8_t kind;
};

/* Parents come before their children. The caller sets the first two fields, and zeroes the rest. */
struct tn_snapshot {
    struct tn_source *source;
    bool weighs_pools; /* whether to find resident_bytes, which takes a look at every node */

    struct tn_pool_copy *first;
    struct tn_pool_copy *last;
    size_t count;
    size_t resident_bytes;
    struct tn_omissions omissions;

    char *space; /* for further copies */
    size_t space_bytes;
};

/* Copies a subtree into the report's memory, or fails the report. If `top` is the source's
 * tn_world, it is itself left out. */
void tn_snapshot_add(struct tn_report *report, struct tn_snapshot *snapshot, uintptr_t top,
                     bool is_world);

/* The same for a subtree of this process, or all its pools for NULL. */
struct tn_snapshot tn_snapshot_take(struct tn_report *report, const tarn_pool *top,
                                    bool weighs_pools);

#endif
