#include "inspect/dump_metrics.h"

/* A gauge, and the place of its figure in a struct of statistics. */
struct metric {
    const char *name;
    const char *help;
    size_t offset;
};

#define HEAP_METRIC(field, help) {"tarn_heap_" #field, help, offsetof(tarn_heap_stats, field)}

static const struct metric heap_metrics[] = {
    HEAP_METRIC(held_bytes, "In pools, and in nodes that the program has."),
    HEAP_METRIC(free_bytes, "Free and resident, over all tiers."),
    HEAP_METRIC(returned_bytes, "Mapped, but with the kernel."),
    HEAP_METRIC(thread_cache_bytes, "Free in the threads' caches."),
    HEAP_METRIC(allocator_cache_bytes, "Free in explicit allocators."),
    HEAP_METRIC(central_cache_bytes, "Free in the central cache."),
    HEAP_METRIC(page_heap_bytes, "Free in the page heap."),
    HEAP_METRIC(fragment_bytes, "Unused parts of pages partly in use, and the quarantine."),
    HEAP_METRIC(mapped_bytes, "Held, free, returned and fragments together."),
    HEAP_METRIC(metadata_bytes, "The heap's and the threads' records."),
    HEAP_METRIC(quarantine_bytes, "Held back by checked mode or for a sanitizer."),
};

/* Refusals are a gauge too, since they go with their pools. */
static const struct metric path_metrics[] = {
    {"tarn_pools", "Living pools with this path of tags.", offsetof(tarn_pool_stats, pools)},
    {"tarn_pool_held_bytes", "Held by those pools, without their descendants.",
     offsetof(tarn_pool_stats, held_bytes)},
    {"tarn_pool_used_bytes", "Handed out by those pools.", offsetof(tarn_pool_stats, used_bytes)},
    {"tarn_pool_refusals", "Requests that the limits of those pools have refused.",
     offsetof(tarn_pool_stats, refusals)},
};

static size_t figure_of(const struct metric *metric, const void *stats)
{
    return *(const size_t *)((const char *)stats + metric->offset);
}

void tn_metric_introduce(struct tn_report *report, const char *name, const char *help)
{
    tn_report_print(report, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

void tn_metric_begin_sample(struct tn_report *report, const char *name,
                            const struct tn_group *group)
{
    tn_report_print(report, "%s{path=\"", name);
    if (group)
        tn_group_print_path(report, group, TARN_DUMP_PROMETHEUS);
    else
        tn_report_put(report, "(other)");
    tn_report_put(report, "\"} ");
}

static void print_gauge(struct tn_report *report, const char *name, const char *help, size_t value)
{
    tn_metric_introduce(report, name, help);
    tn_report_print(report, "%s %zu\n", name, value);
}

static void print_paths(struct tn_report *report, const struct metric *metric,
                        const struct tn_rank *ranks, size_t count)
{
    tn_metric_introduce(report, metric->name, metric->help);
    size_t rest = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t figure = figure_of(metric, &ranks[i].group->own);
        if (i < TN_METRICS_MAX_PATHS) {
            tn_metric_begin_sample(report, metric->name, ranks[i].group);
            tn_report_print(report, "%zu\n", figure);
        } else {
            rest += figure;
        }
    }
    if (count > TN_METRICS_MAX_PATHS) {
        tn_metric_begin_sample(report, metric->name, nullptr);
        tn_report_print(report, "%zu\n", rest);
    }
}

void tn_dump_metrics(struct tn_report *report, const struct tn_snapshot *snapshot,
                     const tarn_heap_stats *heap, const struct tn_shares *shares)
{
    const struct tn_groups groups = tn_groups_fold(report, snapshot, TN_BY_TAG);
    const struct tn_rank *const ranks = tn_groups_rank(report, groups, TN_BY_OWN_BYTES);
    if (!ranks)
        return;
    if (shares) {
        static const char name[] = "tarn_resident_bytes";
        tn_metric_introduce(report, name, "Resident inside pools, free in tarn, and outside.");
        for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++)
            tn_report_print(report, "%s{place=\"%s\"} %zu\n", name, tn_share_keys[share],
                            tn_share_bytes(shares, share));
    }
    for (size_t i = 0; i < sizeof heap_metrics / sizeof *heap_metrics; i++)
        print_gauge(report, heap_metrics[i].name, heap_metrics[i].help,
                    figure_of(&heap_metrics[i], heap));
    for (size_t i = 0; i < sizeof path_metrics / sizeof *path_metrics; i++)
        print_paths(report, &path_metrics[i], ranks, groups.count - 1);
    print_gauge(report, "tarn_dump_cut_lists",
                "Lists of pools that could not be read to their end.",
                snapshot->omissions.cut_lists);
}
