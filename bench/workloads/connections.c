/* Pools that come and go on one thread. */
#include "workloads/steps.h"

enum {
    CHURNS_PER_BATCH = 20000,
    CHURN_SITES = 4,
    CHURN_PARENTS = 1024,
    CONNECTIONS_PER_BATCH = 2000,
    OPEN_REQUESTS = 256,
    /* A request ends up with about 8 KiB, as in the recorded servers. */
    STEPS_PER_REQUEST = 8,
    OBJECTS_PER_STEP = 16,
    STEPS_PER_BATCH = 40000,
    /* Far more than a connection needs: the row measures the accounting. */
    LIMIT_BYTES = KIB * KIB,
    /* Too many to stay in the processor's private caches. */
    CROWD_CONNECTIONS = 50000,
    TAIL_CONNECTIONS = 10000,
    /* Leaves a hundred above the 99.9th percentile. */
    TAIL_SAMPLES = 100000,
};

static pool *open_pools[CROWD_CONNECTIONS];

long churn(void)
{
    for (unsigned i = 0; i < CHURNS_PER_BATCH; i++)
        pool_destroy(accept_into(pool_create(root)));
    return CHURNS_PER_BATCH;
}

/* Each line is a call site of its own. */
long churn_sites(void)
{
    for (unsigned i = 0; i < CHURNS_PER_BATCH; i += CHURN_SITES) {
        pool_destroy(accept_into(pool_create(root)));
        pool_destroy(accept_into(pool_create(root)));
        pool_destroy(accept_into(pool_create(root)));
        pool_destroy(accept_into(pool_create(root)));
    }
    return CHURNS_PER_BATCH;
}

/* The first batch opens the parents. */
static void open_parents(unsigned count)
{
    for (unsigned i = 0; i < count && !open_pools[i]; i++)
        open_pools[i] = open_in(pool_create(root), i);
}

long churn_parents(void)
{
    open_parents(CHURN_PARENTS);
    for (unsigned i = 0; i < CHURNS_PER_BATCH; i++)
        pool_destroy(accept_into(pool_create(open_pools[next_random() % CHURN_PARENTS])));
    return CHURNS_PER_BATCH;
}

/* An event loop: each step takes the request of a random connection a little further. */
long interleaved(void)
{
    struct request {
        pool *pool;
        unsigned steps;
    } requests[OPEN_REQUESTS] = {};
    open_parents(OPEN_REQUESTS);
    for (unsigned i = 0; i < STEPS_PER_BATCH; i++) {
        const unsigned index = next_random() % OPEN_REQUESTS;
        struct request *const request = &requests[index];
        if (!request->pool)
            request->pool = accept_into(pool_create(open_pools[index]));
        use_small(request->pool, i * REQUEST_STRIDE, OBJECTS_PER_STEP);
        if (++request->steps == STEPS_PER_REQUEST) {
            pool_destroy(request->pool);
            *request = (struct request){};
        }
    }
    for (unsigned i = 0; i < OPEN_REQUESTS; i++)
        if (requests[i].pool)
            pool_destroy(requests[i].pool);
    return STEPS_PER_BATCH / STEPS_PER_REQUEST;
}

long tagged(void)
{
    for (unsigned i = 0; i < CHURNS_PER_BATCH; i++) {
        pool *const p = pool_create(root);
        pool_set_tag(p, "connection");
        pool_destroy(accept_into(p));
    }
    return CHURNS_PER_BATCH;
}

long connection(void)
{
    for (unsigned i = 0; i < CONNECTIONS_PER_BATCH; i++)
        run_connection(pool_create(root), i, REQUESTS_PER_CONNECTION);
    return CONNECTIONS_PER_BATCH;
}

long limited(void)
{
    for (unsigned i = 0; i < CONNECTIONS_PER_BATCH; i++) {
        pool *const p = pool_create(root);
        pool_set_limit(p, LIMIT_BYTES);
        run_connection(p, i, REQUESTS_PER_CONNECTION);
    }
    return CONNECTIONS_PER_BATCH;
}

long one_allocator(void)
{
    static allocator *source;
    if (!source)
        source = allocator_create(false);
    backend_inherit_allocators();
    for (unsigned i = 0; i < CONNECTIONS_PER_BATCH; i++)
        run_connection(pool_create_with(root, source), i, REQUESTS_PER_CONNECTION);
    return CONNECTIONS_PER_BATCH;
}

long own_allocator(void)
{
    backend_inherit_allocators();
    for (unsigned i = 0; i < CONNECTIONS_PER_BATCH; i++)
        run_connection(pool_create_owning(root), i, REQUESTS_PER_CONNECTION);
    return CONNECTIONS_PER_BATCH;
}

long max_free_zero(void)
{
    pool_cache_nothing(root);
    return connection();
}

/* The first batch opens the connections. */
long crowd(void)
{
    for (unsigned i = 0; i < CROWD_CONNECTIONS; i++) {
        pool **const slot = &open_pools[open_pools[i] ? next_random() % CROWD_CONNECTIONS : i];
        if (*slot) {
            serve_request(*slot, i);
            pool_destroy(*slot);
        }
        *slot = open_in(pool_create(root), i);
    }
    return CROWD_CONNECTIONS;
}

void close_crowd(void)
{
    for (unsigned i = 0; i < CROWD_CONNECTIONS && open_pools[i]; i++)
        pool_destroy(open_pools[i]);
}

enum timed_call { CREATE, DESTROY, TIMED_CALLS };

/* Replaces random pools that hold a request each. Every sample includes one reading of the clock.
 */
static double tail_ns(enum timed_call call)
{
    static double samples[TIMED_CALLS][TAIL_SAMPLES];
    const double share = 0.999;
    for (unsigned i = 0; i < TAIL_CONNECTIONS; i++)
        serve_in(open_pools[i] = pool_create(root), i);
    for (unsigned i = 0; i < TAIL_SAMPLES; i++) {
        pool **const slot = &open_pools[next_random() % TAIL_CONNECTIONS];
        pool *const old = *slot;
        const double start = now_ns();
        pool_destroy(old);
        const double destroyed = now_ns();
        pool *const fresh = pool_create(root);
        const double created = now_ns();
        serve_in(*slot = fresh, i);
        samples[DESTROY][i] = destroyed - start;
        samples[CREATE][i] = created - destroyed;
    }
    return quantile(samples[call], TAIL_SAMPLES, share);
}

double create_tail(void)
{
    return tail_ns(CREATE);
}

double destroy_tail(void)
{
    return tail_ns(DESTROY);
}
