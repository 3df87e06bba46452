/* What the suites of the public interface and the stress suites share. */
#ifndef TEST_API_HELPERS_H
#define TEST_API_HELPERS_H

#include "support/suite.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <tarn/tarn.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* More than any machine can map, yet far from overflowing a sum. */
#define IMPOSSIBLE_BYTES (SIZE_MAX - SIZE_MAX / 64)

/* ck_assert for loops and threads. Check writes to a file for every assertion that passes. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

/* Requires that a call returns `failure` and sets errno to `error`. */
#define REQUIRE_FAILS(call, failure, error)                                                        \
    (errno = 0, REQUIRE((call) == (failure) && errno == (error)))

[[noreturn]] void fail_at(const char *file, int line, const char *condition);

/* Adds a case, with `tags` unless they are NULL, and the tests that follow. */
#define ADD_CASE(suite, name, tags, ...)                                                           \
    add_case(suite, name, tags, (const TTest *[]){__VA_ARGS__, nullptr})
TCase *add_case(Suite *suite, const char *name, const char *tags, const TTest *const *tests);

/* SplitMix64. Any state is a good seed. */
static inline uint64_t test_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* These fail the test instead of returning NULL. */
tarn_pool *new_pool(tarn_pool *parent);
tarn_pool *new_pool_with(tarn_pool *parent, tarn_allocator *allocator);
tarn_allocator *new_allocator(void);
tarn_cleanup *defer(tarn_pool *pool, void (*callback)(void *data), const void *data);
tarn_cleanup *defer_pre(tarn_pool *pool, void (*callback)(void *data), const void *data);

/* Allocates `size` bytes, and sets them all to `byte`. */
void *filled(tarn_pool *pool, size_t size, int byte);
bool is_filled(const void *memory, size_t size, int byte);
bool is_aligned(const void *memory, size_t alignment);

/* Allocates and touches `total_bytes`, in pieces. */
void use_memory(tarn_pool *pool, size_t total_bytes, size_t piece_bytes);

/* Allocates and touches pieces until one is refused, and returns the bytes that were granted. */
size_t use_until_refused(tarn_pool *pool, size_t piece_bytes);

/* A cleanup that adds one to the size_t at `counter`, from any thread. */
void count_call(void *counter);

/* A cleanup that destroys a pool. */
void destroy_pool(void *pool);

/* The journal records the order of events, as one string. */
void note(const char *text);
tarn_cleanup *defer_note(tarn_pool *pool, const char *text);
tarn_cleanup *defer_pre_note(tarn_pool *pool, const char *text);
const char *journal(void);

/* An OOM handler that records its calls. */
struct oom_record {
    size_t calls;
    tarn_pool *pool; /* the arguments of the latest call */
    size_t size;
};
extern thread_local struct oom_record oom_record;
void record_oom(tarn_pool *pool, size_t size);

pthread_t start_thread(void *(*body)(void *argument), void *argument);
void *join_thread(pthread_t thread);
void *run_in_thread(void *(*body)(void *argument), void *argument);

/* Runs `body` on `count` threads at once, and waits for them. */
void run_in_threads(size_t count, void *(*body)(void *argument), void *argument);

/* Waits for a child process, and returns its exit status, or minus the signal that ended it. */
int wait_for(pid_t child);

tarn_pool_stats test_pool_stats(const tarn_pool *pool);
tarn_heap_stats test_heap_stats(void);

/* Requires that no pool is alive and that no memory is held. */
void require_nothing_held(void);

#endif
