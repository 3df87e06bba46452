#include "checked/misuses.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    ODD_BYTES = 13,
    ROUND_BYTES = 32,
    NODE_BYTES = 600,
    LARGE_BYTES = 128 * 1024,
    PAGE_BYTES = 4096
};

static void scribble(void *memory, ptrdiff_t offset)
{
    ((volatile char *)memory)[offset] ^= 1;
}

static void do_nothing(void *data)
{
    (void)data;
}

static void overrun_then_clear(tarn_pool *pool, void *memory, ptrdiff_t size)
{
    scribble(memory, size);
    tarn_pool_clear(pool);
}

static void overrun_odd(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_alloc(pool, ODD_BYTES), ODD_BYTES);
}

static void overrun_into_neighbour(tarn_pool *pool)
{
    void *const first = tarn_alloc(pool, ROUND_BYTES);
    tarn_alloc(pool, ROUND_BYTES);
    overrun_then_clear(pool, first, ROUND_BYTES);
}

static void overrun_empty(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_alloc(pool, 0), 0);
}

static void overrun_string(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_strdup(pool, "four"), sizeof "four");
}

static void overrun_formatted(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_sprintf(pool, "%d", 12), sizeof "12");
}

static void overrun_aligned(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_alloc_aligned(pool, PAGE_BYTES, PAGE_BYTES), PAGE_BYTES);
}

static void overrun_zeroed_large(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_calloc(pool, 1, LARGE_BYTES), LARGE_BYTES);
}

static void overrun_shrunk(tarn_pool *pool)
{
    void *const memory = tarn_realloc(pool, tarn_alloc(pool, NODE_BYTES), NODE_BYTES, ODD_BYTES);
    overrun_then_clear(pool, memory, ODD_BYTES);
}

static void overrun_grown(tarn_pool *pool)
{
    void *const memory = tarn_alloc(pool, LARGE_BYTES);
    overrun_then_clear(pool, tarn_realloc(pool, memory, LARGE_BYTES, LARGE_BYTES + 1),
                       LARGE_BYTES + 1);
}

static void overrun_then_destroy_parent(tarn_pool *pool)
{
    scribble(tarn_alloc(pool, NODE_BYTES), NODE_BYTES);
    tarn_pool_destroy(tarn_pool_parent(pool));
}

static void underrun(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_alloc(pool, ROUND_BYTES), -1);
}

static void write_after_clear(tarn_pool *pool, size_t size)
{
    void *const stale = tarn_alloc(pool, size);
    tarn_pool_clear(pool);
    tarn_alloc(pool, size);
    scribble(stale, 0);
    tarn_pool_destroy(pool);
}

static void write_after_clear_small(tarn_pool *pool)
{
    write_after_clear(pool, ODD_BYTES);
}

static void write_after_clear_node(tarn_pool *pool)
{
    write_after_clear(pool, NODE_BYTES);
}

static void write_after_free(tarn_pool *pool, size_t size)
{
    void *const stale = tarn_alloc(pool, size);
    tarn_free(pool, stale, size);
    tarn_alloc(pool, size);
    overrun_then_clear(pool, stale, 0);
}

static void write_after_free_small(tarn_pool *pool)
{
    write_after_free(pool, ODD_BYTES);
}

static void write_after_free_large(tarn_pool *pool)
{
    write_after_free(pool, LARGE_BYTES);
}

static void write_after_realloc(tarn_pool *pool)
{
    void *const stale = tarn_alloc(pool, ODD_BYTES);
    tarn_realloc(pool, stale, ODD_BYTES, NODE_BYTES);
    overrun_then_clear(pool, stale, 0);
}

static void write_after_destroy(tarn_pool *pool)
{
    void *const stale = tarn_alloc(pool, ODD_BYTES);
    tarn_pool_destroy(pool);
    tarn_alloc(tarn_pool_create(nullptr), ODD_BYTES);
    scribble(stale, 0);
}

static void read_after_destroy(tarn_pool *pool)
{
    const volatile char *const stale = tarn_strdup(pool, "gone");
    tarn_pool_destroy(pool);
    tarn_alloc(tarn_pool_create(nullptr), (size_t)(*stale & 1));
}

