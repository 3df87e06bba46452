#include "inspect/snapshot.h"

#define MAX_COPY_BYTES                                                                             \
    (sizeof(struct tn_pool_copy) + TN_TAG_BYTES + TN_UUID_TEXT_BYTES + sizeof(void *))

/* Space is taken for as many copies as there are already, and these. */
enum { FIRST_COPIES = 256 };

/* Copies the text, if any, to `*space`, and moves that on. */
static const char *keep(char **space, const char *text)
{
    if (!text)
        return nullptr;
    const char *const copy = *space;
    *space = stpcpy(*space, text) + 1;
    return copy;
}

static struct tn_pool_copy *append(struct tn_report *report, struct tn_snapshot *snapshot,
                                   const struct tn_sighting *seen)
{
    if (snapshot->space_bytes < MAX_COPY_BYTES) {
        if (!(snapshot->space =
                  tn_report_take(report, snapshot->count + FIRST_COPIES, MAX_COPY_BYTES)))
            return nullptr;
        snapshot->space_bytes = (snapshot->count + FIRST_COPIES) * MAX_COPY_BYTES;
    }
    struct tn_pool_copy *const copy = (void *)snapshot->space;
    char *end = (char *)(copy + 1);
    *copy = (struct tn_pool_copy){.number = ++snapshot->count,
                                  .site = seen->site,
                                  .limit_bytes = tn_sighting_limit(seen),
                                  .own = tn_sighting_figures(seen),
                                  .kind = seen->header.kind};
    copy->subtree_held_bytes = copy->own.held_bytes;
    copy->tag = keep(&end, tn_sighting_tag(seen));
    copy->uuid = keep(&end, tn_sighting_uuid(seen));
    const size_t bytes = tn_round_up((size_t)(end - snapshot->space), sizeof(void *));
    snapshot->space += bytes;
    snapshot->space_bytes -= bytes;
    *(snapshot->last ? &snapshot->last->next : &snapshot->first) = copy;
    return snapshot->last = copy;
}

/* A long block may be mostly untouched. The page of its header never is. */
static size_t untouched_bytes(struct tn_source *source, uintptr_t block, size_t bytes)
{
    return bytes <= TN_PAGE_BYTES ? 0 : bytes - source->resident_bytes(source, block, bytes);
}

static size_t resident_bytes(struct tn_source *source, const struct tn_sighting *seen,
                             size_t held_bytes)
{
    const size_t first_bytes = seen->header.head.first_bytes;
    size_t absent_bytes = untouched_bytes(source, seen->address, first_bytes);
    size_t left_bytes = tn_excess(TN_LOAD(seen->header.block_bytes), first_bytes);
    for (struct tn_node_cursor cursor = tn_sighting_nodes(seen);
         left_bytes > TN_PAGE_BYTES && tn_node_cursor_step(source, &cursor) &&
         cursor.bytes <= left_bytes;
         left_bytes -= cursor.bytes)
        absent_bytes += untouched_bytes(source, cursor.node, cursor.bytes);
    return tn_excess(held_bytes, absent_bytes);
}

/* Completes the subtrees from `copy` up to `depth`, and returns the pool above those. */
static struct tn_pool_copy *climb(struct tn_pool_copy *copy, size_t depth)
{
    for (; copy && copy->depth >= depth; copy = copy->parent)
        if (copy->parent)
            copy->parent->subtree_held_bytes += copy->subtree_held_bytes;
    return copy;
}

void tn_snapshot_add(struct tn_report *report, struct tn_snapshot *snapshot, uintptr_t top,
                     bool is_world)
{
    struct tn_walker walker;
    struct tn_pool_copy *previous = nullptr;
    for (bool has_pool = tn_walker_begin(&walker, snapshot->source, top) &&
                         (!is_world || tn_walker_step(&walker));
         has_pool && !report->error && !walker.is_forgetful; has_pool = tn_walker_step(&walker)) {
        struct tn_pool_copy *const copy = append(report, snapshot, &walker.seen);
        if (!copy)
            break;
        copy->depth = walker.depth - is_world;
        copy->parent = climb(previous, copy->depth);
        previous = copy;
        if (snapshot->weighs_pools)
            snapshot->resident_bytes +=
                resident_bytes(snapshot->source, &walker.seen, copy->own.held_bytes);
    }
    climb(previous, 0);
    if (walker.is_forgetful)
        tn_report_fail(report, ENOMEM);
    snapshot->omissions.skipped_pools += walker.omissions.skipped_pools;
    snapshot->omissions.cut_lists += walker.omissions.cut_lists;
    tn_walker_end(&walker);
}

struct tn_snapshot tn_snapshot_take(struct tn_report *report, const tarn_pool *top,
                                    bool weighs_pools)
{
    struct tn_snapshot snapshot = {.source = &tn_own_source, .weighs_pools = weighs_pools};
    if (tn_thread_is_interrupted())
        tn_report_fail(report, EDEADLK);
    tn_pages_pin();
    tn_snapshot_add(report, &snapshot, (uintptr_t)tn_pool_or_world(top), !top);
    tn_pages_unpin();
    return snapshot;
}
