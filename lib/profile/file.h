/* The files that TARN_PROFILE names. Every process that inherits the setting has the same path, and
 * none may overwrite another's profile. The first to claim the path writes there, and the others
 * add ".PID". A file that is in the way is kept. */
#ifndef TN_PROFILE_FILE_H
#define TN_PROFILE_FILE_H

#include <limits.h>
#include <stddef.h>

constexpr size_t TN_PROFILE_NAME_BYTES = PATH_MAX + sizeof ".2147483647.4294967295";

/* Notes the path, and touches no file. Returns false, with errno set, if it cannot be written. */
bool tn_profile_file_choose(const char *path);

/* Claims the path, unless a live process has. An earlier run's profile moves to "PATH.old". */
void tn_profile_file_claim(void);

/* Opens the calling process's file, and gives its name. Returns a descriptor, or -1 with errno set.
 * A signal handler may call it. */
int tn_profile_file_open(char name[static TN_PROFILE_NAME_BYTES]);

#endif
