/* The page heap: maps memory, hands it out in spans, joins them again and releases what exceeds
 * the budget. Free spans and returned spans never join each other, and no two neighbours are in the
 * same one of those states. */
#ifndef TN_HEAP_PAGE_HEAP_H
#define TN_HEAP_PAGE_HEAP_H

#include "heap/span.h"

/* What the taker of pages knows, and needs. */
struct tn_page_request {
    bool is_dense;     /* these pages and many more will be written, so huge pages pay */
    bool must_be_zero; /* a long span is cleared without being made resident */
};

/* Hands out a span as TN_SPAN_WHOLE or TN_SPAN_CUT, or returns NULL. */
struct tn_span *tn_pages_take(size_t pages, enum tn_span_state state,
                              const struct tn_page_request *request);

/* Takes back the spans that these blocks begin, if any, then settles. A block that is not from the
 * heap is ignored. */
void tn_pages_give(struct tn_block *chain);

/* Makes the whole span that begins at `start` `pages` long, and returns where it now begins. It
 * keeps its contents, and never needs memory for two copies. Returns NULL, with nothing changed, if
 * the caller had better take another span and copy. */
void *tn_pages_resize(void *start, size_t pages);

/* After a take has failed: whether it could succeed if every cache were given up. */
bool tn_pages_could_fit_after_trim(size_t bytes);

/* While any thread has the heap pinned, memory that tn_pages_span_of has reported stays readable,
 * though it may be freed and read as zero. Pins nest, and never wait. */
void tn_pages_pin(void);
void tn_pages_unpin(void);

/* Drops the pins of every thread but the caller. */
void tn_pages_after_fork_in_child(void);

/* Releases free pages until they fit under the ceiling beside the credit granted. */
void tn_pages_settle(void);

/* Releases every free page, unmaps long spans, and returns the bytes released. */
size_t tn_pages_release_all(void);

void tn_pages_end_epoch(void);

/* The handed-out span that contains `address`, or NULL. The caller either has the memory there,
 * or has pinned the heap. */
struct tn_span *tn_pages_span_of(const void *address);

/* The block that contains `address`, on the same terms. It may be an unused one of a cut span. */
struct tn_block *tn_pages_block_of(const void *address);

struct tn_page_totals {
    size_t out_bytes;
    size_t free_bytes;
    size_t returned_bytes;
    size_t mapped_bytes;
};

struct tn_page_totals tn_pages_totals(void);

/* Returns NULL, or the invariant that is broken. Every thread is stopped. */
const char *tn_pages_verify(void);

#endif
