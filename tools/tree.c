#include "tree.h"

#include "inspect/dump.h"

static void print_summary(struct tn_report *report, const struct look *look, const char *process)
{
    const struct tn_shares *const shares = &look->shares;
    const char *const pools = look->pool_count == 1 ? "pool" : "pools";
    if (process) {
        tn_report_print(
            report, "process %s has %zu %s, and %s resident:\n", process, look->pool_count, pools,
            shares->total_bytes ? tn_size_text(shares->total_bytes).text : "an unknown amount");
        tn_shares_print(report, shares);
    } else {
        tn_report_print(report, "the process had %zu %s, and held:\n", look->pool_count, pools);
        tn_report_print(report, "%10s %s\n", tn_size_text(shares->inside_bytes).text,
                        tn_share_names[TN_SHARE_INSIDE]);
        tn_report_print(report, "%10s %s\n", tn_size_text(shares->spare_bytes).text,
                        tn_share_names[TN_SHARE_SPARE]);
    }
}

void print_tree(struct tn_report *report, const struct tn_snapshot *snapshot,
                const struct look *look, const char *process, tarn_dump_format format)
{
    if (format == TARN_DUMP_TEXT) {
        print_summary(report, look, process);
    } else if (format == TARN_DUMP_FOLDED) {
        struct tn_report aside;
        tn_report_begin(&aside, stderr);
        print_summary(&aside, look, process);
        tn_report_end(&aside);
    }
    tn_dump_print(
        report,
        &(struct tn_dump){snapshot, look->heap, look->shares.total_bytes ? &look->shares : nullptr},
        format);
}
