/* Writing a snapshot in any format. */
#ifndef TN_INSPECT_DUMP_H
#define TN_INSPECT_DUMP_H

#include "inspect/shares.h"
#include "inspect/snapshot.h"

/* Raised when a field goes or changes its meaning, and not when one is added. */
constexpr int TN_JSON_VERSION = 1;

struct tn_dump {
    const struct tn_snapshot *snapshot;
    tarn_heap_stats heap;           /* only Prometheus gets it */
    const struct tn_shares *shares; /* or NULL; only JSON and Prometheus have a place for it */
};

void tn_dump_print(struct tn_report *report, const struct tn_dump *dump, tarn_dump_format format);

#endif
