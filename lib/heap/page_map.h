/* A three-level radix tree from page numbers to spans. Writers hold the page heap's lock; readers
 * need none.
 *
 * Every page of a span that is handed out is current, and the two ends of any other. The remaining
 * entries are stale or NULL, so a reader that may meet one checks the span's state and extent. */
#ifndef TN_HEAP_PAGE_MAP_H
#define TN_HEAP_PAGE_MAP_H

#include "heap/span.h"

/* Makes room for a range's entries. Fails if memory is exhausted. */
bool tn_page_map_reserve(uintptr_t first_page, size_t pages);

void tn_page_map_set(uintptr_t first_page, size_t pages, struct tn_span *span);

/* Any page may be asked about. */
struct tn_span *tn_page_map_get(uintptr_t page);

/* Gives the kernel whatever whole pages of the map describe only this range. */
void tn_page_map_forget(uintptr_t first_page, size_t pages);

#endif
