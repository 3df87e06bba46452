#include "inspect/groups.h"

#include "inspect/quote.h"

#include <inttypes.h>

enum { HASH_BITS = 64 };

/* Each pass of the sort compares groups that are this many times closer than the last did. */
enum { GAP_RATIO = 3 };

struct table {
    struct tn_groups groups;
    struct tn_group **buckets;
    unsigned bucket_bits;
    enum tn_folding folding;
};

/* What the members of a group have in common, besides their parents' group. */
struct key {
    const char *tag;
    uintptr_t origin; /* a site or a kind */
};

static struct key key_of(const struct table *table, const struct tn_pool_copy *pool)
{
    if (pool->depth >= TN_GROUP_MAX_DEPTH)
        return (struct key){};
    if (pool->tag || table->folding == TN_BY_TAG)
        return (struct key){pool->tag, 0};
    return (struct key){nullptr, pool->site || table->folding == TN_BY_TAG_OR_SITE ? pool->site
                                                                                   : pool->kind};
}

static bool is_same_key(struct key a, struct key b)
{
    return a.origin == b.origin && (a.tag && b.tag ? strcmp(a.tag, b.tag) == 0 : a.tag == b.tag);
}

static struct tn_group **bucket_of(const struct table *table, const struct tn_group *parent,
                                   struct key key)
{
    uint64_t hash = tn_scatter((uintptr_t)parent + key.origin);
    for (const char *next = key.tag; next && *next; next++)
        hash = tn_rescatter(hash + (unsigned char)*next);
    return &table->buckets[hash >> (HASH_BITS - table->bucket_bits)];
}

static struct tn_group *group_for(struct table *table, const struct tn_pool_copy *pool)
{
    struct tn_group *const parent = pool->parent ? pool->parent->group : table->groups.all;
    if (pool->depth > TN_GROUP_MAX_DEPTH)
        return parent;
    const struct key key = key_of(table, pool);
    struct tn_group **const bucket = bucket_of(table, parent, key);
    for (struct tn_group *group = *bucket; group; group = group->next_in_bucket)
        if (group->parent == parent && is_same_key(key_of(table, group->largest), key))
            return group;
    struct tn_group *const group = &table->groups.all[table->groups.count++];
    *group = (struct tn_group){.parent = parent,
                               .next_in_bucket = *bucket,
                               .largest = pool,
                               .is_told_by_origin = table->folding == TN_BY_TAG_OR_ORIGIN,
                               .depth = (unsigned)pool->depth};
    *bucket = group;
    return group;
}

struct tn_groups tn_groups_fold(struct tn_report *report, const struct tn_snapshot *snapshot,
                                enum tn_folding folding)
{
    struct table table = {
        .groups.count = 1, .bucket_bits = tn_log2(snapshot->count | 1) + 1, .folding = folding};
    table.groups.all = tn_report_take(report, snapshot->count + 1, sizeof *table.groups.all);
    table.buckets = tn_report_take(report, (size_t)1 << table.bucket_bits, sizeof *table.buckets);
    if (!table.groups.all || !table.buckets)
        return (struct tn_groups){};

    for (struct tn_pool_copy *pool = snapshot->first; pool; pool = pool->next) {
        pool->group = group_for(&table, pool);
        tn_figures_add(&pool->group->own, &pool->own);
        if (pool->subtree_held_bytes > pool->group->largest->subtree_held_bytes)
            pool->group->largest = pool;
    }
    for (size_t i = table.groups.count; i-- > 1;) {
        struct tn_group *const group = &table.groups.all[i];
        tn_figures_add(&group->total, &group->own);
        tn_figures_add(&group->parent->total, &group->total);
    }
    return table.groups;
}

const char *tn_group_placeholder(const struct tn_group *group)
{
    if (group->depth == TN_GROUP_MAX_DEPTH)
        return "(deeper)";
    return group->largest->tag ? nullptr : "(untagged)";
}

static bool ranks_before(struct tn_rank a, struct tn_rank b)
{
    return a.held_bytes != b.held_bytes ? a.held_bytes > b.held_bytes : a.group < b.group;
}

/* A Shell sort, since qsort calls malloc. */
const struct tn_rank *tn_groups_rank(struct tn_report *report, struct tn_groups groups,
                                     enum tn_ranking ranking)
{
    struct tn_rank *const ranks = tn_report_take(report, groups.count, sizeof *ranks);
    if (report->error)
        return nullptr;
    const size_t count = groups.count - 1;
    for (size_t i = 0; i < count; i++) {
        const struct tn_group *const group = &groups.all[i + 1];
        ranks[i] = (struct tn_rank){
            (ranking == TN_BY_OWN_BYTES ? group->own : group->total).held_bytes, group};
    }
    for (size_t gap = count; gap > 1;) {
        gap = gap / GAP_RATIO | 1;
        for (size_t i = gap; i < count; i++) {
            const struct tn_rank rank = ranks[i];
            size_t place = i;
            for (; place >= gap && ranks_before(rank, ranks[place - gap]); place -= gap)
                ranks[place] = ranks[place - gap];
            ranks[place] = rank;
        }
    }
    return ranks;
}

/* Flame-graph tools give meanings to a frame's ending, such as " 2" or "_[k]", so only a plain word
 * goes without quotes. */
static void print_frame(struct tn_report *report, const struct tn_group *group,
                        tarn_dump_format format)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    const struct tn_pool_copy *const pool = group->largest;
    if (!pool->tag && group->is_told_by_origin && group->depth < TN_GROUP_MAX_DEPTH)
        tn_report_print(report, "(untagged#%02" PRIxPTR ")", pool->site ? pool->site : pool->kind);
    else if (tn_group_placeholder(group))
        tn_report_put(report, tn_group_placeholder(group));
    else if (pool->tag[0] && !pool->tag[strspn(pool->tag, plain)])
        tn_report_put(report, pool->tag);
    else if (format == TARN_DUMP_JSON || format == TARN_DUMP_PROMETHEUS)
        tn_quote(report, pool->tag, TARN_DUMP_PROMETHEUS);
    else
        tn_quote(report, pool->tag, TARN_DUMP_FOLDED);
}

void tn_group_print_path(struct tn_report *report, const struct tn_group *group,
                         tarn_dump_format format)
{
    const struct tn_group *path[TN_GROUP_MAX_DEPTH + 1];
    size_t length = 0;
    for (; group->parent; group = group->parent)
        path[length++] = group;
    while (length > 0) {
        print_frame(report, path[--length], format);
        tn_report_put(report, length > 0 ? ";" : "");
    }
}
