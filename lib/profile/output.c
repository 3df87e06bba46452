/* The profiler's output: the text format of gperftools' heap profiles, which pprof reads. */
#include "profile/output.h"

#include "os/own_code.h"
#include "os/unwind.h"
#include "profile/samples.h"
#include "thread/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <tarn/inspect.h>
#include <unistd.h>

/* Returns how many there are. `*buckets` starts as NULL. */
static size_t copy_buckets(struct tn_report *report, struct tn_bucket **buckets)
{
    if (tn_thread_is_interrupted() || !tn_samples_exist())
        tn_report_fail(report, tn_samples_exist() ? EDEADLK : EINVAL);
    const size_t capacity = tn_samples_bucket_count();
    if (report->error || !(*buckets = tn_report_take(report, capacity, sizeof **buckets)))
        return 0;
    struct tn_thread *const self = tn_thread_enter();
    const size_t count = tn_samples_copy_buckets(*buckets, capacity);
    tn_thread_leave(self);
    return count;
}

/* A row's figures as pprof takes them: whole allocations. */
static struct tn_estimate whole(struct tn_estimate estimate)
{
    estimate.allocations = (estimate.allocations + TN_ESTIMATE_ONE / 2) / TN_ESTIMATE_ONE;
    return estimate;
}

static void print_figures(struct tn_report *report, const struct tn_bucket *bucket,
                          const char *padding)
{
    tn_report_print(report, "%" PRIu64 ": %" PRIu64 " [%s%" PRIu64 ": %" PRIu64 "] @",
                    bucket->live.allocations, bucket->live.bytes, padding,
                    bucket->cumulative.allocations, bucket->cumulative.bytes);
}

static void print_stack(struct tn_report *report, const struct tn_stack *stack)
{
    size_t first = 0;
    while (first + 1 < stack->depth && tn_own_code_contains(stack->frames[first]))
        first++;
    for (size_t i = first; i < stack->depth; i++)
        tn_report_print(report, " 0x%" PRIxPTR, (uintptr_t)stack->frames[i]);
    tn_report_put(report, "\n");
}

/* Without /proc the profile is still worth having, though pprof then cannot name its addresses. */
static void print_mappings(struct tn_report *report)
{
    tn_report_put(report, "\nMAPPED_LIBRARIES:\n");
    const int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0) {
        if (errno != ENOENT && errno != EACCES)
            tn_report_fail(report, errno);
        return;
    }
    char text[TN_REPORT_BUFFER_BYTES];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(maps, text, sizeof text))) > 0;)
        tn_report_write(report, text, (size_t)length);
    close(maps);
}

void tn_profile_print(struct tn_report *report)
{
    struct tn_bucket *buckets = nullptr;
    const size_t count = copy_buckets(report, &buckets);
    struct tn_bucket total = {};
    for (size_t i = 0; i < count; i++) {
        buckets[i].live = whole(buckets[i].live);
        buckets[i].cumulative = whole(buckets[i].cumulative);
        tn_estimate_add(&total.live, buckets[i].live);
        tn_estimate_add(&total.cumulative, buckets[i].cumulative);
    }

    /* The figures are already scaled, so the interval is given as 1. Go's pprof offers the
     * cumulative views only if the two totals differ as text, which a leading zero ensures. */
    tn_report_put(report, "heap profile: ");
    print_figures(report, &total, total.live.bytes == total.cumulative.bytes ? "0" : "");
    tn_report_put(report, " heap_v2/1\n");
    if (tn_unwind_is_missing())
        tn_report_put(report,
                      "# There are no stack traces, since the C library has no unwinder.\n");
    for (size_t i = 0; i < count && !report->error; i++) {
        print_figures(report, &buckets[i], "");
        print_stack(report, &buckets[i].stack);
    }
    print_mappings(report);
}

int tarn_profile_write(FILE *out)
{
    struct tn_report report;
    tn_report_begin(&report, out);
    tn_profile_print(&report);
    return tn_report_end(&report);
}
