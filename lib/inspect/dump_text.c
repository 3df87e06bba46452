#include "inspect/dump_text.h"

#include "inspect/groups.h"
#include "inspect/quote.h"

/* Only the largest groups get a line: a screenful under one parent, and ten of those in all. */
enum { MAX_CHILD_LINES = 50, MAX_LINES = 500, INDENT_COLUMNS = 2 };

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
    const struct tn_rank *const ranking = tn_groups_rank(report, groups, TN_BY_TOTAL_BYTES);
    if (!lines || !ranking)
        return nullptr;

    lines->group = groups.all;
    size_t line_count = 0;
    for (size_t i = 0; i < groups.count - 1; i++) {
        const struct tn_group *const group = ranking[i].group;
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

static void print_details(struct tn_report *report, struct tn_source *source,
                          const struct tn_group *group)
{
    const struct tn_pool_copy *const pool = group->largest;
    if (pool->uuid)
        tn_report_print(report, " uuid %s", pool->uuid);
    if (pool->limit_bytes != TARN_UNLIMITED)
        tn_report_print(report, " limit %s", tn_size_text(pool->limit_bytes).text);
    if (group->own.refusals > 0)
        tn_report_print(report, " refused %zu", group->own.refusals);
    if (pool->site) {
        char site[TN_SITE_TEXT_BYTES];
        source->describe_site(source, pool->site, site);
        tn_report_put(report, " created at ");
        tn_quote(report, site, TARN_DUMP_TEXT);
    }
}

static void print_group(struct tn_report *report, struct tn_source *source,
                        const struct tn_group *group)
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
        print_details(report, source, group);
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

void tn_dump_text(struct tn_report *report, const struct tn_snapshot *snapshot)
{
    const struct tn_groups groups = tn_groups_fold(report, snapshot, TN_BY_TAG_OR_SITE);
    const struct line *const top = report->error ? nullptr : choose_lines(report, groups);
    if (!top)
        return;
    tn_report_print(report, "%10s %10s %8s %8s %8s  %s\n", "held", "used", "pools", "cleanups",
                    "clears", "tag");
    for (const struct line *line = top; line;) {
        if (line != top)
            print_group(report, snapshot->source, line->group);
        const struct line *next = line->first_child;
        for (; line && !next; line = line->parent) {
            print_omitted(report, line);
            next = line->next_sibling;
        }
        line = next;
    }
    if (snapshot->omissions.cut_lists > 0)
        tn_report_put(report, "(some pools could not be reached)\n");
}
