/* Small programs that each misuse tarn in one way. */
#ifndef TEST_CHECKED_MISUSES_H
#define TEST_CHECKED_MISUSES_H

#include <tarn/tarn.h>

#define VICTIM_TAG "victim"

struct misuse {
    const char *name;
    void (*commit)(tarn_pool *victim);
    const char *report; /* part of what checked mode says; NULL if it cannot see the fault */
    bool is_bad_access; /* AddressSanitizer and Valgrind see it */
};

extern const struct misuse misuses[];
extern const int misuse_count;

/* Makes the victim, as a child of a new root, commits the misuse, and exits normally. */
[[noreturn]] void run_misuse(const struct misuse *misuse);

#endif