static void free_twice(tarn_pool *pool)
{
    void *const memory = tarn_alloc(pool, ODD_BYTES);
    tarn_free(pool, memory, ODD_BYTES);
    tarn_free(pool, memory, ODD_BYTES);
}

static void free_with_wrong_size(tarn_pool *pool)
{
    tarn_free(pool, tarn_alloc(pool, ODD_BYTES), ROUND_BYTES);
}

static void realloc_in_wrong_pool(tarn_pool *pool)
{
    tarn_realloc(pool, tarn_alloc(tarn_pool_parent(pool), ODD_BYTES), ODD_BYTES, ROUND_BYTES);
}

static void destroy(void *pool)
{
    tarn_pool_destroy(pool);
}

static tarn_pool *destroyed(tarn_pool *pool)
{
    tarn_pool_destroy(pool);
    tarn_pool_create(nullptr);
    return pool;
}

static void destroy_twice(tarn_pool *pool)
{
    tarn_pool_destroy(destroyed(pool));
}

static void destroy_after_parent(tarn_pool *pool)
{
    tarn_pool_clear(tarn_pool_parent(pool));
    tarn_pool_destroy(pool);
}

static void *destroy_in_thread(void *pool)
{
    tarn_pool_destroy(pool);
    return nullptr;
}

/* The header is still on its creator's queue. */
static void destroy_after_hand_off(tarn_pool *pool)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, destroy_in_thread, pool) == 0)
        pthread_join(thread, nullptr);
    tarn_pool_destroy(pool);
}

static void destroy_from_own_destroy(tarn_pool *pool)
{
    tarn_cleanup_register(pool, destroy, pool);
    tarn_pool_destroy(pool);
}

static void destroy_from_own_clear(tarn_pool *pool)
{
    tarn_cleanup_register(pool, destroy, pool);
    tarn_pool_clear(pool);
}

static void alloc_in_destroyed(tarn_pool *pool)
{
    tarn_alloc(destroyed(pool), 1);
}

static void format_in_destroyed(tarn_pool *pool)
{
    tarn_sprintf(destroyed(pool), "%d", 1);
}

static void clear_destroyed(tarn_pool *pool)
{
    tarn_pool_clear(destroyed(pool));
}

static void create_in_destroyed(tarn_pool *pool)
{
    tarn_pool_create(destroyed(pool));
}

static void register_in_destroyed(tarn_pool *pool)
{
    tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, do_nothing, nullptr));
    tarn_cleanup_register(destroyed(pool), do_nothing, nullptr);
}

static void tag_destroyed(tarn_pool *pool)
{
    tarn_pool_set_tag(destroyed(pool), "late");
}

static void move_under_destroyed(tarn_pool *pool)
{
    tarn_pool_reparent(tarn_pool_create(nullptr), destroyed(pool));
}

static void count_destroyed(tarn_pool *pool)
{
    tarn_pool_stats stats;
    tarn_pool_get_stats(destroyed(pool), &stats, sizeof stats);
}

static void dump_destroyed(tarn_pool *pool)
{
    tarn_pool_dump(destroyed(pool), stdout, TARN_DUMP_TEXT);
}

static void cancel_twice(tarn_pool *pool)
{
    tarn_cleanup *const stale = tarn_cleanup_register(pool, do_nothing, nullptr);
    tarn_cleanup_cancel(pool, stale);
    tarn_cleanup_register(pool, do_nothing, nullptr);
    tarn_cleanup_cancel(pool, stale);
}

static void cancel_reused_record(tarn_pool *pool)
{
    enum { RECORDS = 100 };
    tarn_cleanup *handles[RECORDS];
    for (int i = 0; i < RECORDS; i++)
        handles[i] = tarn_cleanup_register(pool, do_nothing, nullptr);
    for (int i = 0; i < RECORDS; i++)
        tarn_cleanup_cancel(pool, handles[i]);
    for (int i = 0; i < RECORDS; i++)
        tarn_cleanup_register(pool, do_nothing, nullptr);
    tarn_cleanup_cancel(pool, handles[0]);
}

