/* A snapshot folded by tag: pools with the same path of tags form one group. */
#ifndef TN_INSPECT_GROUPS_H
#define TN_INSPECT_GROUPS_H

#include "inspect/snapshot.h"

/* Deeper pools all join one last group, which bounds the width of a line. */
constexpr unsigned TN_GROUP_MAX_DEPTH = 32;

struct tn_group {
    struct tn_group *parent;
    struct tn_group *next_in_bucket;
    const struct tn_pool_copy *largest; /* the member whose subtree holds the most */
    bool is_told_by_origin;             /* it was folded with TN_BY_TAG_OR_ORIGIN */
    unsigned depth;                     /* of its members, up to TN_GROUP_MAX_DEPTH */
    tarn_pool_stats own;                /* of its members */
    tarn_pool_stats total;              /* with their descendants */
};

/* Parents come before their children. The first has no members, and is the parent of those at
 * depth 0. */
struct tn_groups {
    struct tn_group *all;
    size_t count;
};

enum tn_folding {
    TN_BY_TAG,
    TN_BY_TAG_OR_SITE /* untagged pools are told apart by their creation sites, if known */
    ,
    TN_BY_TAG_OR_ORIGIN /* the same, and otherwise by their kinds (pool/sizing.h) */
};

/* Makes the groups in the report's memory, or fails the report. */
struct tn_groups tn_groups_fold(struct tn_report *report, const struct tn_snapshot *snapshot,
                                enum tn_folding folding);

/* What stands for the group's tag if it has none, or NULL. */
const char *tn_group_placeholder(const struct tn_group *group);

struct tn_rank {
    size_t held_bytes;
    const struct tn_group *group;
};

enum tn_ranking { TN_BY_OWN_BYTES, TN_BY_TOTAL_BYTES };

/* Orders all groups but the first, largest first, in the report's memory; or fails the report. By
 * total bytes, parents come before their children. */
const struct tn_rank *tn_groups_rank(struct tn_report *report, struct tn_groups groups,
                                     enum tn_ranking ranking);

/* Writes the group's path of tags, joined by semicolons, with the escapes of a format. In JSON and
 * for Prometheus it is the inside of a string that holds the path as a folded dump has it. */
void tn_group_print_path(struct tn_report *report, const struct tn_group *group,
                         tarn_dump_format format);

#endif
