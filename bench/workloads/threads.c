/* Connections under one parent, on many threads. */
#include "workloads/steps.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    /* Enough that starting the threads is lost in the work. */
    CONNECTIONS_PER_CORE = 100000,
    MANY_THREADS = 64,
    FEW_CORES = 2,
    CONNECTIONS_PER_CROWDED_THREAD = 5000,
    /* Connections change threads by the parcel, so that the queue itself costs little. */
    PARCEL_CONNECTIONS = 64,
    PARCELS_PER_BATCH = 2000,
    QUEUE_PARCELS = 4,
    /* Two cache lines, since processors fetch them in pairs. */
    APART_BYTES = 128,
};

/* The acceptor has `connections` while `is_full` is false, and the server while it is true. */
struct parcel {
    alignas(APART_BYTES) atomic_bool is_full;
    pool *connections[PARCEL_CONNECTIONS];
};

static struct parcel queues[CPU_SETSIZE / 2][QUEUE_PARCELS];

/* Set before the threads start. */
static unsigned connections_per_thread;
static allocator *common_allocator;

static void serve_connections(unsigned thread)
{
    (void)thread;
    backend_start_thread();
    for (unsigned i = 0, count = connections_per_thread; i < count; i++)
        run_connection(pool_create(root), i, 1);
}

static void serve_from_common_allocator(unsigned thread)
{
    (void)thread;
    for (unsigned i = 0, count = connections_per_thread; i < count; i++)
        run_connection(pool_create_with(root, common_allocator), i, 1);
}

static long serve_in_threads(unsigned threads, unsigned cores, unsigned connections,
                             void (*body)(unsigned thread))
{
    connections_per_thread = connections;
    run_in_threads(threads, cores, body);
    return (long)threads * (long)connections;
}

long shared(void)
{
    return serve_in_threads(core_count(), core_count(), CONNECTIONS_PER_CORE, serve_connections);
}

long shared_allocator(void)
{
    if (!common_allocator)
        common_allocator = allocator_create(true);
    return serve_in_threads(core_count(), core_count(), CONNECTIONS_PER_CORE,
                            serve_from_common_allocator);
}

long many_threads(void)
{
    return serve_in_threads(MANY_THREADS, FEW_CORES, CONNECTIONS_PER_CROWDED_THREAD,
                            serve_connections);
}

/* Threads work in pairs: the even one accepts, and the odd one serves. */
static void pass_connections(unsigned thread)
{
    const bool is_server = thread % 2;
    for (unsigned number = 0; number < PARCELS_PER_BATCH; number++) {
        struct parcel *const parcel = &queues[thread / 2][number % QUEUE_PARCELS];
        while (atomic_load_explicit(&parcel->is_full, memory_order_acquire) != is_server)
            sched_yield();
        for (unsigned i = 0; i < PARCEL_CONNECTIONS; i++) {
            if (is_server) {
                serve_request(parcel->connections[i], number + i);
                pool_destroy(parcel->connections[i]);
            } else {
                parcel->connections[i] = open_in(pool_create(root), number + i);
            }
        }
        atomic_store_explicit(&parcel->is_full, !is_server, memory_order_release);
    }
}

long handoff(void)
{
    run_in_threads(core_count(), core_count(), pass_connections);
    return (long)PARCEL_CONNECTIONS * PARCELS_PER_BATCH * (long)core_count() / 2;
}
