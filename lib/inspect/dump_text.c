#include "inspect/dump_text.h"

#include "inspect/figures.h"
#include "inspect/groups.h"
#include "inspect/quote.h"
#include "os/site.h"

/* Only the largest groups get a line: a screenful under one parent, and ten of those in all. */
enum { MAX_CHILD_LINES = 50, MAX_LINES = 500, INDENT_COLUMNS = 2 };

/* Each pass of the sort compares groups that are this many times closer than the last did. */
enum { GAP_RATIO = 3 };

/* One for each group. Only those that are shown are linked. */
struct line {
    const struct tn_group *group; /* NULL unless it is shown */
    struct line *parent;
    struct line *first_child;
    struct line *last_child;
    struct line *next_sibling;
    size_t shown_children;
    size_t omitted_children;
    tarn_pool_stats omitted;
};

/* Largest first, and so parents before their children. */
static bool ranks_before(const struct tn_group *a, const struct tn_group *b)
{
    return a->total.held_bytes != b->total.held_bytes ? a->total.held_bytes > b->total.held_bytes
                                                      : a < b;
}

/* A Shell sort, since qsort calls malloc. */
static void rank(const struct tn_group **groups, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / GAP_RATIO | 1;
        for (size_t i = gap; i < count; i++) {
            const struct tn_group *const group = groups[i];
            size_t place = i;
            for (; place >= gap && ranks_before(group, groups[place - gap]); place -= gap)
                groups[place] = groups[place - gap];
            groups[place] = group;
        }
    }
}

static void show(struct line *line, struct line *parent, const struct tn_group *group)
{
    *line = (struct line){.group = group, .parent = parent};
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = line;
    parent->last_child = line;
    parent->shown_children++;
}

/* Returns the line above all others, or NULL with the report failed. */
static const struct line *choose_lines(struct tn_report *report, struct tn_groups groups)
{
    struct line *const lines = tn_report_take(report, groups.count, sizeof *lines);
    const struct tn_group **const ranking = tn_report_take(report, groups.count, sizeof *ranking);
    if (!lines || !ranking)
        return NULL;
    for (size_t i = 0; i < groups.count; i++)
        ranking[i] = &groups.all[i];
    rank(ranking, groups.count);

    lines->group = groups.all;
    size_t line_count = 0;
    for (size_t i = 1; i < groups.count; i++) {
        const struct tn_group *const group = ranking[i];
        struct line *const parent = &lines[group->parent - groups.all];
        if (!parent->group)
            continue;
        if (line_count < MAX_LINES && parent->shown_children < MAX_CHILD_LINES) {
            show(&lines[group - groups.all], parent, group);
            line_count++;
        } else {
            parent->omitted_children++;
            tn_figures_add(&parent->omitted, &group->total);
        }
    }
    return lines;
}

static void print_figures(struct tn_report *report, const tarn_pool_stats *figures, unsigned depth)
{
    tn_report_print(report, "%10s %10s %8zu %8zu %8zu  %*s", tn_size_text(figures->held_bytes).text,
                    tn_size_text(figures->used_bytes).text, figures->pools, figures->cleanups,
                    figures->clears, (int)depth * INDENT_COLUMNS, "");
}

static void print_details(struct tn_report *report, const struct tn_pool_copy *pool)
{
    if (pool->uuid)
        tn_report_print(report, " uuid %s", pool->uuid);
    if (pool->limit_bytes != TARN_UNLIMITED)
        tn_report_print(report, " limit %s", tn_size_text(pool->limit_bytes).text);
    if (pool->site) {
        char site[TN_SITE_TEXT_BYTES];
        tn_site_describe(pool->site, site);
        tn_report_put(report, " created at ");
        tn_quote(report, site, TARN_DUMP_TEXT);
    }
}

static void print_group(struct tn_report *report, const struct tn_group *group)
{
    print_figures(report, &group->total, group->depth);
    if (tn_group_placeholder(group))
        tn_report_put(report, tn_group_placeholder(group));
    else
        tn_quote(report, group->largest->tag, TARN_DUMP_TEXT);
    if (group->depth < TN_GROUP_MAX_DEPTH) {
        if (group->own.pools > 1)
            tn_report_print(report, " x%zu, largest %s", group->own.pools,
                            tn_size_text(group->largest->subtree_held_bytes).text);
        print_details(report, group->largest);
    }
    tn_report_put(report, "\n");
}

static void print_omitted(struct tn_report *report, const struct line *line)
{
    if (line->omitted_children == 0)
        return;
    print_figures(report, &line->omitted, line->parent ? line->group->depth + 1 : 0);
    tn_report_print(report, "(%zu more %s)\n", line->omitted_children,
                    line->omitted_children == 1 ? "tag" : "tags");
}

void tn_dump_text(struct tn_report *report, struct tn_snapshot snapshot)
{
    const struct tn_groups groups = tn_groups_fold(report, snapshot, TN_BY_TAG_OR_SITE);
    const struct line *const top = report->error ? NULL : choose_lines(report, groups);
    if (!top)
        return;
    tn_report_print(report, "%10s %10s %8s %8s %8s  %s\n", "held", "used", "pools", "cleanups",
                    "clears", "tag");
    for (const struct line *line = top; line;) {
        if (line != top)
            print_group(report, line->group);
        const struct line *next = line->first_child;
        for (; line && !next; line = line->parent) {
            print_omitted(report, line);
            next = line->next_sibling;
        }
        line = next;
    }
}
