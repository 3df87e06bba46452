/* The reports that the environment asks for: TARN_PROFILE and TARN_LEAKS. */
#include "inspect/at_exit.h"

#include "inspect/leaks.h"
#include "inspect/quote.h"
#include "os/settings.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Just after tarn's own start; and so at exit, after the program's destructors. */
#define PRIORITY 102

/* Constant after tn_inspect_start. */
static char profile_path[PATH_MAX]; /* absolute, since daemons change directory; or empty */
static pid_t first_process;
static bool reports_leaks;

static void complain(const char *what, const char *path, const char *cause)
{
    struct tn_report report;
    tn_report_begin(&report, stderr);
    tn_report_print(&report, "tarn: %s", what);
    tn_quote(&report, path, TARN_DUMP_TEXT);
    tn_report_print(&report, ": %s\n", cause);
    tn_report_end(&report);
}

/* A mistake is better told now than after hours of profiling. */
static bool set_profile_path(const char *path)
{
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return false;
    if ((size_t)snprintf(profile_path, sizeof profile_path, "%s%s%s", folder, folder[0] ? "/" : "",
                         path) >= sizeof profile_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    struct stat status;
    if (stat(profile_path, &status) != 0)
        return errno == ENOENT &&
               access(dirname(memcpy(folder, profile_path, sizeof folder)), W_OK | X_OK) == 0;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode);
}

/* Returns NULL, or why `path` is refused. The other settings are switches, so people type one here
 * too, and mean no file of that name. */
static const char *start_profile(const char *path)
{
    bool is_on;
    if (tn_parse_switch(path, &is_on))
        return is_on ? "expected a file name, such as heap.prof" : NULL;
    size_t mean_bytes = 0;
    tn_setting_size("TARN_PROFILE_INTERVAL", &mean_bytes);
    first_process = getpid();
    if (set_profile_path(path) && tarn_profile_start(mean_bytes) == 0)
        return NULL;
    profile_path[0] = '\0';
    return strerror(errno);
}

/* tarn.pc names this symbol, since nothing else would bring this file out of libtarn.a. */
__attribute__((constructor(PRIORITY))) void tn_inspect_start(void);

void tn_inspect_start(void)
{
    tn_setting_switch("TARN_LEAKS", &reports_leaks);
    const char *const path = tn_setting_text("TARN_PROFILE");
    if (!path)
        return;
    const int saved_errno = errno;
    const char *const cause = start_profile(path);
    if (cause)
        complain("ignoring TARN_PROFILE=", path, cause);
    errno = saved_errno;
}

static void write_profile(void)
{
    char path[sizeof profile_path + sizeof ".-2147483648"];
    if (getpid() == first_process)
        snprintf(path, sizeof path, "%s", profile_path);
    else
        snprintf(path, sizeof path, "%s.%d", profile_path, (int)getpid());
    FILE *const out = fopen(path, "we");
    const bool has_failed = !out || tarn_profile_write(out) != 0;
    if (has_failed)
        complain("cannot write the profile ", path, strerror(errno));
    if (out && fclose(out) != 0 && !has_failed)
        complain("cannot close the profile ", path, strerror(errno));
}

__attribute__((destructor(PRIORITY))) void tn_inspect_report_at_exit(void)
{
    if (reports_leaks)
        tn_leaks_write(stderr);
    if (profile_path[0])
        write_profile();
}
