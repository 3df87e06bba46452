#include "os/unwind.h"

#include <errno.h>
#include <limits.h>

#ifdef __GLIBC__
#include <execinfo.h>
#else
#define backtrace(frames, capacity) ((void)(frames), (void)(capacity), 0)
#endif

/* What libgcc reports beside the unwind table's entry for an address. */
struct table_bases {
    void *text;
    void *data;
    void *function;
};

__attribute__((weak, visibility("default"))) const void *
_Unwind_Find_FDE(void *address, struct table_bases *bases);

/* Any thread sets this. glibc would otherwise try to load libgcc again for each stack. */
static atomic_bool is_missing;

/* A static program registers its unwind tables in an ordinary constructor, and withdraws them in an
 * ordinary destructor. Outside that time libgcc aborts when it is asked to unwind. */
TN_SLOW static bool lacks_tables(void)
{
    struct table_bases bases;
    return _Unwind_Find_FDE && !_Unwind_Find_FDE(__builtin_return_address(0), &bases);
}

bool tn_unwind_prepare(void)
{
    /* A static program has its unwinder linked in, so there is nothing to load. */
    void *frame;
    if (!lacks_tables() && tn_unwind(&frame, 1) == 0)
        is_missing = true;
    return !is_missing;
}

bool tn_unwind_is_missing(void)
{
    return is_missing;
}

size_t tn_unwind(void **frames, size_t capacity)
{
    if (is_missing || lacks_tables())
        return 0;
    const int saved_errno = errno;
    const int depth = backtrace(frames, (int)tn_min(capacity, INT_MAX));
    errno = saved_errno;
    return (size_t)depth;
}