static void cancel_after_clear(tarn_pool *pool)
{
    tarn_cleanup *const stale = tarn_cleanup_register_pre(pool, do_nothing, nullptr);
    tarn_pool_clear(pool);
    tarn_cleanup_register(pool, do_nothing, nullptr);
    tarn_cleanup_cancel(pool, stale);
}

static void run_twice(tarn_pool *pool)
{
    tarn_cleanup *const stale = tarn_cleanup_register(pool, do_nothing, nullptr);
    tarn_cleanup_run(pool, stale);
    tarn_cleanup_run(pool, stale);
}

static void cancel_in_wrong_pool(tarn_pool *pool)
{
    tarn_cleanup_cancel(pool, tarn_cleanup_register(tarn_pool_parent(pool), do_nothing, nullptr));
}

/* Only the report ends it. */
static void *churn_cleanups(void *pool)
{
    for (;;)
        tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, do_nothing, nullptr));
    return nullptr;
}

static void share_between_threads(tarn_pool *pool)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, churn_cleanups, pool) == 0)
        churn_cleanups(pool);
}

static void hold_childs_memory(tarn_pool *pool)
{
    tarn_check_lifetime(tarn_pool_parent(pool), tarn_alloc(pool, NODE_BYTES));
}

static void hold_sibling(tarn_pool *pool)
{
    tarn_check_lifetime(tarn_pool_create(tarn_pool_parent(pool)), pool);
}

static void hold_released_memory(tarn_pool *pool)
{
    const void *const stale = tarn_alloc(pool, NODE_BYTES);
    tarn_pool_clear(pool);
    tarn_check_lifetime(pool, stale);
}

static void overrun_object(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_object_alloc(pool, ODD_BYTES), ODD_BYTES);
}

static void overrun_object_then_free(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, ROUND_BYTES);
    scribble(object, ROUND_BYTES);
    tarn_object_free(object);
}

static void overrun_large_object(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_object_alloc(pool, LARGE_BYTES), LARGE_BYTES);
}

static void underrun_object(tarn_pool *pool)
{
    overrun_then_clear(pool, tarn_object_alloc(pool, ROUND_BYTES), -2);
}

/* A request of the same size must not get the memory back at once. */
static void write_after_object_free(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, ROUND_BYTES);
    tarn_object_free(object);
    tarn_object_alloc(pool, ROUND_BYTES);
    overrun_then_clear(pool, object, 0);
}

static void write_after_object_realloc(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, ODD_BYTES);
    tarn_object_realloc(pool, object, ODD_BYTES + 1);
    overrun_then_clear(pool, object, 0);
}

static void write_after_large_object_free(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, LARGE_BYTES);
    tarn_object_free(object);
    scribble(object, 0);
}

static void write_object_after_clear(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, ROUND_BYTES);
    tarn_pool_clear(pool);
    scribble(object, 0);
}

static void free_object_twice(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, ROUND_BYTES);
    tarn_object_free(object);
    tarn_object_free(object);
}

static void free_large_object_twice(tarn_pool *pool)
{
    void *const object = tarn_object_alloc(pool, LARGE_BYTES);
    tarn_object_free(object);
    tarn_object_free(object);
}

static void realloc_object_in_wrong_pool(tarn_pool *pool)
{
    tarn_object_realloc(tarn_pool_parent(pool), tarn_object_alloc(pool, ODD_BYTES), ROUND_BYTES);
}

#define BAD_ACCESS(function, report) {#function, function, report, true}
#define BAD_CALL(function, report) {#function, function, report, false}

#define DESTROYED "use of a destroyed pool"

