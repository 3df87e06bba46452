#include "inspect/walker.h"

#include "pool/siblings.h"

/* A list is given up after so many setbacks. That allows thousands of fresh starts where the newest
 * pools are replaced faster than they can be read, yet few passes over a long, damaged list. */
enum { MAX_SETBACKS = 1 << 22, SETBACKS_PER_RESTART = 1 << 8 };

/* A link that stays the same is tried this often, since destroyed pools behind it may be leaving.
 */
enum { TRIES_PER_LINK = 4 };

/* The latest pool of the current pass, or NULL. */
static struct tn_step *last_step(const struct tn_walker *walker)
{
    struct tn_step *const step =
        walker->trail_length ? &walker->trail[walker->trail_length - 1] : nullptr;
    return step && step->pass.number == walker->pass.number ? step : nullptr;
}

static bool lengthen_trail(struct tn_walker *walker)
{
    struct tn_scratch scratch = {};
    const size_t growth = 8; /* the part that is never reached costs nothing */
    struct tn_step *const trail =
        tn_scratch_take(&scratch, walker->trail_capacity, growth * sizeof *trail);
    if (!trail)
        return false;
    memcpy(trail, walker->trail, walker->trail_length * sizeof *trail);
    tn_scratch_release(&walker->trail_scratch);
    walker->trail_scratch = scratch;
    walker->trail = trail;
    walker->trail_capacity *= growth;
    return true;
}

/* Adds the pool that was just seen to the trail. With no memory, the older half makes way. */
static void record_step(struct tn_walker *walker)
{
    if (walker->trail_length == walker->trail_capacity &&
        (walker->is_forgetful || !lengthen_trail(walker))) {
        walker->is_forgetful = true;
        walker->trail_length /= 2;
        memcpy(walker->trail, walker->trail + walker->trail_length,
               walker->trail_length * sizeof *walker->trail);
    }
    walker->trail[walker->trail_length++] =
        (struct tn_step){walker->pass, walker->seen.address,
                         tn_link_to_older(walker->source, &walker->pass.list, &walker->seen)};
}

static void begin_pass(struct tn_walker *walker, struct tn_list_name list, uintptr_t first_link,
                       uint32_t setbacks)
{
    walker->pass = (struct tn_pass){list, ++walker->pass_count, setbacks};
    walker->first_link = first_link;
}

/* In a running process, an extra that cannot be had has just been released, with every child. */
static void add_details(struct tn_walker *walker, struct tn_sighting *seen)
{
    if (!tn_sight_details(walker->source, seen) && walker->source->is_frozen)
        walker->omissions.cut_lists++;
}

/* Fails if the pool has been destroyed. */
static bool sight_parent(struct tn_walker *walker, uintptr_t address, struct tn_sighting *seen)
{
    struct tn_source *const source = walker->source;
    seen->address = address;
    if (address == walker->top ? !source->read(source, address, &seen->header, sizeof seen->header)
                               : !tn_sight(source, address, seen) || !tn_sighting_is_alive(seen))
        return false;
    add_details(walker, seen);
    return true;
}

/* Begins the current list again. Fails if it has gone, with its parent or its lanes. */
static bool restart(struct tn_walker *walker)
{
    struct tn_list_name list = walker->pass.list;
    struct tn_sighting parent;
    if (!sight_parent(walker, list.parent, &parent))
        return false;
    list.lanes = tn_sighting_lanes(&parent);
    if (list.lane > 0 && !list.lanes)
        return false;
    begin_pass(walker, list, tn_link_to_newest(walker->source, &list),
               walker->pass.setbacks + SETBACKS_PER_RESTART);
    return true;
}

/* After a link has led nowhere: takes a new one from the latest pool that is still on the list, or
 * from its start. `*tries` counts the failures of the same link. Fails if the list ends here. */
static bool back_up(struct tn_walker *walker, unsigned *tries)
{
    struct tn_source *const source = walker->source;
    if (source->is_frozen || ++walker->pass.setbacks > MAX_SETBACKS) {
        walker->omissions.cut_lists++;
        return false;
    }
    /* Whatever has left the slot alive is on the list, which comes next. */
    if (walker->pass.list.is_slot)
        return false;
    if (source->refresh)
        source->refresh(source);
    for (struct tn_step *step; (step = last_step(walker)); walker->trail_length--, *tries = 0) {
        struct tn_sighting seen;
        if (!tn_sight_on_list(source, &walker->pass.list, step->pool, &seen) ||
            !tn_sighting_is_alive(&seen))
            continue;
        const uintptr_t link = tn_link_to_older(source, &walker->pass.list, &seen);
        *tries = link == step->link ? *tries + 1 : 0;
        step->link = link;
        if (*tries < TRIES_PER_LINK)
            return true;
    }
    return restart(walker);
}

