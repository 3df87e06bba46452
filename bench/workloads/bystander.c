/* The longest that one thread's small request takes, while another thread does something large. */
#include "workloads/steps.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    IDLE_POOLS = 1000000,
    /* Before a trim, every other run of this many pools is destroyed, which frees whole pages. */
    TRIMMED_RUN_POOLS = 1000,
    /* 1 GiB in all. */
    LARGE_POOLS = 100000,
    LARGE_POOL_BYTES = 10 * KIB,
    /* The bystander is watched for this long at least, however quick the other thread is. */
    WATCH_NS = 50000000,
    WARM_UP_REQUESTS = 1000,
    NS_PER_US = 1000,
};

enum phase { PREPARING, WARMING_UP, WATCHING, OVER };

struct disturbance {
    void (*prepare)(void);
    void (*act)(void);
    bool repeats;
};

static struct disturbance disturbance; /* set before the threads start */
static _Atomic enum phase phase;       /* the threads advance it in turn */
static double longest_ns;              /* the bystander's, until it is joined */

/* The disturber's. */
static pool *top;
static pool *members[IDLE_POOLS];

static void make_idle_pools(void)
{
    if (!BACKEND_HAS_HEAP_CALLS)
        unsupported();
    for (unsigned i = 0; i < IDLE_POOLS; i++)
        use(members[i] = pool_create(top), CONNECTION_BYTES);
}

static void make_free_memory(void)
{
    make_idle_pools();
    for (unsigned i = 0; i < IDLE_POOLS; i++)
        if (i / TRIMMED_RUN_POOLS % 2)
            pool_destroy(members[i]);
}

static void make_large_tree(void)
{
    for (unsigned i = 0; i < LARGE_POOLS; i++)
        use_pages(members[i] = pool_create(top), LARGE_POOL_BYTES);
}

static void scrape(void)
{
    heap_scrape();
}

static void dump(void)
{
    FILE *const nowhere = fopen("/dev/null", "w");
    if (!nowhere)
        fail("cannot open /dev/null");
    heap_dump(nowhere);
    fclose(nowhere);
}

static void trim(void)
{
    heap_trim();
}

static void destroy_large_tree(void)
{
    for (unsigned i = LARGE_POOLS; !BACKEND_HAS_TREE && i > 0; i--)
        pool_destroy(members[i - 1]);
    pool_destroy(top);
}

static void await(enum phase awaited)
{
    while (phase != awaited)
        sched_yield();
}

static void disturb(void)
{
    top = pool_create(root);
    disturbance.prepare();
    phase = WARMING_UP;
    await(WATCHING);
    const double end = now_ns() + WATCH_NS;
    disturbance.act();
    while (now_ns() < end)
        if (disturbance.repeats)
            disturbance.act();
    phase = OVER;
}

static void stand_by(void)
{
    await(WARMING_UP);
    pool *const connection = pool_create(root);
    for (unsigned i = 0; i < WARM_UP_REQUESTS; i++)
        serve_request(connection, i);
    double before = now_ns();
    phase = WATCHING;
    for (unsigned i = 0; phase == WATCHING; i++) {
        serve_request(connection, i);
        const double after = now_ns();
        if (after - before > longest_ns)
            longest_ns = after - before;
        before = after;
    }
    pool_destroy(connection);
}

static void play_part(unsigned thread)
{
    backend_start_thread();
    (thread == 0 ? disturb : stand_by)();
}

static double longest_us_beside(struct disturbance chosen)
{
    disturbance = chosen;
    run_in_threads(2, 2, play_part);
    return longest_ns / NS_PER_US;
}

double beside_scrape(void)
{
    return longest_us_beside((struct disturbance){make_idle_pools, scrape, .repeats = true});
}

double beside_dump(void)
{
    return longest_us_beside((struct disturbance){make_idle_pools, dump, .repeats = true});
}

double beside_trim(void)
{
    return longest_us_beside((struct disturbance){make_free_memory, trim, .repeats = false});
}

double beside_destroy(void)
{
    return longest_us_beside(
        (struct disturbance){make_large_tree, destroy_large_tree, .repeats = false});
}
