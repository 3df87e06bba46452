/* The kernel's figures for the process's memory. */
#ifndef TEST_SUPPORT_RESIDENT_H
#define TEST_SUPPORT_RESIDENT_H

#include <stddef.h>

/* Returns the resident bytes, exactly and without calling malloc. Aborts if it cannot. */
size_t resident_bytes(void);

/* Returns the bytes of the page faults so far, each counted as one small page. */
size_t faulted_bytes(void);

#endif
