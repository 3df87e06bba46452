/* A three-level radix tree from page numbers to spans. Whoever sets an entry holds the page heap's
 * lock; nothing else here needs it.
 *
 * The entries for the two ends of every span are current. So is, for each page of a span that is
 * handed out, either its own entry or the coarse one that stands for its huge page. The remaining
 * entries are stale or NULL, so a reader that may meet one checks the span's state and extent. */
#ifndef TN_HEAP_PAGE_MAP_H
#define TN_HEAP_PAGE_MAP_H

#include "heap/span.h"

/* Makes room for a range's entries. Fails if memory is exhausted. */
bool tn_page_map_reserve(uintptr_t first_page, size_t pages);

/* Memory for the map, taken before the range is known. */
struct tn_page_map_stock {
    char *next;
    char *end;
};

/* Maps enough for any range of `pages`, or fails. */
bool tn_page_map_stock_up(struct tn_page_map_stock *stock, size_t pages);

/* Makes room for a range's entries, and unmaps the rest of the stock. */
void tn_page_map_reserve_from(struct tn_page_map_stock *stock, uintptr_t first_page, size_t pages);

void tn_page_map_set(uintptr_t page, struct tn_span *span);

/* Makes every page of the span lead to it. A long span takes one store for each huge page. */
void tn_page_map_cover(struct tn_span *span);

/* Any page may be asked about. */
struct tn_span *tn_page_map_get(uintptr_t page);
struct tn_span *tn_page_map_get_coarse(uintptr_t page);

/* Gives the kernel whatever whole pages of the map describe only this range, which is the
 * caller's alone. */
void tn_page_map_forget(uintptr_t first_page, size_t pages);

#endif
