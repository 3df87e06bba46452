/* A plugin with more thread-local data than the loader's reserve for the initial-exec model. */
#include "install/plugin.h"

#include <string.h>
#include <tarn/tarn.h>

enum { SCRATCH_BYTES = 16 * 1024 };

static thread_local char scratch[SCRATCH_BYTES];

static bool greet(void)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    if (!pool)
        return false;
    memset(scratch, 'x', sizeof scratch - 1);
    const char *const copy = tarn_strdup(pool, scratch);
    const bool is_right = copy && strcmp(copy, scratch) == 0;
    tarn_pool_destroy(pool);
    return is_right;
}

const struct greeter greeter = {.greet = greet};
