#include "inspect/at_exit.h"

#include "inspect/leaks.h"
#include "inspect/quote.h"
#include "os/own_code.h"
#include "os/settings.h"
#include "os/unwind.h"
#include "profile/file.h"
#include "profile/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Just after tarn's own start; and so at exit, after the program's destructors. */
#define PRIORITY 102

/* Constant after tn_inspect_start. */
static bool reports_leaks;
static bool is_profiling;
static int profile_error; /* why it is not, as an errno value; or 0 */

/* Any thread sets these. */
static atomic_bool is_in_use;
static _Atomic pid_t last_reporter;

static void complain(const char *what, const char *path, const char *cause)
{
    struct tn_report report;
    tn_report_begin_raw(&report, STDERR_FILENO);
    tn_report_print(&report, "tarn: %s", what);
    if (path)
        tn_quote(&report, path, TARN_DUMP_TEXT);
    tn_report_print(&report, ": %s\n", cause);
    tn_report_end(&report);
}

static const char *cause_of(int error)
{
    return error == EDEADLK ? "a signal interrupted tarn" : strerror(error);
}

/* It is silent, since the program may prove to have no use for tarn. */
static void start_profile(void)
{
    const char *const path = tn_setting_text("TARN_PROFILE");
    bool is_on;
    if (!path || tn_parse_switch(path, &is_on))
        return;
    const char *const interval = tn_setting_text("TARN_PROFILE_INTERVAL");
    size_t mean_bytes = 0;
    if (interval)
        tn_parse_size(interval, &mean_bytes);
    is_profiling = tn_profile_file_choose(path) && tarn_profile_start(mean_bytes) == 0;
    profile_error = is_profiling ? 0 : errno;
}

/* A mistake is better told now than after hours of profiling. The other settings are switches, so
 * people type one for TARN_PROFILE too, and mean no file of that name. */
static void tell_mistakes(void)
{
    bool is_on;
    size_t mean_bytes;
    tn_setting_switch("TARN_LEAKS", &is_on);
    const char *const path = tn_setting_text("TARN_PROFILE");
    if (path && tn_parse_switch(path, &is_on) && is_on)
        complain("ignoring TARN_PROFILE=", path, "expected a file name, such as heap.prof");
    else if (profile_error)
        complain("ignoring TARN_PROFILE=", path, cause_of(profile_error));
    else if (is_profiling)
        tn_setting_size("TARN_PROFILE_INTERVAL", &mean_bytes);
    if (is_profiling && tn_unwind_is_missing())
        complain("TARN_PROFILE gets no stack traces", nullptr, "the C library has no unwinder");
}

bool tn_inspect_note_use(void)
{
    if (!atomic_exchange(&is_in_use, true)) {
        const int saved_errno = errno;
        tell_mistakes();
        if (is_profiling)
            tn_profile_file_claim();
        errno = saved_errno;
    }
    return reports_leaks || is_profiling;
}

/* A test that links the objects from an archive names this symbol, to bring in this file. */
/* NOLINTNEXTLINE(misc-use-internal-linkage) */
__attribute__((constructor(PRIORITY))) void tn_inspect_start(void);

void tn_inspect_start(void)
{
    const int saved_errno = errno;
    const char *const leaks = tn_setting_text("TARN_LEAKS");
    bool is_on;
    reports_leaks = leaks && tn_parse_switch(leaks, &is_on) && is_on;
    start_profile();
    tn_own_code_locate();
    if (!tn_own_code_has_drop_in())
        tn_inspect_note_use();
    errno = saved_errno;
}

static void write_leaks(void)
{
    struct tn_report report;
    tn_report_begin_raw(&report, STDERR_FILENO);
    tn_leaks_print(&report);
    if (tn_report_end(&report) != 0)
        complain("cannot list the live pools", nullptr, cause_of(errno));
}

/* Returns false, with errno set, on failure. */
static bool print_profile(int file)
{
    struct tn_report report;
    tn_report_begin_raw(&report, file);
    tn_profile_print(&report);
    return tn_report_end(&report) == 0;
}

static void write_profile(void)
{
    char name[TN_PROFILE_NAME_BYTES];
    const int file = tn_profile_file_open(name);
    const bool has_failed = file < 0 || !print_profile(file);
    if (has_failed)
        complain("cannot write the profile ", name, cause_of(errno));
    if (file >= 0 && close(file) != 0 && !has_failed)
        complain("cannot close the profile ", name, cause_of(errno));
}

static bool was_heap_used(void)
{
    tarn_heap_stats heap;
    tarn_heap_get_stats(&heap, sizeof heap);
    return heap.mapped_bytes > 0;
}

__attribute__((destructor(PRIORITY))) void tn_inspect_report_at_exit(void)
{
    if (!(reports_leaks || is_profiling) || !(is_in_use || was_heap_used()) ||
        atomic_exchange(&last_reporter, getpid()) == getpid())
        return;
    tn_inspect_note_use();
    if (reports_leaks)
        write_leaks();
    if (is_profiling)
        write_profile();
}
