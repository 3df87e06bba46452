/* The children of httpd's threaded MPMs end with _exit, which runs no destructor. They are the
 * processes that TARN_LEAKS and TARN_PROFILE are wanted for. */
#include "apr/lifetime.h"
#include "inspect/at_exit.h"

#include <stdlib.h>
#include <unistd.h>

__attribute__((visibility("default"))) void _exit(int status)
{
    if (tn_apr_global_pool)
        tn_inspect_report_at_exit();
    _Exit(status);
}
