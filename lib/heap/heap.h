/* The shared heap, as the tiers above see it. It hands out blocks: runs of 4 KiB pages from the
 * page heap, and sub-page size classes from the central cache.
 *
 *     mapped = held by callers + transfer slots + fragments + free + returned
 *     credit granted to caches + free <= the ceiling, once tn_pages_settle has run
 *
 * No two locks of this tier are held together. Callers have entered or are on a visit
 * (thread/thread.h), so stopping every thread also leaves every lock here free. */
#ifndef TN_HEAP_HEAP_H
#define TN_HEAP_HEAP_H

#include "heap/budget.h"
#include "heap/central.h"
#include "heap/page_heap.h"

#endif
