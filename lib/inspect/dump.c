/* Dumps, and the two formats that programs read. */
#include "check/watch.h"
#include "inspect/dump_text.h"
#include "inspect/groups.h"
#include "inspect/quote.h"
#include "os/site.h"

#include <errno.h>
#include <string.h>

/* Raised when a field goes or changes its meaning, and not when one is added. */
enum { JSON_VERSION = 1 };

static void print_json_text(struct tn_report *report, const char *key, const char *text)
{
    tn_report_print(report, ",\"%s\":", key);
    if (text)
        tn_quote(report, text, TARN_DUMP_JSON);
    else
        tn_report_put(report, "null");
}

static void print_json_number(struct tn_report *report, const char *key, bool exists, size_t number)
{
    if (exists)
        tn_report_print(report, ",\"%s\":%zu", key, number);
    else
        print_json_text(report, key, NULL);
}

static void print_json_watch(struct tn_report *report, const struct tn_pool_copy *pool)
{
    char site[TN_SITE_TEXT_BYTES];
    tn_site_describe(pool->site, site);
    print_json_text(report, "site", site);
    print_json_number(report, "allocations", true, pool->own.allocations);
}

static void dump_json(struct tn_report *report, struct tn_snapshot snapshot)
{
    tn_report_print(report, "{\"version\":%d,\"pools\":[", JSON_VERSION);
    for (size_t i = 0; i < snapshot.count && !report->error; i++) {
        const struct tn_pool_copy *const pool = &snapshot.pools[i];
        tn_report_print(report, "%s\n{\"id\":%zu", i > 0 ? "," : "", i + 1);
        print_json_number(report, "parent", pool->parent != NULL,
                          pool->parent ? (size_t)(pool->parent - snapshot.pools) + 1 : 0);
        print_json_text(report, "tag", pool->tag);
        print_json_text(report, "uuid", pool->uuid);
        tn_report_print(report,
                        ",\"used_bytes\":%zu,\"held_bytes\":%zu,\"subtree_held_bytes\":%zu"
                        ",\"cleanups\":%zu,\"clears\":%zu",
                        pool->own.used_bytes, pool->own.held_bytes, pool->subtree_held_bytes,
                        pool->own.cleanups, pool->own.clears);
        print_json_number(report, "limit_bytes", pool->limit_bytes != TARN_UNLIMITED,
                          pool->limit_bytes);
        if (pool->site)
            print_json_watch(report, pool);
        tn_report_put(report, "}");
    }
    tn_report_put(report, "\n]}\n");
}

/* Flame-graph tools give meanings to a frame's ending, such as " 2" or "_[k]", so only a plain word
 * goes without quotes. */
static void print_frame(struct tn_report *report, const struct tn_group *group)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    const char *const tag = group->largest->tag;
    if (tn_group_placeholder(group))
        tn_report_put(report, tn_group_placeholder(group));
    else if (tag[0] && !tag[strspn(tag, plain)])
        tn_report_put(report, tag);
    else
        tn_quote(report, tag, TARN_DUMP_FOLDED);
}

static void dump_folded(struct tn_report *report, struct tn_snapshot snapshot)
{
    const struct tn_groups groups = tn_groups_fold(report, snapshot, TN_BY_TAG);
    for (size_t i = 1; i < groups.count && !report->error; i++) {
        const struct tn_group *path[TN_GROUP_MAX_DEPTH + 1];
        size_t length = 0;
        for (const struct tn_group *group = &groups.all[i]; group->parent; group = group->parent)
            path[length++] = group;
        while (length > 0) {
            print_frame(report, path[--length]);
            tn_report_put(report, length > 0 ? ";" : " ");
        }
        tn_report_print(report, "%zu\n", groups.all[i].own.held_bytes);
    }
}

int tarn_pool_dump(const tarn_pool *pool, FILE *out, tarn_dump_format format)
{
    tn_pool_check_use(tn_pool_or_world(pool));
    struct tn_report report;
    tn_report_begin(&report, out);
    if (format == TARN_DUMP_TEXT)
        tn_dump_text(&report, tn_snapshot_take(&report, pool));
    else if (format == TARN_DUMP_JSON)
        dump_json(&report, tn_snapshot_take(&report, pool));
    else if (format == TARN_DUMP_FOLDED)
        dump_folded(&report, tn_snapshot_take(&report, pool));
    else
        tn_report_fail(&report, EINVAL);
    return tn_report_end(&report);
}
