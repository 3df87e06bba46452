/* Walking a tree of pools that other threads are changing, parents before children. The walker only
 * reads, and nobody waits for it.
 *
 * A pool that lives under the same ancestors throughout is visited exactly once. Any other may be
 * visited once, or not at all. The walk ends whatever the source holds. */
#ifndef TN_INSPECT_WALKER_H
#define TN_INSPECT_WALKER_H

#include "inspect/links.h"
#include "inspect/marks.h"

constexpr unsigned TN_WALKER_FIRST_STEPS = 32;

/* What a walk had to leave out. */
struct tn_omissions {
    size_t skipped_pools; /* that changed as they were read; one may count several times */
    size_t cut_lists; /* that could not be followed to their end, so lasting pools may be missing */
};

/* One attempt at one list. */
struct tn_pass {
    struct tn_list_name list;
    size_t number;     /* from 1 up; the mark of the pools that it meets */
    uint32_t setbacks; /* over all attempts at this list */
};

struct tn_step {
    struct tn_pass pass;
    uintptr_t pool;
    uintptr_t link; /* to the next older sibling */
};

/* It cannot be moved. Callers read the first four fields. */
struct tn_walker {
    struct tn_sighting seen; /* the pool being visited, with its details */
    size_t depth;            /* 0 for the top, 1 for its children */
    struct tn_omissions omissions;

    /* Memory ran out. A quiet subtree is still walked exactly. In any other, pools may be missed or
     * repeated, and the caller must bound the walk. */
    bool is_forgetful;

    struct tn_source *source;
    uintptr_t top;
    struct tn_pass pass;
    uintptr_t first_link; /* of the pass */
    size_t pass_count;
    struct tn_marks marks;

    /* The way back: the pools met on each list from the top down to here. */
    struct tn_step *trail;
    size_t trail_length;
    size_t trail_capacity;
    struct tn_scratch trail_scratch;
    struct tn_step first_steps[TN_WALKER_FIRST_STEPS];
};

/* Visits `top`, which outlives the walk and may be the source's tn_world. If that cannot be read it
 * fails, and the walker is only to be ended. */
bool tn_walker_begin(struct tn_walker *walker, struct tn_source *source, uintptr_t top);

/* Visits the next pool, or returns false if none is left. */
bool tn_walker_step(struct tn_walker *walker);

void tn_walker_end(struct tn_walker *walker);

#endif
