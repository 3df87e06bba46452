/* Assertions, which only test builds check. */
#ifndef TN_OS_ASSERT_H
#define TN_OS_ASSERT_H

#ifdef TN_ASSERTIONS
#include <assert.h>
#define TN_ASSERT(condition) assert(condition)
#else
#define TN_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
