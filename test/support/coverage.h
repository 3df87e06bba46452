/* Goes before every file of the build for gcov, so that checked mode's aborts leave their counts.
 */
#ifndef TEST_SUPPORT_COVERAGE_H
#define TEST_SUPPORT_COVERAGE_H

#include <stdlib.h>

void __gcov_dump(void);
#define abort() (__gcov_dump(), abort())

#endif
