/* The model-based test: seeded random operations, on one thread and on many.
 *
 * SOAK_OPERATIONS sets the total number of operations, and SOAK_SEED the seed. One thread repeats a
 * run exactly; on many, the schedule varies. */
#include "stress/model/model.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_OPERATIONS = 8000000,
    BRIEF_OPERATIONS = 30000, /* few enough for Valgrind and emulators */
    THREADS = 4,
    WORLDS = THREADS + 2,         /* spare ones, so that a thread seldom gets its last one again */
    MAX_TURN_OPERATIONS = 1024,   /* in one world, before the thread passes it on */
    SHIFT_OPERATIONS = 100000,    /* before the threads exit and everything is audited */
    SHIFTS_PER_ERA = 8,           /* before everything is destroyed */
    MAX_TURN_MS = 200,            /* of simulated time, so that the heap's ceiling decays */
    SOAK_TIMEOUT_PER_MILLION = 60 /* seconds; only a hang takes so long */
};

/* Each kernel runs on one thread and on many, with the default ceiling and with changing ones. */
enum { ON_MANY_THREADS = 1, WITH_MOVING_CEILING = 2, VARIANTS = 4, RUNS = KERNELS * VARIANTS };

static struct commons commons;
static struct world worlds[WORLDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Under the lock, while there are threads. */
static bool is_taken[WORLDS];
static size_t next_world;
static unsigned threads_started;
static uint64_t operations_done;
static uint64_t shift_end; /* in operations */

/* Returns a world that no thread has, or NULL at the end of the shift. */
static struct world *take_world_locked(void)
{
    if (operations_done >= shift_end)
        return nullptr;
    do
        next_world = (next_world + 1) % WORLDS;
    while (is_taken[next_world]);
    is_taken[next_world] = true;
    return &worlds[next_world];
}

/* Returns the operations done. */
static uint64_t play_turn(struct world *world, unsigned thread)
{
    const uint64_t start = world->operations;
    const uint64_t end = start + 1 + draw(world, MAX_TURN_OPERATIONS);
    world->thread = thread;
    while (world->operations < end)
        world_step(world);
    pass_time(draw(world, MAX_TURN_MS));
    return world->operations - start;
}

static void play_shift(unsigned thread)
{
    pthread_mutex_lock(&lock);
    for (struct world *world; (world = take_world_locked());) {
        pthread_mutex_unlock(&lock);
        const uint64_t operations = play_turn(world, thread);
        pthread_mutex_lock(&lock);
        operations_done += operations;
        is_taken[world - worlds] = false;
    }
    pthread_mutex_unlock(&lock);
}

/* The main thread is number 0. */
static void *play_shift_on_new_thread(void *unused)
{
    pthread_mutex_lock(&lock);
    const unsigned thread = ++threads_started;
    pthread_mutex_unlock(&lock);
    play_shift(thread);
    return unused;
}

static void begin_era(uint64_t *random_state)
{
    commons.parent = new_pool(nullptr);
    commons.allocator = new_allocator();
    commons.parent_user = &worlds[0];
    /* Never reached, but it has all threads keep one account. */
    if (test_random(random_state) % 4 == 0)
        REQUIRE(tarn_pool_set_limit(commons.parent, IMPOSSIBLE_BYTES) == 0);
    for (size_t i = 0; i < WORLDS; i++)
        world_init(&worlds[i], &commons, test_random(random_state));
}

static void end_era(void)
{
    for (struct world *world = worlds; world < worlds + WORLDS; world++) {
        world->thread = 0;
        while (world->pool_count > 0)
            op_destroy(world, world->pools[0]);
        world_drop_allocators(world);
    }
    tarn_pool_destroy(commons.parent);
    tarn_allocator_destroy(commons.allocator);
    require_nothing_held();
    test_verify();
}

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *const text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*end || *text == '-' || errno) {
        fprintf(stderr, "%s must be a whole number in digits, not '%s'\n", name, text);
        exit(EXIT_FAILURE);
    }
    return value;
}

static void run_model(int run, uint64_t operations)
{
    /* Printed first, so that a crash or a hang leaves it too. */
    const uint64_t seed = setting("SOAK_SEED", 1);
    fprintf(stderr, "model: run %d, SOAK_SEED=%" PRIu64 ", %" PRIu64 " operations\n", run, seed,
            operations);
    uint64_t random_state = seed * RUNS + (unsigned)run;
    simulate_kernel((enum kernel)(run / VARIANTS));
    commons.moves_ceiling = run & WITH_MOVING_CEILING;

    while (operations_done < operations) {
        begin_era(&random_state);
        for (size_t shift = 0; shift < SHIFTS_PER_ERA && operations_done < operations; shift++) {
            const uint64_t left = operations - operations_done;
            shift_end = operations_done + (left < SHIFT_OPERATIONS ? left : SHIFT_OPERATIONS);
            if (run & ON_MANY_THREADS)
                run_in_threads(THREADS, play_shift_on_new_thread, nullptr);
            else
                play_shift(0);
            audit_process(worlds, WORLDS, &commons);
        }
        end_era();
    }
}

static uint64_t operations_per_run(void)
{
    return setting("SOAK_OPERATIONS", DEFAULT_OPERATIONS) / RUNS + 1;
}

START_TEST(tarn_agrees_with_the_model)
{
    run_model(_i, operations_per_run());
}
END_TEST

START_TEST(tarn_agrees_with_the_model_briefly)
{
    run_model(_i, BRIEF_OPERATIONS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("model");
    tcase_add_loop_test(ADD_CASE(suite, "brief", nullptr, nullptr),
                        tarn_agrees_with_the_model_briefly, 0, VARIANTS);
    TCase *const full = ADD_CASE(suite, "full", TAG_SLOW, nullptr);
    tcase_add_loop_test(full, tarn_agrees_with_the_model, 0, RUNS);
    tcase_set_timeout(full, SOAK_TIMEOUT_PER_MILLION * (2 + (double)operations_per_run() / 1e6));
    return suite;
}
