#include "profile/sampler.h"

#include "os/os.h"
#include "os/unwind.h"
#include "pool/hooks.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

/* A site with 100 MiB is then known to about 7%. */
static constexpr size_t DEFAULT_MEAN_BYTES = 512 * TN_KIB;

/* A gap is cut at a share of the mean, within these bounds. The upper one fits any intptr_t. */
static constexpr size_t LEAST_CUT_BYTES = 4 * TN_MIB;
static constexpr size_t MOST_CUT_BYTES = 1024 * TN_MIB;
static constexpr double CUTS_PER_MEAN = 4;

enum {
    /* A stack takes a few microseconds, so this is under a hundredth of a thread's time. */
    REPAID_PER_MS = 2 * TN_SAMPLER_STACK,
    /* The default mean holds for a GiB, however fast that is allocated. */
    FREE_DEBT = 2048 * TN_SAMPLER_STACK,
    /* Gradual, since the clock repays in steps of several milliseconds. */
    DEBT_PER_DOUBLING = 32 * TN_SAMPLER_STACK,
    MAX_DEBT = FREE_DEBT + 20 * DEBT_PER_DOUBLING,
    RANDOM_BITS = 64
};

/* Any thread reads and writes these. */
static _Atomic uint32_t current_run;
static _Atomic size_t fixed_mean_bytes;
static _Atomic size_t unwinding_threads;

void tn_sampler_start(size_t mean_bytes)
{
    fixed_mean_bytes = mean_bytes;
    current_run++;
}

bool tn_sampler_is_current(const struct tn_sampler *sampler)
{
    return sampler->run == TN_LOAD(current_run);
}

static void after_fork_in_child(void)
{
    if (unwinding_threads > 0)
        tn_is_sampling = false;
}

static void register_fork_handler(void)
{
    pthread_atfork(nullptr, nullptr, after_fork_in_child);
}

void tn_sampler_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}

size_t tn_sampler_unwind(void **frames, size_t capacity)
{
    unwinding_threads++;
    const size_t depth = tn_unwind(frames, capacity);
    unwinding_threads--;
    return depth;
}

/* Uniform in (0, 1]: a counter, mixed. */
static double next_uniform(struct tn_sampler *sampler)
{
    uint64_t bits = sampler->random += tn_scatter(1);
    for (unsigned round = 0; round < 3; round++)
        bits = tn_rescatter(bits);
    return (double)((bits >> (RANDOM_BITS - DBL_MANT_DIG)) + 1) * (DBL_EPSILON / 2);
}

static float stretched_mean(struct tn_sampler *sampler)
{
    const uint64_t now_ms = tn_os_now_ms();
    const uint64_t repaid = (now_ms - sampler->repaid_ms) * REPAID_PER_MS;
    sampler->debt = repaid < sampler->debt ? sampler->debt - (uint32_t)repaid : 0;
    sampler->repaid_ms = now_ms;
    const size_t doublings = tn_excess(sampler->debt, FREE_DEBT) / DEBT_PER_DOUBLING;
    return (float)((uint64_t)DEFAULT_MEAN_BYTES << doublings);
}

size_t tn_sampler_draw(struct tn_sampler *sampler)
{
    const uint32_t run = current_run;
    if (sampler->run != run) {
        sampler->run = run;
        sampler->debt = 0;
        sampler->random += (uintptr_t)sampler ^ tn_os_now_ms();
    }
    const size_t fixed = fixed_mean_bytes;
    const float mean = fixed ? (float)fixed : stretched_mean(sampler);
    const double gap = -log(next_uniform(sampler)) * (double)mean;
    const double cut = fmin(fmax((double)mean / CUTS_PER_MEAN, LEAST_CUT_BYTES), MOST_CUT_BYTES);
    sampler->mean_bytes = gap < cut ? mean : 0;
    return (size_t)(gap < cut ? gap : cut);
}

float tn_sampler_point(const struct tn_sampler *sampler)
{
    return tn_sampler_is_current(sampler) ? sampler->mean_bytes : 0;
}

void tn_sampler_spend(struct tn_sampler *sampler, enum tn_sampler_work work)
{
    sampler->debt = (uint32_t)tn_min(sampler->debt + work, MAX_DEBT);
}
