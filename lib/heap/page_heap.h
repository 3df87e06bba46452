/* The page heap: maps memory, hands it out in spans, joins them again and gives the kernel what
 * exceeds the budget. A signal handler may call it whenever tn_lock_is_any_held is false.
 *
 * Its parts are the books (shelves.h), the address space (regions.h), the way back to the kernel
 * (eviction.h) and the readers without a lock (lookup.h). */
#ifndef TN_HEAP_PAGE_HEAP_H
#define TN_HEAP_PAGE_HEAP_H

#include "heap/lookup.h"

/* What the taker of pages knows, and needs. */
struct tn_page_request {
    bool is_dense;     /* these pages and many more will be written, so huge pages pay */
    bool wants_zeroes; /* the taker will call tn_zero on pages that have been used */
    bool is_zero;      /* the heap's answer: they all come straight from the kernel */
};

/* Hands out a span as TN_SPAN_WHOLE or TN_SPAN_CUT, or returns NULL and releases nothing. */
struct tn_span *tn_pages_take(size_t pages, enum tn_span_state state,
                              struct tn_page_request *request);

/* Takes back the spans that these blocks begin, if any, and evicts dirty pages until they fit
 * beside the credit granted. A block that is not from the heap is ignored. */
void tn_pages_give(struct tn_block *chain);

/* Makes the whole span that begins at `start` `pages` long, and returns where it now begins. It
 * keeps its contents, and moving them adds nothing to resident memory. Returns NULL, with nothing
 * changed, if memory is exhausted. */
void *tn_pages_resize(void *start, size_t pages);

/* Makes two whole spans of the one that begins at `start`, the first `pages` long. It fails if
 * there is no memory for a record. */
bool tn_pages_split(void *start, size_t pages);

/* After a take has failed: whether it could succeed if every cache were given up. */
bool tn_pages_could_fit_after_trim(size_t bytes);

/* Brings free pages under both ceilings, and unmaps what a pin had put off. */
void tn_pages_settle(void);

/* Releases every free page, unmaps long spans, and returns the bytes released. */
size_t tn_pages_release_all(void);

/* Lowers the extra to what the epoch needed, settles, and unmaps long returned spans. */
void tn_pages_end_epoch(void);

/* Pages on their way to or from the kernel are in none of these figures. */
struct tn_page_totals {
    size_t out_bytes;
    size_t free_bytes;     /* dirty or lazy */
    size_t lazy_bytes;     /* the part of free_bytes that the kernel may take at will */
    size_t returned_bytes; /* mapped, but not resident */
    size_t mapped_bytes;   /* out + free + returned */
};

/* Reads counters, with no lock. */
struct tn_page_totals tn_pages_totals(void);

/* The same, from a copy of some process's books. */
struct tn_shelves;
struct tn_page_totals tn_pages_totals_in(const struct tn_shelves *shelves);

/* Returns NULL, or the invariant that is broken. No thread is in the heap. */
const char *tn_pages_verify(void);

#endif
