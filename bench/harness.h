/* What workloads and backends share, whichever library is measured. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stddef.h>
#include <stdint.h>

/* The glue between a workload and a library must cost nothing. */
#define HOT static inline __attribute__((always_inline))

/* Hidden, so that a shared object reaches these as directly as a program does. */
#pragma GCC visibility push(hidden)

enum {
    KIB = 1024,
    /* A run of small sizes starts within this many, and is no longer. */
    SMALL_RUN = 2048,
};

/* Set before a workload starts. */
extern size_t block_bytes;                  /* for peers that have a block size */
extern uint16_t small_sizes[2 * SMALL_RUN]; /* median 32 bytes and mean 65, as in the traces */

/* Main thread only. */
extern uint64_t random_state;

/* Cleanups registered, less those cancelled or run. Over all threads it must end at zero. */
extern thread_local long cleanups_owed;

/* For a backend's own use. */
extern thread_local void *thread_allocator;

/* The callback of every cleanup. */
static inline void on_cleanup(void *data)
{
    (void)data;
    cleanups_owed--;
}

/* Ends the process because the library has no way to do the workload. */
[[noreturn]] void unsupported(void);

/* Ends the process with a message. */
[[noreturn]] void fail(const char *cause);

double now_ns(void);
double cpu_ns(void); /* of all threads, in the program and in the kernel */
double resident_bytes(void);

/* Sorts `values`, and returns the one that the given share of them lie below. */
double quantile(double *values, size_t count, double share);

/* How many cores the process may use, rounded down to an even number, and two at least. */
unsigned core_count(void);

/* Runs body(0) to body(threads - 1) at once, pinned in turn to the first `cores` cores. */
void run_in_threads(unsigned threads, unsigned cores, void (*body)(unsigned index));

/* Knuth's 64-bit linear congruential generator; the low bits are weak. */
static inline uint32_t next_random(void)
{
    enum { WEAK_BITS = 33 };
    const uint64_t multiplier = UINT64_C(6364136223846793005);
    const uint64_t increment = UINT64_C(1442695040888963407);
    random_state = random_state * multiplier + increment;
    return (uint32_t)(random_state >> WEAK_BITS);
}

#pragma GCC visibility pop

#endif
