/* A library stays flat, meets a limit with its own error, and needs no help from a destroy. */
#include "objects/libraries/library.h"

#include <stdlib.h>

enum { OPERATIONS = 100000, WARM_UP = OPERATIONS / 10, SAMPLE_PERIOD = 16, LIMIT_BYTES = 1 << 20 };

/* Later peaks of the live objects may be a little higher than any during the warm-up. */
enum { SLACK_PARTS = 4, SLACK_BYTES = 8192 };

static void require(bool holds, const char *promise)
{
    if (!holds) {
        fprintf(stderr, "broken: %s\n", promise);
        exit(EXIT_FAILURE);
    }
}

static tarn_pool_stats stats_of(const tarn_pool *pool)
{
    tarn_pool_stats stats;
    tarn_pool_get_stats(pool, &stats, sizeof stats);
    return stats;
}

static size_t heap_held_bytes(void)
{
    tarn_heap_stats stats;
    tarn_heap_get_stats(&stats, sizeof stats);
    return stats.held_bytes;
}

/* Returns the most that the pool held. */
static size_t operate(const tarn_pool *pool, unsigned first, unsigned end)
{
    size_t peak_bytes = 0;
    for (unsigned number = first; number < end; number++) {
        require(library_operate(number), "an operation succeeds");
        const size_t bytes = number % SAMPLE_PERIOD == 0 ? stats_of(pool).held_bytes : 0;
        peak_bytes = bytes > peak_bytes ? bytes : peak_bytes;
    }
    return peak_bytes;
}

int main(void)
{
    tarn_pool_destroy(tarn_pool_create(nullptr));
    const size_t idle_bytes = heap_held_bytes();
    tarn_pool *const pool = tarn_pool_create(nullptr);
    require(pool && library_open(pool), "the library opens");
    const size_t early_bytes = operate(pool, 0, WARM_UP);
    const size_t late_bytes = operate(pool, WARM_UP, OPERATIONS);
    printf("held %zu bytes early and %zu late\n", early_bytes, late_bytes);
    require(late_bytes <= early_bytes + early_bytes / SLACK_PARTS + SLACK_BYTES, "it stays flat");

    require(tarn_pool_set_limit(pool, LIMIT_BYTES) == 0, "a limit can be set");
    require(library_exhaust(), "the library reports exhaustion");
    require(stats_of(pool).refusals > 0, "the limit was the cause");
    require(stats_of(pool).held_bytes <= LIMIT_BYTES, "the limit holds");
    tarn_pool_destroy(pool);
    require(heap_held_bytes() == idle_bytes, "a destroy frees everything");
    return EXIT_SUCCESS;
}
