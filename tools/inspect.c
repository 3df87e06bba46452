#include "inspect.h"

#include "core.h"
#include "growth.h"
#include "process.h"
#include "tree.h"

#include <time.h>

static constexpr double NANOSECONDS_PER_SECOND = 1e9;

/* Ends the report, and tells of what it lacks. */
static bool finish(struct tn_report *report, const struct tn_snapshot *snapshot)
{
    if (tn_report_end(report) != 0) {
        complain(nullptr, "cannot list the pools: %s", strerror(errno));
        return false;
    }
    const struct tn_omissions omissions = snapshot->omissions;
    if (omissions.skipped_pools > 0)
        complain(nullptr, "skipped up to %zu of the pools that came or went while they were read",
                 omissions.skipped_pools);
    if (omissions.cut_lists > 0)
        complain(
            nullptr,
            "pools may be missing: %zu of their lists could not be followed to the end, being %s",
            omissions.cut_lists,
            snapshot->source->is_frozen ? "damaged, or not in the file"
                                        : "damaged, or changed too fast");
    return true;
}

static struct timespec time_after(double seconds)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    seconds += (double)time.tv_nsec / NANOSECONDS_PER_SECOND;
    const time_t whole = (time_t)seconds;
    return (struct timespec){.tv_sec = time.tv_sec + whole,
                             .tv_nsec = (long)((seconds - (double)whole) * NANOSECONDS_PER_SECOND)};
}

static bool show_process(const struct request *request, struct process *process,
                         const struct copies *copies)
{
    struct tn_report report;
    tn_report_begin(&report, request->out);
    struct tn_snapshot snapshot = {.source = &process->image.source, .weighs_pools = true};
    struct growth growth = {.snapshot = &snapshot, .seconds = request->growth_seconds};
    const struct timespec second_look = time_after(growth.seconds);
    growth.before = take_look(&report, &snapshot, copies, process_begin_look(process));
    if (growth.seconds > 0) {
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &second_look, nullptr) == EINTR)
            continue;
        growth.after = take_look(&report, &snapshot, copies, process_begin_look(process));
    }
    if (!copies_remain(&process->image, copies)) {
        tn_report_end(&report);
        complain(nullptr, "process %s ended, or ran another program, while it was read",
                 request->name);
        return false;
    }
    if (growth.seconds > 0)
        print_growth(&report, &growth, request->name, request->format);
    else
        print_tree(&report, &snapshot, &growth.before, request->name, request->format);
    return finish(&report, &snapshot);
}

bool inspect_process(const struct request *request)
{
    struct process process;
    struct copies copies;
    const bool is_shown = process_open(&process, request->name) &&
                          find_copies(&process.image, "the process", &copies) &&
                          show_process(request, &process, &copies);
    process_close(&process);
    return is_shown;
}

static bool show_core(const struct request *request, struct core *core, const struct copies *copies)
{
    struct tn_report report;
    tn_report_begin(&report, request->out);
    struct tn_snapshot snapshot = {.source = &core->image.source};
    struct look look = take_look(&report, &snapshot, copies, (struct tn_rollup){});
    for (const struct tn_pool_copy *pool = snapshot.first; pool; pool = pool->next)
        look.shares.inside_bytes += pool->own.held_bytes;
    const bool has_anything = snapshot.count > 0 || snapshot.omissions.cut_lists == 0;
    if (has_anything)
        print_tree(&report, &snapshot, &look, nullptr, request->format);
    return finish(&report, &snapshot) && has_anything;
}

bool inspect_core(const struct request *request, const void *file, size_t file_bytes)
{
    struct core core;
    struct copies copies;
    const bool is_shown = core_open(&core, request->name, file, file_bytes) &&
                          find_copies(&core.image, "the core file", &copies) &&
                          show_core(request, &core, &copies);
    core_close(&core);
    return is_shown;
}
