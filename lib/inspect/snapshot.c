#include "inspect/snapshot.h"

#include "check/watch.h"
#include "inspect/figures.h"
#include "pool/extra.h"

/* Copies the text to `*space`, and moves that on. */
static const char *keep(char **space, const char *text)
{
    const char *const copy = *space;
    *space = stpcpy(*space, text) + 1;
    return copy;
}

static struct tn_pool_copy copy_of(const tarn_pool *pool, char **space)
{
    const struct tn_extra *const extra = tn_extra_of(pool);
    const char *const tag = tarn_pool_tag(pool);
    return (struct tn_pool_copy){.tag = tag ? keep(space, tag) : NULL,
                                 .uuid = extra && extra->uuid[0] ? keep(space, extra->uuid) : NULL,
                                 .site = tn_watch_site_of(pool),
                                 .limit_bytes = extra && pool->limit == &extra->limit
                                                    ? extra->limit.max_bytes
                                                    : TARN_UNLIMITED,
                                 .own = tn_figures_of(pool)};
}

/* Every thread is stopped, though a signal handler that interrupted tarn may still add a pool. */
static struct tn_snapshot copy_subtree(struct tn_report *report, const tarn_pool *top)
{
    size_t capacity = 0;
    for (struct tn_walk walk = tn_figures_walk(top); walk.pool; tn_walk_step(&walk, true))
        capacity++;
    struct tn_snapshot snapshot = {.pools =
                                       tn_report_take(report, capacity, sizeof *snapshot.pools)};
    char *space = tn_report_take(report, capacity, TN_TAG_BYTES + TN_UUID_TEXT_BYTES);
    if (!snapshot.pools || !space)
        return snapshot;

    struct tn_pool_copy *previous = NULL;
    for (struct tn_walk walk = tn_figures_walk(top); walk.pool && snapshot.count < capacity;
         tn_walk_step(&walk, true)) {
        struct tn_pool_copy *const copy = &snapshot.pools[snapshot.count++];
        *copy = copy_of(walk.pool, &space);
        copy->depth = top ? walk.depth : walk.depth - 1;
        copy->parent = previous;
        while (copy->parent && copy->parent->depth >= copy->depth)
            copy->parent = copy->parent->parent;
        previous = copy;
    }
    return snapshot;
}

struct tn_snapshot tn_snapshot_take(struct tn_report *report, const tarn_pool *top)
{
    if (!tn_report_visit(report))
        return (struct tn_snapshot){0};
    const struct tn_snapshot snapshot = copy_subtree(report, top);
    tn_figures_resume();
    for (size_t i = snapshot.count; i-- > 0;) {
        struct tn_pool_copy *const copy = &snapshot.pools[i];
        copy->subtree_held_bytes += copy->own.held_bytes;
        if (copy->parent)
            copy->parent->subtree_held_bytes += copy->subtree_held_bytes;
    }
    return snapshot;
}
