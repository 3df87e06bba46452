/* The clock, resident memory, threads and ways out. */
#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_UNSUPPORTED = 77, DECIMAL_BASE = 10, NS_PER_SECOND = 1000000000 };

struct worker {
    pthread_t thread;
    void (*body)(unsigned index);
    unsigned index;
    long cleanups_owed; /* the worker's until it is joined */
};

size_t block_bytes;
uint16_t small_sizes[2 * SMALL_RUN];
uint64_t random_state;
thread_local long cleanups_owed;
thread_local void *thread_allocator;

void unsupported(void)
{
    _exit(EXIT_UNSUPPORTED);
}

void fail(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    _exit(EXIT_FAILURE);
}

static double clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * NS_PER_SECOND + (double)now.tv_nsec;
}

double now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

double cpu_ns(void)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

double resident_bytes(void)
{
    char line[KIB];
    FILE *const statm = fopen("/proc/self/statm", "r");
    if (!statm || !fgets(line, sizeof line, statm))
        fail("cannot read /proc/self/statm");
    fclose(statm);
    const char *const second_field = line + strcspn(line, " ");
    return (double)strtol(second_field, nullptr, DECIMAL_BASE) * (double)sysconf(_SC_PAGESIZE);
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(size_t)((double)count * share)];
}

static cpu_set_t allowed_cores(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fail("cannot list the cores");
    return allowed;
}

unsigned core_count(void)
{
    const cpu_set_t allowed = allowed_cores();
    const unsigned count = (unsigned)CPU_COUNT(&allowed);
    return count < 2 ? 2 : count - count % 2;
}

static cpu_set_t nth_core(unsigned n)
{
    const cpu_set_t allowed = allowed_cores();
    unsigned to_skip = n % (unsigned)CPU_COUNT(&allowed);
    size_t core = 0;
    while (!CPU_ISSET(core, &allowed) || to_skip-- > 0)
        core++;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    return only;
}

static void *run_worker(void *argument)
{
    struct worker *const worker = argument;
    worker->body(worker->index);
    worker->cleanups_owed = cleanups_owed;
    return nullptr;
}

void run_in_threads(unsigned threads, unsigned cores, void (*body)(unsigned index))
{
    static struct worker workers[CPU_SETSIZE];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    for (unsigned i = 0; i < threads; i++) {
        const cpu_set_t core = nth_core(i % cores);
        workers[i] = (struct worker){.body = body, .index = i};
        if (pthread_attr_setaffinity_np(&attributes, sizeof core, &core) != 0 ||
            pthread_create(&workers[i].thread, &attributes, run_worker, &workers[i]) != 0)
            fail("cannot start a thread");
    }
    pthread_attr_destroy(&attributes);
    for (unsigned i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, nullptr);
        cleanups_owed += workers[i].cleanups_owed;
    }
}
