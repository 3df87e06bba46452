/* A steady server with a thread for each connection. */
#include "workloads/steps.h"

#include <pthread.h>
#include <time.h>

enum {
    THREADS = 200,
    /* A thread sleeps after each turn. With fewer requests the sleep would be most of the cost. */
    REQUESTS_PER_TURN = 8,
    PAUSE_NS = 10000000,
    WARM_UP_TURNS = 15,
    MEASURED_TURNS = 30,
    BODY_OCTAVES = 6, /* up to 256 KiB */
    BODY_SIZES = 4096,
};

enum moment { STARTED, WARM, DONE, MOMENTS };

/* Set before the threads start. */
static size_t body_sizes[BODY_SIZES];
static pthread_barrier_t barrier;

/* Written by one thread while the others wait at the barrier. */
static struct reading {
    double cpu_ns;
    double resident_bytes;
} readings[MOMENTS];

static void read_together(unsigned thread, enum moment moment)
{
    pthread_barrier_wait(&barrier);
    if (thread == 0)
        readings[moment] = (struct reading){cpu_ns(), resident_bytes()};
    pthread_barrier_wait(&barrier);
}

static void serve_turns(pool *connection, unsigned *number, unsigned turns)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        for (unsigned i = 0; i < REQUESTS_PER_TURN; i++, ++*number) {
            pool *const request = pool_create(connection);
            serve_in(request, *number);
            use_pages(request, body_sizes[*number % BODY_SIZES]);
            pool_destroy(request);
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, nullptr);
    }
}

static void serve(unsigned thread)
{
    read_together(thread, STARTED);
    backend_start_thread();
    unsigned number = thread * REQUEST_STRIDE;
    pool *const connection = open_in(pool_create(root), thread);
    serve_turns(connection, &number, WARM_UP_TURNS);
    read_together(thread, WARM);
    serve_turns(connection, &number, MEASURED_TURNS);
    read_together(thread, DONE);
    pool_destroy(connection);
}

static void run_server(void)
{
    for (unsigned i = 0; i < BODY_SIZES; i++)
        body_sizes[i] = random_block_bytes(BODY_OCTAVES);
    pthread_barrier_init(&barrier, nullptr, THREADS);
    run_in_threads(THREADS, core_count(), serve);
}

double server_cpu(void)
{
    run_server();
    return (readings[DONE].cpu_ns - readings[WARM].cpu_ns) /
           (THREADS * MEASURED_TURNS * REQUESTS_PER_TURN);
}

double server_memory(void)
{
    run_server();
    return readings[DONE].resident_bytes - readings[STARTED].resident_bytes;
}
