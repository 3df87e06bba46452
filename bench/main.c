/* Runs one workload on one backend and prints its figure, in the unit of its row.
 * Usage: PROGRAM WORKLOAD SEED BLOCK_BYTES */
#include "workloads/steps.h"

#include <stdio.h>
#include <unistd.h>

enum {
    DECIMAL_BASE = 10,
    /* Batches repeat for this long, within these counts, after one to warm up. */
    MEASURING_NS = 50000000,
    MIN_BATCHES = 3,
    MAX_BATCHES = 999,
};

enum argument { WORKLOAD = 1, SEED, BLOCK_BYTES, ARGUMENT_COUNT };

/* Has either a batch or a probe. */
struct workload {
    const char *name;
    batch *batch;
    probe *probe;
    bool is_threaded;
};

static const struct workload workloads[] = {
    {"churn", .batch = churn},
    {"churn-sites", .batch = churn_sites},
    {"churn-parents", .batch = churn_parents},
    {"interleaved", .batch = interleaved},
    {"tagged", .batch = tagged},
    {"connection", .batch = connection},
    {"limited", .batch = limited},
    {"one-allocator", .batch = one_allocator},
    {"own-allocator", .batch = own_allocator},
    {"max-free-0", .batch = max_free_zero},
    {"crowd", .batch = crowd},
    {"create-p99.9", .probe = create_tail},
    {"destroy-p99.9", .probe = destroy_tail},
    {"shared", .batch = shared, .is_threaded = true},
    {"shared-allocator", .batch = shared_allocator, .is_threaded = true},
    {"threads-64", .batch = many_threads, .is_threaded = true},
    {"handoff", .batch = handoff, .is_threaded = true},
    {"server-cpu", .probe = server_cpu, .is_threaded = true},
    {"server-memory", .probe = server_memory, .is_threaded = true},
    {"beside-scrape", .probe = beside_scrape, .is_threaded = true},
    {"beside-dump", .probe = beside_dump, .is_threaded = true},
    {"beside-trim", .probe = beside_trim, .is_threaded = true},
    {"beside-destroy", .probe = beside_destroy, .is_threaded = true},
    {"objects", .batch = objects},
    {"objects-realloc", .batch = growing_objects},
    {"objects-large", .batch = large_objects},
    {"alloc", .batch = alloc},
    {"calloc", .batch = zeroed},
    {"aligned", .batch = aligned},
    {"realloc", .batch = doubling},
    {"append", .batch = append},
    {"buffers", .batch = buffers},
    {"nodes", .batch = nodes},
    {"grow", .probe = grow},
    {"regrow", .batch = regrow},
    {"strings", .batch = strings},
    {"strcat", .batch = joined},
    {"format", .batch = format},
    {"cancels", .batch = cancels},
    {"wide", .batch = wide},
    {"deep", .batch = deep},
    {"replay", .batch = replay},
    {"mem-tiny", .probe = mem_tiny},
    {"mem-idle", .probe = mem_idle},
    {"mem-request", .probe = mem_request},
    {"mem-burst", .probe = mem_burst},
    {"mem-survivors", .probe = mem_survivors},
};

pool *root;

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(name, workloads[i].name) == 0)
            return &workloads[i];
    fail("no workload has that name");
}

static void draw_small_sizes(void)
{
    enum {
        TINY_MIN = 4,
        TINY_SPREAD = 56,
        LARGER_MIN = 64,
        LARGER_SPREAD = 600,
        LARGER_ONE_IN = 10
    };
    for (size_t i = 0; i < sizeof small_sizes / sizeof *small_sizes; i++)
        small_sizes[i] =
            (uint16_t)(next_random() % LARGER_ONE_IN ? TINY_MIN + next_random() % TINY_SPREAD
                                                     : LARGER_MIN + next_random() % LARGER_SPREAD);
}

static double median_unit_ns(batch *run_batch)
{
    const double median = 0.5;
    double costs[MAX_BATCHES];
    size_t count = 0;
    run_batch();
    const double deadline = now_ns() + MEASURING_NS;
    while (count < MIN_BATCHES || (count < MAX_BATCHES && now_ns() < deadline)) {
        const double start = now_ns();
        const long units = run_batch();
        costs[count++] = (now_ns() - start) / (double)units;
    }
    return quantile(costs, count, median);
}

static void do_nothing(unsigned thread)
{
    (void)thread;
}

static int run_workload(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT)
        fail("expected WORKLOAD SEED BLOCK_BYTES");
    const struct workload *const workload = find_workload(argv[WORKLOAD]);
    random_state = 1 + strtoull(argv[SEED], nullptr, DECIMAL_BASE);
    block_bytes = strtoul(argv[BLOCK_BYTES], nullptr, DECIMAL_BASE);
    draw_small_sizes();
    /* A server is never single-threaded, and no library may assume so. */
    run_in_threads(1, 1, do_nothing);
    root = backend_start(workload->is_threaded);

    const double figure = workload->batch ? median_unit_ns(workload->batch) : workload->probe();
    close_crowd();
    if (cleanups_owed != 0)
        fail("the cleanups do not add up");
    printf("%.3f\n", figure);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#ifdef BACKEND_IS_PRELOADED
/* glibc passes the program's arguments to constructors. */
__attribute__((constructor)) static void take_over(int argc, char **argv)
{
    _exit(run_workload(argc, argv));
}
#else
int main(int argc, char **argv)
{
    return run_workload(argc, argv);
}
#endif
