#include "profile/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MODE = 0666 };

/* Each is set once, before the process's report. */
static char profile_path[PATH_MAX]; /* absolute, since daemons change directory */
static pid_t claimant;

bool tn_profile_file_choose(const char *path)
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
    if (stat(profile_path, &status) != 0) {
        /* No dirname: in C23, musl 1.2.3's <libgen.h> conflicts with its <string.h>. */
        strrchr(memcpy(folder, profile_path, sizeof folder), '/')[1] = '\0';
        return errno == ENOENT && access(folder, W_OK | X_OK) == 0;
    }
    errno = EISDIR;
    return !S_ISDIR(status.st_mode);
}

/* Creates "PATH.SUFFIX", or else the first of "PATH.SUFFIX.1", "PATH.SUFFIX.2"... that is free. */
static int create_beside(const char *suffix, char name[static TN_PROFILE_NAME_BYTES])
{
    const size_t length =
        (size_t)snprintf(name, TN_PROFILE_NAME_BYTES, "%s.%s", profile_path, suffix);
    for (unsigned number = 1;; number++) {
        const int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
        if (file >= 0 || errno != EEXIST)
            return file;
        snprintf(name + length, TN_PROFILE_NAME_BYTES - length, ".%u", number);
    }
}

/* A mapping holds the lock, since daemons close the descriptors that they do not know. It lasts
 * until this process and those forked from it have all exited or run another program. */
static bool lock_path(void)
{
    const int file = open(profile_path, O_RDONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
    if (file < 0)
        return false;
    const bool is_locked = flock(file, LOCK_EX | LOCK_NB) == 0 &&
                           mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file, 0) != MAP_FAILED;
    close(file);
    return is_locked;
}

/* Returns whether there was a profile, and it has moved. A symbolic link stays where it is. */
static bool move_earlier_profile(void)
{
    struct stat status;
    if (lstat(profile_path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    char name[TN_PROFILE_NAME_BYTES];
    const int place = create_beside("old", name);
    if (place < 0)
        return false;
    close(place);
    if (rename(profile_path, name) == 0)
        return true;
    unlink(name);
    return false;
}

void tn_profile_file_claim(void)
{
    struct stat status;
    const bool is_device_or_pipe = stat(profile_path, &status) == 0 && !S_ISREG(status.st_mode);
    if (is_device_or_pipe || (lock_path() && (!move_earlier_profile() || lock_path())))
        claimant = getpid();
}

int tn_profile_file_open(char name[static TN_PROFILE_NAME_BYTES])
{
    if (getpid() == claimant) {
        memcpy(name, profile_path, sizeof profile_path);
        const int file = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE);
        /* A server that has changed user may have lost the right to its own file. */
        if (file >= 0 || errno != EACCES)
            return file;
    }
    char number[sizeof "2147483647"];
    snprintf(number, sizeof number, "%d", (int)getpid());
    return create_beside(number, name);
}