const struct misuse misuses[] = {
    BAD_ACCESS(overrun_odd, "offset 13 in an allocation of 13 bytes"),
    BAD_ACCESS(overrun_into_neighbour, "offset 32 in an allocation of 32 bytes"),
    BAD_ACCESS(overrun_empty, "tarn: overrun at"),
    BAD_ACCESS(overrun_string, "tarn: overrun at"),
    BAD_ACCESS(overrun_formatted, "tarn: overrun at"),
    BAD_ACCESS(overrun_aligned, "tarn: overrun at"),
    BAD_ACCESS(overrun_zeroed_large, "tarn: overrun at"),
    BAD_ACCESS(overrun_shrunk, "tarn: overrun at"),
    BAD_ACCESS(overrun_grown, "tarn: overrun at"),
    BAD_ACCESS(overrun_then_destroy_parent, "tarn: overrun at"),
    BAD_ACCESS(underrun, "underrun"),
    BAD_ACCESS(write_after_clear_small, "write after free or clear"),
    BAD_ACCESS(write_after_clear_node, "write after free, clear or destroy"),
    BAD_ACCESS(write_after_free_small, "write after free"),
    BAD_ACCESS(write_after_free_large, "write after free"),
    BAD_ACCESS(write_after_realloc, "write after free"),
    BAD_ACCESS(write_after_destroy, "write after free, clear or destroy"),
    BAD_ACCESS(read_after_destroy, nullptr),
    BAD_ACCESS(overrun_object, "offset 13 in an allocation of 13 bytes"),
    BAD_ACCESS(overrun_object_then_free, "offset 32 in an allocation of 32 bytes"),
    BAD_ACCESS(overrun_large_object, "tarn: overrun at"),
    BAD_ACCESS(underrun_object, "underrun"),
    BAD_ACCESS(write_after_object_free, "write after free"),
    BAD_ACCESS(write_after_object_realloc, "write after free"),
    BAD_ACCESS(write_after_large_object_free, "write after free"),
    BAD_ACCESS(write_object_after_clear, "write after free"),
    BAD_CALL(free_object_twice, "double free of an object"),
    BAD_CALL(free_large_object_twice, "double free of an object"),
    BAD_CALL(realloc_object_in_wrong_pool, "another pool's object"),
    BAD_CALL(free_twice, "free or realloc of freed memory"),
    BAD_CALL(free_with_wrong_size, "wrong size"),
    BAD_CALL(realloc_in_wrong_pool, "not the pool's"),
    BAD_CALL(destroy_twice, "double destroy"),
    BAD_CALL(destroy_after_parent, "double destroy"),
    BAD_CALL(destroy_after_hand_off, "double destroy"),
    BAD_CALL(destroy_from_own_destroy, "double destroy"),
    BAD_CALL(destroy_from_own_clear, "during its own clear"),
    BAD_CALL(alloc_in_destroyed, DESTROYED),
    BAD_CALL(format_in_destroyed, DESTROYED),
    BAD_CALL(clear_destroyed, DESTROYED),
    BAD_CALL(create_in_destroyed, DESTROYED),
    BAD_CALL(register_in_destroyed, DESTROYED),
    BAD_CALL(tag_destroyed, DESTROYED),
    BAD_CALL(move_under_destroyed, DESTROYED),
    BAD_CALL(count_destroyed, DESTROYED),
    BAD_CALL(dump_destroyed, DESTROYED),
    BAD_CALL(cancel_twice, "stale cleanup handle"),
    BAD_CALL(cancel_reused_record, "stale cleanup handle"),
    BAD_CALL(cancel_after_clear, "stale cleanup handle"),
    BAD_CALL(run_twice, "stale cleanup handle"),
    BAD_CALL(cancel_in_wrong_pool, "another pool's"),
    BAD_CALL(share_between_threads, "two threads in one pool at once"),
    BAD_CALL(hold_childs_memory, "can die first"),
    BAD_CALL(hold_sibling, "can die first"),
    BAD_CALL(hold_released_memory, "pointer to released memory"),
};

const int misuse_count = sizeof misuses / sizeof *misuses;

void run_misuse(const struct misuse *misuse)
{
    tarn_pool *const root = tarn_pool_create(nullptr);
    tarn_pool *const victim = tarn_pool_create(root); /* the creation site */
    tarn_pool_set_tag(victim, VICTIM_TAG);
    misuse->commit(victim);
    exit(EXIT_SUCCESS);
}
