/* Resident memory, as the kernel counts it. */
#include "workloads/steps.h"

/* A number of pools, each with one cleanup and objects of one size. */
struct population {
    unsigned pools;
    unsigned objects;
    size_t object_bytes;
};

enum { MAX_POOLS = 100000, POOLS_PER_SURVIVOR = 100 };

static const struct population tiny = {.pools = MAX_POOLS, .objects = 1, .object_bytes = 48};
static const struct population idle = {.pools = MAX_POOLS, .objects = 5, .object_bytes = 112};
static const struct population request = {.pools = 20000, .objects = 140, .object_bytes = 64};
static const struct population burst = {.pools = MAX_POOLS, .objects = 10, .object_bytes = KIB};

static pool *volatile pools[MAX_POOLS];

/* Returns the resident bytes before the first pool, which include the array. */
static double populate(struct population population)
{
    for (unsigned i = 0; i < population.pools; i++)
        pools[i] = nullptr;
    const double before = resident_bytes();
    for (unsigned i = 0; i < population.pools; i++) {
        pool *const p = pools[i] = pool_create(root);
        for (unsigned k = 0; k < population.objects; k++)
            memset(pool_alloc(p, population.object_bytes), 1, population.object_bytes);
        defer(p, p);
    }
    return before;
}

static void destroy_at(unsigned index)
{
    pool *const p = pools[index];
    if (p)
        pool_destroy(p);
    pools[index] = nullptr;
}

/* Reads the figure, and then destroys the pools that are left. */
static double growth_since(double before, struct population population)
{
    const double growth = resident_bytes() - before;
    for (unsigned i = 0; i < population.pools; i++)
        destroy_at(i);
    return growth;
}

static double bytes_per_pool(struct population population)
{
    return growth_since(populate(population), population) / population.pools;
}

static double bytes_after_burst(bool has_survivors)
{
    const double before = populate(burst);
    for (unsigned i = 0; i < burst.pools; i++)
        if (!has_survivors || i % POOLS_PER_SURVIVOR != 0)
            destroy_at(i);
    return growth_since(before, burst);
}

double mem_tiny(void)
{
    return bytes_per_pool(tiny);
}

double mem_idle(void)
{
    return bytes_per_pool(idle);
}

double mem_request(void)
{
    return bytes_per_pool(request);
}

double mem_burst(void)
{
    return bytes_after_burst(false);
}

double mem_survivors(void)
{
    return bytes_after_burst(true);
}
