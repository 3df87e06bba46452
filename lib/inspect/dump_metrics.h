/* Dumps in Prometheus's text format. */
#ifndef TN_INSPECT_DUMP_METRICS_H
#define TN_INSPECT_DUMP_METRICS_H

#include "inspect/groups.h"
#include "inspect/shares.h"

/* Programs put clients' names in tags, and a monitoring system pays for each series. So only this
 * many paths get their own. */
constexpr unsigned TN_METRICS_MAX_PATHS = 100;

/* `shares` may be NULL. */
void tn_dump_metrics(struct tn_report *report, const struct tn_snapshot *snapshot,
                     const tarn_heap_stats *heap, const struct tn_shares *shares);

/* Writes the two lines that introduce a gauge. */
void tn_metric_introduce(struct tn_report *report, const char *name, const char *help);

/* Writes a sample up to its value. A NULL group stands for all that have no series of their own. */
void tn_metric_begin_sample(struct tn_report *report, const char *name,
                            const struct tn_group *group);

#endif
