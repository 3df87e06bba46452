/* Finding tarn in an image, and reading its pools and counters. */
#ifndef TOOLS_LOOK_H
#define TOOLS_LOOK_H

#include "image.h"
#include "inspect/anchor.h"
#include "inspect/shares.h"
#include "inspect/snapshot.h"

/* Each plugin that links libtarn.a has a copy of its own. Any more are left out, with a complaint.
 */
constexpr unsigned MAX_COPIES = 64;

struct copies {
    struct tn_anchor anchors[MAX_COPIES];
    size_t count;
};

/* Finds the copies of tarn that can be read. It complains of any other, of several, and of none.
 * `what` is "the process" or "the core file". */
bool find_copies(struct image *image, const char *what, struct copies *copies);

/* Whether they are all still there, as they are not once the process has ended or run another
 * program. */
bool copies_remain(struct image *image, const struct copies *copies);

/* The figures of all copies together, at one time. */
struct look {
    tarn_heap_stats heap;
    struct tn_shares shares; /* in a core file nothing is resident, and these are the bytes held */
    size_t pool_count;
};

/* Adds the pools to the snapshot, or fails the report. `rollup` is zeroed for a core file. */
struct look take_look(struct tn_report *report, struct tn_snapshot *snapshot,
                      const struct copies *copies, struct tn_rollup rollup);

#endif
