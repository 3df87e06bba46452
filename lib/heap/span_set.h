/* Free spans by length: a list for each short length, and an ordered set for the rest. Every
 * operation takes constant or logarithmic time. Zeroed, it is empty. The caller locks. */
#ifndef TN_HEAP_SPAN_SET_H
#define TN_HEAP_SPAN_SET_H

#include "heap/span.h"

/* Lengths below this have lists: as many as one word can mark. */
constexpr unsigned TN_LISTED_SPAN_PAGES = 64;

struct tn_span_set {
    uint64_t lengths_present; /* bit n: lists[n] is not empty */
    struct tn_link *lists[TN_LISTED_SPAN_PAGES];
    struct tn_span *tree; /* a treap by length, then address */
    _Atomic size_t bytes; /* may be read without the lock */
};

void tn_span_set_add(struct tn_span_set *set, struct tn_span *span);
void tn_span_set_remove(struct tn_span_set *set, struct tn_span *span);

/* Removes and returns the listed span of just `pages` that was added last, or returns NULL. */
struct tn_span *tn_span_set_take_listed(struct tn_span_set *set, size_t pages);

/* The shortest span of at least `pages`, or NULL. */
struct tn_span *tn_span_set_best_fit(const struct tn_span_set *set, size_t pages);

struct tn_span *tn_span_set_longest(const struct tn_span_set *set);

/* Walks the spans that are too long for the lists, longest first. NULL begins and ends the walk. */
struct tn_span *tn_span_set_next_shorter(const struct tn_span_set *set,
                                         const struct tn_span *previous);

/* Returns NULL, or the invariant that is broken. `check_span` is asked about each member. */
const char *tn_span_set_verify(const struct tn_span_set *set,
                               const char *(*check_span)(const struct tn_span *span));

#endif
