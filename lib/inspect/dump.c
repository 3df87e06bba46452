/* Dumps, as JSON and as folded stacks. The other formats have files of their own. */
#include "inspect/dump.h"

#include "inspect/dump_metrics.h"
#include "inspect/dump_text.h"
#include "inspect/groups.h"
#include "inspect/quote.h"

static void print_key(struct tn_report *report, const char *key)
{
    tn_report_put(report, ",\"");
    tn_report_put(report, key);
    tn_report_put(report, "\":");
}

static void print_text(struct tn_report *report, const char *key, const char *text)
{
    print_key(report, key);
    if (text)
        tn_quote(report, text, TARN_DUMP_JSON);
    else
        tn_report_put(report, "null");
}

static void print_number(struct tn_report *report, const char *key, size_t number)
{
    print_key(report, key);
    tn_report_number(report, number);
}

static void print_pool(struct tn_report *report, struct tn_source *source,
                       const struct tn_pool_copy *pool)
{
    tn_report_put(report, "\n{\"id\":");
    tn_report_number(report, pool->number);
    if (pool->parent)
        print_number(report, "parent", pool->parent->number);
    else
        print_text(report, "parent", nullptr);
    print_text(report, "tag", pool->tag);
    print_text(report, "uuid", pool->uuid);
    print_number(report, "used_bytes", pool->own.used_bytes);
    print_number(report, "held_bytes", pool->own.held_bytes);
    print_number(report, "subtree_held_bytes", pool->subtree_held_bytes);
    print_number(report, "cleanups", pool->own.cleanups);
    print_number(report, "clears", pool->own.clears);
    if (pool->limit_bytes != TARN_UNLIMITED)
        print_number(report, "limit_bytes", pool->limit_bytes);
    else
        print_text(report, "limit_bytes", nullptr);
    print_number(report, "refusals", pool->own.refusals);
    if (pool->site) {
        char site[TN_SITE_TEXT_BYTES];
        source->describe_site(source, pool->site, site);
        print_text(report, "site", site);
        print_number(report, "allocations", pool->own.allocations);
    }
    tn_report_put(report, pool->next ? "}," : "}");
}

static void dump_json(struct tn_report *report, const struct tn_dump *dump)
{
    const struct tn_snapshot *const snapshot = dump->snapshot;
    tn_report_print(report, "{\"version\":%d", TN_JSON_VERSION);
    if (dump->shares) {
        tn_report_print(report, ",\"resident\":{\"total_bytes\":%zu", dump->shares->total_bytes);
        for (enum tn_share share = 0; share < TN_SHARE_COUNT; share++)
            tn_report_print(report, ",\"%s_bytes\":%zu", tn_share_keys[share],
                            tn_share_bytes(dump->shares, share));
        tn_report_put(report, "}");
    }
    if (snapshot->omissions.skipped_pools > 0)
        print_number(report, "skipped", snapshot->omissions.skipped_pools);
    if (snapshot->omissions.cut_lists > 0)
        print_number(report, "cut_lists", snapshot->omissions.cut_lists);
    tn_report_put(report, ",\"pools\":[");
    for (const struct tn_pool_copy *pool = snapshot->first; pool && !report->error;
         pool = pool->next)
        print_pool(report, snapshot->source, pool);
    tn_report_put(report, "\n]}\n");
}

static void dump_folded(struct tn_report *report, const struct tn_snapshot *snapshot)
{
    const struct tn_groups groups = tn_groups_fold(report, snapshot, TN_BY_TAG);
    for (size_t i = 1; i < groups.count && !report->error; i++) {
        tn_group_print_path(report, &groups.all[i], TARN_DUMP_FOLDED);
        tn_report_print(report, " %zu\n", groups.all[i].own.held_bytes);
    }
}

void tn_dump_print(struct tn_report *report, const struct tn_dump *dump, tarn_dump_format format)
{
    if (format == TARN_DUMP_TEXT)
        tn_dump_text(report, dump->snapshot);
    else if (format == TARN_DUMP_JSON)
        dump_json(report, dump);
    else if (format == TARN_DUMP_FOLDED)
        dump_folded(report, dump->snapshot);
    else
        tn_dump_metrics(report, dump->snapshot, &dump->heap, dump->shares);
}

int tarn_pool_dump(const tarn_pool *pool, FILE *out, tarn_dump_format format)
{
    tn_pool_check_use(tn_pool_or_world(pool));
    struct tn_report report;
    tn_report_begin(&report, out);
    if ((unsigned)format > TARN_DUMP_PROMETHEUS)
        tn_report_fail(&report, EINVAL);
    const struct tn_snapshot snapshot = tn_snapshot_take(&report, pool, false);
    struct tn_dump dump = {.snapshot = &snapshot};
    tarn_heap_get_stats(&dump.heap, sizeof dump.heap);
    tn_dump_print(&report, &dump, format);
    return tn_report_end(&report);
}
