/* The program that tarn-inspect's tests look into. It obeys lines on standard input, and answers
 * each with a line "done". It ends with its input. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <tarn/tarn.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define SITE __attribute__((noinline)) static

enum { LINE_BYTES = 4096, CHURNED_POOLS = 64, CHURNING_THREADS = 2, LASTING_EVERY = 10 };

static tarn_pool *server;
static tarn_pool *sessions;
static tarn_pool *shrinking;
static tarn_pool *untagged[2];
static void *volatile kept;

static void *require(void *result)
{
    if (!result)
        abort();
    return result;
}

static tarn_pool *tagged(tarn_pool *parent, const char *tag)
{
    tarn_pool *const pool = require(tarn_pool_create(parent));
    tarn_pool_set_tag(pool, tag);
    return pool;
}

static void fill(tarn_pool *pool, size_t bytes)
{
    kept = memset(require(tarn_alloc(pool, bytes)), 1, bytes);
}

SITE void plant(void)
{
    server = tagged(nullptr, "server");
    sessions = tagged(server, "sessions");
    shrinking = tagged(server, "shrinking");
    fill(shrinking, MIB);
    untagged[0] = require(tarn_pool_create(server));
    untagged[1] = require(tarn_pool_create(server));
    tagged(server, "\033[2J\"; \\\n\xff");
    tagged(server, "a tag that is long enough to stretch the pool's header");
    tarn_pool *const limited = tagged(server, "limited");
    fill(limited, 1);
    tarn_pool_set_tag(limited, "a long tag that comes too late to stretch the header");
    tarn_pool_uuid(limited);
    tarn_pool_set_limit(limited, MIB);
    kept = tarn_alloc(limited, 2 * MIB);
}

static void leak(void)
{
    fill(sessions, 20 * MIB);
    kept = tarn_alloc(untagged[0], 100 * MIB); /* held, but never resident */
    fill(untagged[1], 2 * MIB);
    tarn_pool_clear(shrinking);
    kept = memset(require(malloc(40 * MIB)), 1, 40 * MIB);
}

static void add_lasting(size_t count)
{
    static size_t serial;
    for (size_t i = 0; i < count; i++) {
        char tag[LINE_BYTES];
        snprintf(tag, sizeof tag, "lasting %zu", serial++);
        tagged(i % 2 ? server : sessions, tag);
    }
}

static atomic_uint started_threads;
static tarn_pool *_Atomic handed_over;

/* Its pools start out between lasting ones, and their headers move between the two parents. */
static void *churn(void *argument)
{
    tarn_pool *pools[CHURNED_POOLS];
    for (size_t i = 0; i < CHURNED_POOLS; i++) {
        pools[i] = tagged(server, "passing");
        add_lasting(LASTING_EVERY);
    }
    uint32_t bits = ++started_threads;
    for (;;) {
        bits = bits * 1664525U + 1013904223U;
        tarn_pool **const pool = &pools[(bits >> 16) % (bits >> 31 ? 2 : CHURNED_POOLS)];
        tarn_pool_destroy(bits >> 8 & 7 ? *pool : atomic_exchange(&handed_over, *pool));
        *pool = tagged(bits >> 12 & 1 ? server : sessions, bits >> 13 & 1 ? "passing" : nullptr);
        if (bits >> 14 & 1)
            fill(tagged(*pool, "request"), 100);
    }
    return argument;
}

static void start_churn(void)
{
    for (unsigned i = 0; i < CHURNING_THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, nullptr, churn, nullptr) != 0)
            abort();
        while (started_threads == i)
            sched_yield();
    }
}

static void add_crowd(size_t count)
{
    for (size_t i = 0; i < count; i += 2)
        tagged(tagged(server, "connection"), "request");
}

static void load_plugin(const char *path)
{
#ifdef IS_STATIC
    (void)path;
#else
    require(dlopen(path, RTLD_NOW));
#endif
}

static void *serve(void *argument)
{
    for (char line[LINE_BYTES];
         puts("done") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        const char *const command = strtok(line, " \n");
        const char *const value = strtok(nullptr, "\n");
        pthread_t thread;
        if (strcmp(command, "dump") == 0)
            tarn_pool_dump(nullptr, stdout, (tarn_dump_format)strtol(value, nullptr, 10));
        else if (strcmp(command, "leak") == 0)
            leak();
        else if (strcmp(command, "churn") == 0)
            start_churn();
        else if (strcmp(command, "crowd") == 0)
            add_crowd(strtoul(value, nullptr, 10));
        else if (strcmp(command, "load") == 0)
            load_plugin(value);
        else if (strcmp(command, "hide") == 0)
            prctl(PR_SET_DUMPABLE, 0);
        else if (strcmp(command, "leave") == 0 &&
                 pthread_create(&thread, nullptr, serve, nullptr) == 0)
            pthread_exit(nullptr);
        else
            abort();
    }
    exit(EXIT_SUCCESS);
    return argument;
}

int main(void)
{
    /* Where Yama is on, this lets the test and its other children read the process. */
    prctl(PR_SET_PTRACER, getppid());
    plant();
    serve(nullptr);
}
