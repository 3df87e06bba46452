/* Deep limits form a link-cut tree (Sleator and Tarjan, 1985). The tree of limits is divided into
 * paths, and each path is a splay tree, with outer limits on one side and inner ones on the other.
 *
 * `up` is a limit's parent in its splay tree; for the root, it is the limit above the whole path.
 * `relative_bytes` is what a limit holds, less what its parent in the splay tree holds; so adding
 * to a root adds to the whole path. `least_bytes` is the least room in a limit's splay subtree,
 * plus what the limit itself holds; so adding does not change it. */
#include "pool/deep_limit.h"

enum side { OUTER, INNER };

static int64_t capped(uint64_t bytes)
{
    return bytes < TN_DEEP_AMPLE_BYTES ? (int64_t)bytes : TN_DEEP_AMPLE_BYTES;
}

static bool is_root(const struct tn_limit *limit)
{
    return !limit->up || (limit->up->sides[OUTER] != limit && limit->up->sides[INNER] != limit);
}

static enum side side_of(const struct tn_limit *limit)
{
    return limit->up->sides[INNER] == limit ? INNER : OUTER;
}

static void update_least(struct tn_limit *limit)
{
    limit->least_bytes = capped(limit->max_bytes);
    for (size_t side = OUTER; side <= INNER; side++) {
        const struct tn_limit *const child = limit->sides[side];
        if (child && child->least_bytes - child->relative_bytes < limit->least_bytes)
            limit->least_bytes = child->least_bytes - child->relative_bytes;
    }
}

/* Makes a limit the parent of its parent. */
static void rotate(struct tn_limit *limit)
{
    struct tn_limit *const parent = limit->up;
    const enum side side = side_of(limit);
    struct tn_limit *const between = limit->sides[!side];
    const int64_t difference = limit->relative_bytes;
    if (!is_root(parent))
        parent->up->sides[side_of(parent)] = limit;
    limit->up = parent->up;
    limit->sides[!side] = parent;
    limit->relative_bytes += parent->relative_bytes;
    parent->up = limit;
    parent->sides[side] = between;
    parent->relative_bytes = -difference;
    if (between) {
        between->up = parent;
        between->relative_bytes += difference;
    }
    update_least(parent);
    update_least(limit);
}

static void splay(struct tn_limit *limit)
{
    while (!is_root(limit)) {
        if (!is_root(limit->up))
            rotate(side_of(limit) == side_of(limit->up) ? limit->up : limit);
        rotate(limit);
    }
}

/* Makes one side of a root a path of its own, and puts the root `path`, if any, in its place. */
static void replace_side(struct tn_limit *root, enum side side, struct tn_limit *path)
{
    if (root->sides[side])
        root->sides[side]->relative_bytes += root->relative_bytes;
    if (path)
        path->relative_bytes -= root->relative_bytes;
    root->sides[side] = path;
    update_least(root);
}

/* Makes a deep limit the root of a splay tree that holds exactly its chain. */
static void expose(struct tn_limit *limit)
{
    struct tn_limit *inner = nullptr;
    for (struct tn_limit *next = limit; tn_limit_is_deep(next); inner = next, next = next->up) {
        splay(next);
        replace_side(next, INNER, inner);
    }
    splay(limit);
}

struct tn_limit *tn_deep_first_shallow(struct tn_limit *limit)
{
    if (!tn_limit_is_deep(limit))
        return limit;
    expose(limit);
    return limit->up;
}

void tn_deep_add(struct tn_limit *chain, int64_t bytes)
{
    if (!tn_limit_is_deep(chain))
        return;
    expose(chain);
    chain->relative_bytes += bytes;
}

struct tn_limit *tn_deep_find_full(struct tn_limit *chain, size_t bytes)
{
    if (!tn_limit_is_deep(chain) || bytes <= tn_deep_room_bytes(chain))
        return nullptr;
    struct tn_limit *limit = chain;
    for (int64_t wanted = capped(bytes);;) {
        wanted += limit->relative_bytes;
        struct tn_limit *const inner = limit->sides[INNER];
        if (inner && wanted + inner->relative_bytes > inner->least_bytes)
            limit = inner;
        else if (wanted <= capped(limit->max_bytes) && limit->sides[OUTER])
            limit = limit->sides[OUTER];
        else
            break;
    }
    splay(limit);
    return limit;
}

void tn_deep_set_max(struct tn_limit *limit, size_t max_bytes)
{
    splay(limit);
    limit->max_bytes = max_bytes;
    update_least(limit);
}

size_t tn_deep_room_bytes(struct tn_limit *limit)
{
    expose(limit);
    const int64_t room_bytes = limit->least_bytes - limit->relative_bytes;
    if (room_bytes < 0)
        return 0;
    return room_bytes < capped(SIZE_MAX) ? (size_t)room_bytes : SIZE_MAX;
}

size_t tn_deep_held_bytes(struct tn_limit *limit)
{
    splay(limit);
    return (size_t)limit->relative_bytes;
}

struct tn_limit *tn_deep_outer(struct tn_limit *limit)
{
    expose(limit);
    struct tn_limit *outer = limit->sides[OUTER];
    if (!outer)
        return limit->up;
    while (outer->sides[INNER])
        outer = outer->sides[INNER];
    splay(outer);
    return outer;
}

void tn_deep_set_outer(struct tn_limit *limit, struct tn_limit *outer)
{
    expose(limit);
    if (limit->sides[OUTER])
        limit->sides[OUTER]->up = limit->up;
    replace_side(limit, OUTER, nullptr);
    /* The bound on the cost needs the new outer limit to be a root. */
    if (tn_limit_is_deep(outer))
        expose(outer);
    limit->up = outer;
}
