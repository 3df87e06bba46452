#include "stress/churn.h"

void churn(tarn_pool *parent, size_t turn)
{
    tarn_allocator *const allocator = turn % 5 == 0 ? new_allocator() : nullptr;
    tarn_pool *const pool = new_pool_with(parent, allocator);
    if (allocator)
        tarn_allocator_set_owner(allocator, pool);
    if (turn % 7 == 0)
        REQUIRE(tarn_pool_set_tag(pool, "churn") == 0 && tarn_pool_set_limit(pool, 8 * MIB) == 0);

    size_t *const cleanups_run = filled(pool, sizeof *cleanups_run, 0);
    for (size_t i = 0; i < 3; i++) {
        tarn_pool *const child = new_pool(pool);
        tarn_cleanup *const cancelled = defer(child, count_call, cleanups_run);
        defer(child, count_call, cleanups_run);
        REQUIRE(tarn_alloc(child, (size_t)16 << (turn + i) % 17) != nullptr);
        tarn_cleanup_cancel(child, cancelled);
        if (i == 1)
            tarn_pool_clear(child);
    }
    REQUIRE(*cleanups_run == 1);
    tarn_pool_destroy(pool);
}
