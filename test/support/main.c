/* The main of every Check program. Check's CK_* variables select tests and verbosity. */
#include "support/suite.h"

#include <stdlib.h>

/* Only a hang should reach this, even under a sanitizer on a busy machine. */
#define DEFAULT_TIMEOUT_SECONDS "120"

/* What Automake's test driver reads as "skipped". */
enum { EXIT_SKIPPED = 77 };

int main(void)
{
    setenv("CK_DEFAULT_TIMEOUT", DEFAULT_TIMEOUT_SECONDS, 0);
    SRunner *const runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    const int run = srunner_ntests_run(runner);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (run == 0)
        return EXIT_SKIPPED;
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
