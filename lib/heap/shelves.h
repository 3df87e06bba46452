/* The page heap's books: its lock, its span records, and one shelf of spans for each state of free
 * memory. No two neighbours are on the same shelf, unless it is the recent one. Once no span is
 * moving,
 *
 *     mapped = out + the bytes on all shelves
 *
 * Nobody makes a system call with the lock held, or waits for a span that is moving. */
#ifndef TN_HEAP_SHELVES_H
#define TN_HEAP_SHELVES_H

#include "heap/meta.h"
#include "heap/span_set.h"
#include "os/lock.h"

#define TN_SHELF_COUNT (TN_SPAN_RETURNED - TN_SPAN_FREE + 1)

/* The lock guards every field. The atomic ones may be read without it. */
struct tn_shelves {
    struct tn_lock lock;
    uint32_t last_serial;
    _Atomic size_t out_bytes;
    size_t mapped_bytes;
    size_t islands; /* stretches of mapped pages; each costs the kernel at least one mapping */
    struct tn_meta records;
    struct tn_span_set sets[TN_SHELF_COUNT];
};
TN_SHARED struct tn_shelves tn_shelves;

/* A step under the lock needs a record for a new mapping, and one for each side of a cut. */
constexpr unsigned TN_SHELVES_SPARE_RECORDS = 4;

/* Takes the lock, with records at hand unless memory is exhausted. */
static inline void tn_shelves_lock(void)
{
    tn_lock(&tn_shelves.lock);
    if (TN_UNLIKELY(tn_shelves.records.spare_records < TN_SHELVES_SPARE_RECORDS))
        tn_meta_reserve(&tn_shelves.records, TN_SHELVES_SPARE_RECORDS);
}

static inline void tn_shelves_unlock(void)
{
    tn_unlock(&tn_shelves.lock);
}

static inline struct tn_span_set *tn_shelf(enum tn_span_state state)
{
    return &tn_shelves.sets[state - TN_SPAN_FREE];
}

static inline size_t tn_shelf_bytes(enum tn_span_state state)
{
    return TN_LOAD(tn_shelf(state)->bytes);
}

/* What counts against the page heap's share of the dirty ceiling. */
static inline size_t tn_shelves_dirty_bytes(void)
{
    return tn_shelf_bytes(TN_SPAN_FREE) + tn_shelf_bytes(TN_SPAN_RECENT);
}

/* Returns a record for these pages, in the state TN_SPAN_UNUSED, or NULL. */
struct tn_span *tn_shelves_describe_locked(uintptr_t first_page, size_t pages);
void tn_shelves_discard_locked(struct tn_span *span);

/* How many of the two pages beside the span the heap has. */
size_t tn_shelves_count_neighbours_locked(const struct tn_span *span);

/* These enter a span's pages in the books as mapped, and strike them out. Either way the span is on
 * no shelf, and the caller keeps the record. */
void tn_shelves_adopt_locked(struct tn_span *span);
void tn_shelves_disown_locked(struct tn_span *span);

/* Shelves a span that is on no shelf. It takes in its neighbours of that state. */
void tn_shelves_put_locked(struct tn_span *span, enum tn_span_state state);

/* Moves up to `count` spans from another shelf to the free one, longest first. */
void tn_shelves_make_free_locked(enum tn_span_state shelf, size_t count);

/* Narrows a shelved span to these pages and makes it TN_SPAN_MOVING. The rest stays shelved. Fails,
 * with nothing changed, if there is no record for the rest. */
bool tn_shelves_cut_locked(struct tn_span *span, uintptr_t first_page, size_t pages);

/* The shelved span that has `page` at one of its ends, or NULL. */
struct tn_span *tn_shelves_at_locked(uintptr_t page);

/* Whether `first` and the next few spans after it are shelved, and have `pages` between them. */
bool tn_shelves_reach_locked(const struct tn_span *first, size_t pages);

/* Goes back from a shelved span over resident neighbours. Returns the first, if it has `pages`
 * within reach; or NULL. */
struct tn_span *tn_shelves_run_around_locked(struct tn_span *span, size_t pages);

/* Takes `pages` within reach of `first` off the shelves as one span, or returns NULL. It adds
 * those that were with the kernel to `*returned_bytes`. Before it drops the lock the caller hands
 * the span out or discards it. */
struct tn_span *tn_shelves_claim_locked(struct tn_span *first, size_t pages,
                                        size_t *returned_bytes);

/* Makes a span that is on no shelf TN_SPAN_WHOLE or TN_SPAN_CUT, and known to readers. */
void tn_shelves_hand_out_locked(struct tn_span *span, enum tn_span_state state);

/* Returns NULL, or the invariant that is broken. No thread is in the heap. */
const char *tn_shelves_verify(void);

#endif
