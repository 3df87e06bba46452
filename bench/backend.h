/* One library behind the names that the workloads use. BACKEND names its header.
 *
 * Each backend defines the types `pool` and `cleanup`, BACKEND_HAS_TREE, and:
 *
 *     backend_start(is_threaded)    returns the root pool
 *     pool_create(parent), pool_destroy(pool), pool_alloc(pool, size)
 *     pool_clear(pool)              returns the pool, or one that replaces it
 *     pool_defer(pool, data)        has on_cleanup(data) called at teardown; returns a handle
 *     pool_cancel(pool, handle, data)
 *
 * It defines as macros those names of backends/fallbacks.h that its library does better. */
#ifndef BENCH_BACKEND_H
#define BENCH_BACKEND_H

#include "harness.h"

#ifndef BACKEND
#define BACKEND "backends/tarn.h"
#endif
#include BACKEND

#include "backends/fallbacks.h"

#endif
