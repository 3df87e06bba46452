#include "inspect/leaks.h"

#include "inspect/dump_text.h"
#include "inspect/shares.h"

static size_t resident_bytes(void)
{
    return tn_rollup_read("/proc/thread-self/smaps_rollup").resident_bytes;
}

void tn_leaks_print(struct tn_report *report)
{
    /* What a trim takes away was free, whichever tier had it. */
    const size_t total_bytes = resident_bytes();
    const size_t trimmed_bytes = tarn_heap_trim();
    const size_t free_bytes = tn_min(trimmed_bytes, tn_excess(total_bytes, resident_bytes()));
    tarn_heap_stats heap;
    tarn_heap_get_stats(&heap, sizeof heap);
    const struct tn_snapshot snapshot = tn_snapshot_take(report, nullptr, true);

    tn_report_print(report, "tarn: process %ld at exit has %s resident:\n", (long)getpid(),
                    total_bytes ? tn_size_text(total_bytes).text : "an unknown amount");
    tn_shares_print(report,
                    &(struct tn_shares){total_bytes, snapshot.resident_bytes,
                                        free_bytes + heap.fragment_bytes + heap.metadata_bytes});
    tn_report_print(report, "tarn: %zu %s still alive\n", snapshot.count,
                    snapshot.count == 1 ? "pool is" : "pools are");
    if (snapshot.count > 0)
        tn_dump_text(report, &snapshot);
}
