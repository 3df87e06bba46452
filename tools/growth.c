#include "growth.h"

#include "inspect/dump.h"
#include "inspect/dump_metrics.h"

#include <stdlib.h>

/* As many as a text dump has. */
enum { MAX_TEXT_LINES = 500 };

/* Of the pools that have one path of tags, without their descendants. */
struct change {
    const struct tn_group *group;
    ptrdiff_t held_bytes;
    ptrdiff_t used_bytes;
    ptrdiff_t pools;
    size_t held_now_bytes;
};

struct changes {
    struct change *all;
    size_t count;
    ptrdiff_t shares[TN_SHARE_COUNT];
};

/* The fastest growth first. */
static int compare_changes(const void *first, const void *second)
{
    const struct change *const a = first;
    const struct change *const b = second;
    if (a->held_bytes != b->held_bytes)
        return a->held_bytes > b->held_bytes ? -1 : 1;
    if (a->used_bytes != b->used_bytes)
        return a->used_bytes > b->used_bytes ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

static struct changes find_changes(struct tn_report *report, const struct growth *growth)
{
    const struct tn_groups groups = tn_groups_fold(report, growth->snapshot, TN_BY_TAG_OR_ORIGIN);
    struct changes changes = {.all = tn_report_take(report, groups.count, sizeof *changes.all)};
    if (report->error)
        return changes;
    for (const struct tn_pool_copy *pool = growth->snapshot->first; pool; pool = pool->next) {
        const ptrdiff_t sign = pool->number > growth->before.pool_count ? 1 : -1;
        struct change *const change = &changes.all[pool->group - groups.all];
        change->group = pool->group;
        change->held_bytes += sign * (ptrdiff_t)pool->own.held_bytes;
        change->used_bytes += sign * (ptrdiff_t)pool->own.used_bytes;
        change->pools += sign;
        change->held_now_bytes += sign > 0 ? pool->own.held_bytes : 0;
    }
    for (size_t i = 0; i < groups.count; i++)
        if (changes.all[i].held_bytes || changes.all[i].used_bytes || changes.all[i].pools)
            changes.all[changes.count++] = changes.all[i];
    qsort(changes.all, changes.count, sizeof *changes.all, compare_changes);
    for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++)
        changes.shares[share] = (ptrdiff_t)(tn_share_bytes(&growth->after.shares, share) -
                                            tn_share_bytes(&growth->before.shares, share));
    return changes;
}

static void print_signed_size(struct tn_report *report, ptrdiff_t bytes)
{
    char text[sizeof(struct tn_size_text) + 1];
    snprintf(text, sizeof text, "%s%s",
             bytes > 0   ? "+"
             : bytes < 0 ? "-"
                         : "",
             tn_size_text(bytes < 0 ? -(size_t)bytes : (size_t)bytes).text);
    tn_report_print(report, "%11s ", text);
}

static void print_summary(struct tn_report *report, const struct changes *changes, double seconds,
                          const char *process)
{
    tn_report_print(report, "in %g s, the resident memory of process %s changed by:\n", seconds,
                    process);
    for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++) {
        print_signed_size(report, changes->shares[share]);
        tn_report_print(report, "%s\n", tn_share_names[share]);
    }
}

static void print_text(struct tn_report *report, const struct changes *changes)
{
    if (changes->count == 0)
        tn_report_put(report, "no pool changed\n");
    else
        tn_report_print(report, "%11s %11s %8s %10s  %s\n", "held", "used", "pools", "held now",
                        "path");
    for (size_t i = 0; i < tn_min(changes->count, MAX_TEXT_LINES); i++) {
        const struct change *const change = &changes->all[i];
        print_signed_size(report, change->held_bytes);
        print_signed_size(report, change->used_bytes);
        tn_report_print(report, change->pools ? "%+8td %10s  " : "%8td %10s  ", change->pools,
                        tn_size_text(change->held_now_bytes).text);
        tn_group_print_path(report, change->group, TARN_DUMP_TEXT);
        tn_report_put(report, "\n");
    }
    if (changes->count > MAX_TEXT_LINES)
        tn_report_print(report, "(%zu more)\n", changes->count - MAX_TEXT_LINES);
}

static void print_json(struct tn_report *report, const struct changes *changes, double seconds)
{
    tn_report_print(report, "{\"version\":%d,\"seconds\":%g,\"resident\":{", TN_JSON_VERSION,
                    seconds);
    for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++)
        tn_report_print(report, "%s\"%s_bytes\":%td", share ? "," : "", tn_share_keys[share],
                        changes->shares[share]);
    tn_report_put(report, "},\"paths\":[");
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *const change = &changes->all[i];
        tn_report_print(report, "%s\n{\"path\":\"", i ? "," : "");
        tn_group_print_path(report, change->group, TARN_DUMP_JSON);
        tn_report_print(
            report,
            "\",\"held_bytes\":%td,\"used_bytes\":%td,\"pools\":%td,\"held_now_bytes\":%zu}",
            change->held_bytes, change->used_bytes, change->pools, change->held_now_bytes);
    }
    tn_report_put(report, "\n]}\n");
}

/* A flame graph cannot show what shrank. */
static void print_folded(struct tn_report *report, const struct changes *changes)
{
    for (size_t i = 0; i < changes->count && changes->all[i].held_bytes > 0; i++) {
        tn_group_print_path(report, changes->all[i].group, TARN_DUMP_FOLDED);
        tn_report_print(report, " %td\n", changes->all[i].held_bytes);
    }
}

static void print_metrics(struct tn_report *report, const struct changes *changes)
{
    static const char by_share[] = "tarn_resident_growth_bytes";
    static const char by_path[] = "tarn_pool_held_growth_bytes";
    tn_metric_introduce(report, by_share, "The change in resident memory between two looks.");
    for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++)
        tn_report_print(report, "%s{place=\"%s\"} %td\n", by_share, tn_share_keys[share],
                        changes->shares[share]);
    tn_metric_introduce(report, by_path,
                        "The change in what the pools with this path of tags hold.");
    ptrdiff_t rest_bytes = 0;
    for (size_t i = TN_METRICS_MAX_PATHS; i < changes->count; i++)
        rest_bytes += changes->all[i].held_bytes;
    for (size_t i = 0; i < tn_min(changes->count, TN_METRICS_MAX_PATHS + 1); i++) {
        const bool is_rest = i == TN_METRICS_MAX_PATHS;
        tn_metric_begin_sample(report, by_path, is_rest ? nullptr : changes->all[i].group);
        tn_report_print(report, "%td\n", is_rest ? rest_bytes : changes->all[i].held_bytes);
    }
}

void print_growth(struct tn_report *report, const struct growth *growth, const char *process,
                  tarn_dump_format format)
{
    const struct changes changes = find_changes(report, growth);
    if (report->error)
        return;
    if (format == TARN_DUMP_TEXT) {
        print_summary(report, &changes, growth->seconds, process);
        print_text(report, &changes);
    } else if (format == TARN_DUMP_JSON) {
        print_json(report, &changes, growth->seconds);
    } else if (format == TARN_DUMP_FOLDED) {
        struct tn_report aside;
        tn_report_begin(&aside, stderr);
        print_summary(&aside, &changes, growth->seconds, process);
        tn_report_end(&aside);
        print_folded(report, &changes);
    } else {
        print_metrics(report, &changes);
    }
}
