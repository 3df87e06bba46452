/* From the counters of the lower tiers to the heap's figures. */
#ifndef TN_INSPECT_COUNTERS_H
#define TN_INSPECT_COUNTERS_H

#include "allocator/thread_cache.h"
#include "heap/central.h"

#include <tarn/inspect.h>

/* They were read one by one while threads ran, so they need not agree. */
struct tn_counters {
    struct tn_page_totals pages;
    struct tn_central_totals central;
    size_t thread_cache_bytes;
    size_t allocator_bytes; /* a sum that wraps */
    size_t metadata_bytes;
    size_t quarantine_bytes;
};

/* Takes a thread's record, or a copy of one. */
void tn_counters_add_thread(struct tn_counters *counters, const struct tn_thread_cache *record);

/* Adds the figures of one heap to `sum`. */
void tn_counters_add_up(const struct tn_counters *counters, tarn_heap_stats *sum);

#endif
