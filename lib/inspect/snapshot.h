/* A copy of a subtree, to format while the program runs on. */
#ifndef TN_INSPECT_SNAPSHOT_H
#define TN_INSPECT_SNAPSHOT_H

#include "inspect/report.h"

#include <tarn/inspect.h>

struct tn_pool_copy {
    struct tn_pool_copy *parent; /* NULL at depth 0 */
    size_t depth;
    const char *tag;    /* or NULL */
    const char *uuid;   /* or NULL */
    const void *site;   /* of its creation, if it is watched */
    size_t limit_bytes; /* its own limit, or TARN_UNLIMITED */
    size_t subtree_held_bytes;
    tarn_pool_stats own;
    struct tn_group *group; /* for groups.h */
};

/* Parents come before their children. */
struct tn_snapshot {
    struct tn_pool_copy *pools;
    size_t count;
};

/* Copies the subtree, or every pool for NULL, into the report's memory; or fails the report. */
struct tn_snapshot tn_snapshot_take(struct tn_report *report, const tarn_pool *top);

#endif
