#include "inspect/groups.h"

#include "inspect/figures.h"

enum { HASH_BITS = 64 };

struct table {
    struct tn_groups groups;
    struct tn_group **buckets;
    unsigned bucket_bits;
    enum tn_folding folding;
};

/* What the members of a group have in common, besides their parents' group. */
struct key {
    const char *tag;
    const void *site;
};

static struct key key_of(const struct table *table, const struct tn_pool_copy *pool)
{
    if (pool->depth >= TN_GROUP_MAX_DEPTH)
        return (struct key){0};
    const bool goes_by_site = !pool->tag && table->folding == TN_BY_TAG_OR_SITE;
    return (struct key){pool->tag, goes_by_site ? pool->site : NULL};
}

static bool is_same_key(struct key a, struct key b)
{
    return a.site == b.site && (a.tag && b.tag ? strcmp(a.tag, b.tag) == 0 : a.tag == b.tag);
}

static struct tn_group **bucket_of(const struct table *table, const struct tn_group *parent,
                                   struct key key)
{
    uint64_t hash = tn_scatter((uintptr_t)parent + (uintptr_t)key.site);
    for (const char *next = key.tag; next && *next; next++)
        hash = tn_scatter((hash ^ hash >> HASH_BITS / 2) + (unsigned char)*next);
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
                               .depth = (unsigned)pool->depth};
    *bucket = group;
    return group;
}

struct tn_groups tn_groups_fold(struct tn_report *report, struct tn_snapshot snapshot,
                                enum tn_folding folding)
{
    struct table table = {
        .groups.count = 1, .bucket_bits = tn_log2(snapshot.count | 1) + 1, .folding = folding};
    table.groups.all = tn_report_take(report, snapshot.count + 1, sizeof *table.groups.all);
    table.buckets = tn_report_take(report, (size_t)1 << table.bucket_bits, sizeof *table.buckets);
    if (!table.groups.all || !table.buckets)
        return (struct tn_groups){0};

    for (size_t i = 0; i < snapshot.count; i++) {
        struct tn_pool_copy *const pool = &snapshot.pools[i];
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
    return group->largest->tag ? NULL : "(untagged)";
}
