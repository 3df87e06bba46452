/* Says whether the kernel started it as a set-uid or set-gid program, and which settings hold. */
#include <stdlib.h>
#include <sys/auxv.h>
#include <tarn/tarn.h>

int main(void)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    if (!pool || !tarn_alloc(pool, 1))
        return EXIT_FAILURE;
    tarn_pool_stats stats;
    tarn_pool_get_stats(pool, &stats, sizeof stats);
    const bool is_profiling = tarn_profile_start(0) != 0;
    printf("{\"secure\": %lu, \"max_free\": %zu, \"checking\": %d, \"profiling\": %d}\n",
           getauxval(AT_SECURE), tarn_heap_max_free(), stats.allocations > 0, is_profiling);
    return EXIT_SUCCESS;
}
