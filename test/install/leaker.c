/* Leaves a pool alive at exit, and calls nothing that reports. It also allocates before and after
 * the time in which a static program can unwind. */
#include <stdlib.h>
#include <tarn/tarn.h>

/* After tarn's own constructors, and before the ordinary ones. */
#define EARLY_PRIORITY 200

enum { BUFFER_BYTES = 1000, BUFFERS = 1000 };

static void leak(void)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    if (!pool)
        abort();
    tarn_pool_set_tag(pool, "forgotten");
    for (int i = 0; i < BUFFERS; i++)
        if (!tarn_alloc(pool, BUFFER_BYTES))
            abort();
}

__attribute__((constructor(EARLY_PRIORITY))) static void leak_early(void)
{
    leak();
}

__attribute__((destructor(EARLY_PRIORITY))) static void leak_late(void)
{
    leak();
}

int main(void)
{
    leak();
    return 0;
}
