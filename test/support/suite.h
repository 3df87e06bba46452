/* What a Check program gives to the shared main. */
#ifndef TEST_SUPPORT_SUITE_H
#define TEST_SUPPORT_SUITE_H

#include <check.h>

/* Tags for tcase_set_tags, which CK_EXCLUDE_TAGS leaves out. */
#define TAG_NATIVE "native" /* judges resident memory, rlimits or caches: not under any tool */
#define TAG_SLOW "slow"     /* too long for Valgrind or an emulator */
#define TAG_GLIBC "glibc"   /* needs stack traces, or a dlclose that unloads: not on musl */

/* Each test program defines this. */
Suite *test_suite(void);

#endif
