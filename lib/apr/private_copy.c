#include "apr/private_copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The length of the "$ORIGIN" that starts `folder`, or 0. */
static size_t origin_length(const char *folder)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strstr(folder, spellings[i]) == folder)
            return strlen(spellings[i]);
    return 0;
}

/* Looks for the library in a list of folders, which may be NULL, as the loader would for `user`. */
static bool search(const char *folders, const struct tn_loaded *user, const char *soname,
                   char path[static PATH_MAX])
{
    const char *const slash = strrchr(user->path, '/');
    for (const char *folder = folders; folder && *folder; folder += strspn(folder, ":")) {
        const size_t skipped = slash ? origin_length(folder) : 0;
        const size_t length = strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%.*s/%s", skipped ? (int)(slash - user->path) : 0,
                     user->path, (int)(length - skipped), folder + skipped, soname) < PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

/* Whether the loader would find the library for `user` before it came to the system's folders. */
static bool search_paths(const struct tn_loaded *user, const char *soname,
                         char path[static PATH_MAX])
{
    const char *const run_path = tn_loaded_text(user, DT_RUNPATH);
    return (!run_path && search(tn_loaded_text(user, DT_RPATH), user, soname, path)) ||
           search(secure_getenv("LD_LIBRARY_PATH"), user, soname, path) ||
           search(run_path, user, soname, path);
}

/* Whether `apr` would be there without the layer: it is preloaded, or an earlier object needs it.
 */
static bool is_wanted(const struct tn_loaded *layer, const struct tn_loaded *apr,
                      const char *soname)
{
    const char *const preloads = secure_getenv("LD_PRELOAD");
    return (preloads && strstr(preloads, apr->path)) ||
           tn_loaded_user(0, soname).position != layer->position;
}

bool tn_apr_find_private_copy(const struct tn_loaded *layer, const struct tn_loaded *apr,
                              char path[static PATH_MAX])
{
    const char *const soname = tn_loaded_text(apr, DT_SONAME);
    if (!soname || is_wanted(layer, apr, soname))
        return false;

    /* A copy that has another name, or is opened by its path, is loaded but comes second. */
    const struct tn_loaded user = tn_loaded_user(layer->position, soname);
    const struct tn_loaded copy = tn_loaded_definer(apr->position, "apr_vformatter");
    if (copy.position && (!user.position || copy.position < user.position)) {
        snprintf(path, PATH_MAX, "%s", copy.path);
        return true;
    }
    /* One that has the same name is never looked for. */
    return user.position && search_paths(&user, soname, path) && !is_same_file(path, apr->path);
}
