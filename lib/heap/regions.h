/* The page heap's address space: mapping it, filling it with huge pages and unmapping it. Each
 * function whose name ends in _locked drops the lock around its system calls. */
#ifndef TN_HEAP_REGIONS_H
#define TN_HEAP_REGIONS_H

#include "heap/span.h"

/* Maps more memory, and returns a shelved span of at least `pages`, or NULL. */
struct tn_span *tn_regions_grow_locked(size_t pages);

/* Turns one huge page of returned memory into free memory, if it can. */
void tn_regions_add_huge_page_locked(void);

/* Whether the heap can afford a hole of `bytes`. One of `least_bytes` is worth a mapping of the
 * kernel's while the heap has few. */
bool tn_regions_afford_hole(size_t bytes, size_t least_bytes);

/* Unmaps the kernel's pages inside a shelved span, unless the hole is too small or the heap is
 * pinned. Returns the bytes unmapped. */
size_t tn_regions_unmap_locked(struct tn_span *span, size_t least_bytes);

/* Unmaps a returned span that is too short for the calls below, if it is all of its island. */
void tn_regions_unmap_islet_locked(struct tn_span *span);

/* Unmaps long returned spans: all of them, or those beyond what the heap may soon grow into. */
void tn_regions_unmap_all_locked(void);
void tn_regions_unmap_surplus_locked(void);

/* Whether a pin has put off some unmapping. Needs no lock. */
bool tn_regions_owe_unmapping(void);

#endif
