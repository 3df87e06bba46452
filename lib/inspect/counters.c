#include "inspect/counters.h"

void tn_counters_add_thread(struct tn_counters *counters, const struct tn_thread_cache *record)
{
    counters->thread_cache_bytes += tn_cache_free_bytes(&record->cache);
    counters->allocator_bytes += TN_LOAD(record->allocator_bytes);
    counters->metadata_bytes += tn_round_up(TN_THREAD_RECORD_BYTES, tn_os_page_bytes());
}

/* Takes `bytes` from what is left, or as much as there is. */
static size_t take(size_t *left_bytes, size_t bytes)
{
    bytes = tn_min(bytes, *left_bytes);
    *left_bytes -= bytes;
    return bytes;
}

void tn_counters_add_up(const struct tn_counters *counters, tarn_heap_stats *sum)
{
    size_t left_bytes = counters->pages.out_bytes;
    const size_t thread_bytes = take(&left_bytes, counters->thread_cache_bytes);
    const size_t allocator_bytes =
        take(&left_bytes, counters->allocator_bytes > PTRDIFF_MAX ? 0 : counters->allocator_bytes);
    const size_t central_bytes = take(&left_bytes, counters->central.slot_bytes);
    const size_t quarantine_bytes = take(&left_bytes, counters->quarantine_bytes);
    sum->fragment_bytes += quarantine_bytes + take(&left_bytes, counters->central.fragment_bytes);
    sum->held_bytes += left_bytes;
    sum->free_bytes += thread_bytes + allocator_bytes + central_bytes + counters->pages.free_bytes;
    sum->returned_bytes += counters->pages.returned_bytes;
    sum->thread_cache_bytes += thread_bytes;
    sum->allocator_cache_bytes += allocator_bytes;
    sum->central_cache_bytes += central_bytes;
    sum->page_heap_bytes += counters->pages.free_bytes;
    sum->mapped_bytes += counters->pages.mapped_bytes;
    sum->metadata_bytes += counters->metadata_bytes;
    sum->quarantine_bytes += quarantine_bytes;
}
