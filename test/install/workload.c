/* Uses each feature that may lead tarn to a system call, for system_calls.py to trace. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tarn/tarn.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 200, SMALL_BYTES = 100, NS_PER_MS = 1000 * 1000 };

#define MIB ((size_t)1 << 20)

static pthread_barrier_t meeting;

static void require(bool is_met)
{
    if (!is_met)
        exit(EXIT_FAILURE);
}

static tarn_pool *new_pool(tarn_pool *parent)
{
    tarn_pool *const pool = tarn_pool_create(parent);
    require(pool);
    return pool;
}

static void serve(tarn_pool *parent)
{
    for (int round = 0; round < ROUNDS; round++) {
        tarn_pool *const pool = new_pool(parent);
        require(tarn_pool_set_tag(pool, "request") == 0);
        require(tarn_alloc(pool, (size_t)round * SMALL_BYTES));
        require(tarn_sprintf(pool, "%d %f", round, (double)round));
        require(round % 2 || tarn_pool_set_wipe(pool) == 0);
        tarn_object_free(tarn_object_calloc(pool, (size_t)round, SMALL_BYTES));
        tarn_pool_destroy(pool);
    }
}

/* It sleeps with a full cache while the first thread inspects, trims and forks. */
static void *work(void *parent)
{
    serve(parent);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return nullptr;
}

/* Growth brings huge pages, and the pause lets free memory age. */
static void burst(tarn_pool *parent)
{
    tarn_pool *const pool = new_pool(parent);
    for (int piece = 0; piece < 48; piece++) {
        void *const memory = tarn_alloc(pool, MIB);
        require(memory);
        memset(memory, 1, MIB);
    }
    void *buffer = nullptr;
    for (size_t size = MIB; size <= 128 * MIB; size *= 2) {
        buffer = tarn_realloc(pool, buffer, buffer ? size / 2 : 0, size);
        require(buffer);
    }
    tarn_pool *const secret = new_pool(pool);
    require(tarn_pool_set_wipe(secret) == 0);
    require(tarn_object_realloc(secret, tarn_object_alloc(secret, MIB), 8 * MIB));
    require(!tarn_alloc(pool, (size_t)PTRDIFF_MAX / 4 * 3));
    tarn_pool_destroy(pool);
    nanosleep(&(struct timespec){.tv_nsec = 300L * NS_PER_MS}, nullptr);
    serve(parent);
}

static void use_allocator(void)
{
    tarn_allocator *const allocator = tarn_allocator_create();
    require(allocator);
    tarn_allocator_set_max_free(allocator, 0);
    tarn_memnode *const node = tarn_allocator_alloc(allocator, MIB);
    require(node);
    tarn_allocator_free(allocator, node);
    tarn_allocator_destroy(allocator);
}

static void end_subprocesses(tarn_pool *parent)
{
    tarn_pool *const pool = new_pool(parent);
    for (tarn_process_end how = TARN_PROCESS_WAIT; how <= TARN_PROCESS_KILL; how++) {
        const pid_t child = fork();
        if (child == 0) {
            serve(parent);
            if (how != TARN_PROCESS_WAIT)
                pause();
            exit(EXIT_SUCCESS);
        }
        require(child > 0 && tarn_pool_adopt_process(pool, child, how) == 0);
    }
    tarn_pool_destroy(pool);
}

static void inspect(tarn_pool *pool)
{
    FILE *const out = fopen("/dev/null", "w");
    require(out && tarn_pool_uuid(pool) && tarn_pool_find(pool) == pool);
    tarn_heap_stats heap;
    tarn_heap_get_stats(&heap, sizeof heap);
    tarn_pool_stats figures;
    tarn_pool_get_stats(pool, &figures, sizeof figures);
    require(tarn_pool_dump(nullptr, out, TARN_DUMP_TEXT) == 0);
    require(tarn_pool_dump(nullptr, out, TARN_DUMP_JSON) == 0);
    require(tarn_pool_dump(nullptr, out, TARN_DUMP_PROMETHEUS) == 0);
    /* TARN_PROFILE may have started the profiler already. */
    tarn_profile_start(MIB);
    serve(pool);
    tarn_profile_write(out);
    fclose(out);
}

/* With an argument, it ends in a slip that tarn stops. */
int main(int count, char **arguments)
{
    (void)arguments;
    tarn_pool *const root = new_pool(nullptr);
    pthread_t threads[THREADS];
    pthread_barrier_init(&meeting, nullptr, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], nullptr, work, root) == 0);
    pthread_barrier_wait(&meeting);
    burst(root);
    burst(root);
    use_allocator();
    inspect(root);
    end_subprocesses(root);
    tarn_heap_set_max_free(MIB);
    tarn_heap_trim();
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    if (count > 1) {
        tarn_pool *const pool = new_pool(root);
        tarn_pool_destroy(pool);
        tarn_pool_destroy(pool);
    }
    return EXIT_SUCCESS;
}