/* Finds the next pool of the current list that has not been visited. */
static bool next_on_list(struct tn_walker *walker)
{
    for (unsigned tries = 0;;) {
        const struct tn_step *const step = last_step(walker);
        const enum tn_link_outcome outcome =
            tn_link_follow(walker->source, &walker->pass.list,
                           step ? step->link : walker->first_link, &walker->seen);
        if (outcome == TN_LINK_ENDED)
            return false;
        if (outcome == TN_LINK_FOUND) {
            const size_t mark =
                tn_marks_exchange(&walker->marks, walker->seen.address, walker->pass.number);
            walker->is_forgetful |= walker->marks.is_full;
            /* The pass's own mark shows that a header which was used again has led it backwards. */
            if (mark != walker->pass.number) {
                record_step(walker);
                if (!mark)
                    return true;
                tries = 0;
                continue;
            }
        }
        walker->omissions.skipped_pools += tries == 0 && !walker->source->is_frozen;
        if (!back_up(walker, &tries))
            return false;
    }
}

/* Returns to the list that the current parent is on. Fails at the top. */
static bool ascend(struct tn_walker *walker)
{
    if (--walker->depth == 0)
        return false;
    if (walker->trail_length > 0) {
        walker->pass = walker->trail[walker->trail_length - 1].pass;
        return true;
    }
    /* The way back was forgotten, but the pool knows its parent. */
    const struct tarn_pool *const header = &walker->seen.header;
    struct tn_sighting parent;
    if (!sight_parent(walker, walker->pass.list.parent, &walker->seen) ||
        !sight_parent(walker, (uintptr_t)header->parent, &parent)) {
        walker->omissions.cut_lists++;
        return false;
    }
    struct tn_list_name list = {parent.address, tn_sighting_lanes(&parent), header->lane, true};
    list.is_slot = tn_link_to_newest(walker->source, &list) == walker->seen.address;
    begin_pass(walker, list, TN_LINK_UNKNOWN, 0);
    record_step(walker);
    return true;
}

/* Goes on to the parent's next list, or else back to its own. Fails at the end of the walk. */
static bool leave_list(struct tn_walker *walker)
{
    while (last_step(walker))
        walker->trail_length--;
    struct tn_list_name list = walker->pass.list;
    if (!list.is_slot && (!list.lanes || ++list.lane == TN_LANE_COUNT))
        return ascend(walker);
    list.is_slot = !list.is_slot;
    begin_pass(walker, list, tn_link_to_newest(walker->source, &list), 0);
    return true;
}

bool tn_walker_begin(struct tn_walker *walker, struct tn_source *source, uintptr_t top)
{
    *walker = (struct tn_walker){.source = source,
                                 .top = top,
                                 .trail = walker->first_steps,
                                 .trail_capacity = TN_WALKER_FIRST_STEPS};
    tn_marks_begin(&walker->marks);
    const bool is_readable = top && sight_parent(walker, top, &walker->seen);
    if (is_readable)
        tn_marks_exchange(&walker->marks, top, ++walker->pass_count);
    else
        walker->omissions.cut_lists++;
    return is_readable;
}

bool tn_walker_step(struct tn_walker *walker)
{
    const struct tn_sighting *const seen = &walker->seen;
    const struct tarn_children children = seen->header.head.children;
    const struct tn_list_name slot = {seen->address, tn_sighting_lanes(seen), 0, true};
    if (children.slot || children.list || slot.lanes || walker->depth == 0) {
        walker->depth++;
        begin_pass(walker, slot, children.slot, 0);
    }
    while (!next_on_list(walker))
        if (!leave_list(walker))
            return false;
    add_details(walker, &walker->seen);
    return true;
}

void tn_walker_end(struct tn_walker *walker)
{
    tn_scratch_release(&walker->trail_scratch);
    tn_marks_end(&walker->marks);
}
