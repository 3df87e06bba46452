/* Callbacks that do not return: longjmp, and the unwinding that an exception needs. */
#include "api/helpers.h"

#include <setjmp.h>

static jmp_buf landing;

static void jump(void *data)
{
    (void)data;
    longjmp(landing, 1);
}

static void jump_from_handler(tarn_pool *pool, size_t size)
{
    (void)size;
    jump(pool);
}

static bool jumps(void (*action)(tarn_pool *pool), tarn_pool *pool)
{
    if (setjmp(landing))
        return true;
    action(pool);
    return false;
}

START_TEST(the_same_call_finishes_a_teardown_that_was_left)
{
    size_t calls = 0;
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const pools[] = {root, new_pool(root), new_pool(new_pool(root))};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        REQUIRE(tarn_object_alloc(pools[i], 100));
        defer(pools[i], count_call, &calls);
        defer(pools[i], jump, nullptr);
        defer_pre(pools[i], count_call, &calls);
        defer_pre(pools[i], jump, nullptr);
    }
    size_t departures = 0;
    while (jumps(_i ? tarn_pool_clear : tarn_pool_destroy, root))
        departures++;
    ck_assert_uint_eq(departures, 2 * COUNT_OF(pools));
    ck_assert_uint_eq(calls, 2 * COUNT_OF(pools));
    if (_i)
        tarn_pool_destroy(root);
    require_nothing_held();
}
END_TEST

static void run_a_jump(tarn_pool *pool)
{
    tarn_cleanup_run(pool, defer(pool, jump, nullptr));
}

START_TEST(a_cleanup_that_was_run_early_does_not_run_again)
{
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert(jumps(run_a_jump, pool));
    ck_assert(!jumps(tarn_pool_destroy, pool));
}
END_TEST

static void *grown;

static void grow_object(tarn_pool *pool)
{
    tarn_object_realloc(pool, grown, 2 * MIB);
}

static void make_objects(tarn_pool *pool)
{
    while (tarn_object_alloc(pool, 100)) {
    }
}

static void make_children(tarn_pool *pool)
{
    while (tarn_pool_create(pool)) {
    }
}

START_TEST(a_handler_that_jumps_leaves_the_pool_usable)
{
    const size_t size = _i ? 100 : 100 * KIB;
    tarn_pool *const pool = new_pool(nullptr);
    REQUIRE(tarn_pool_set_limit(pool, 256 * KIB) == 0 && (grown = tarn_object_alloc(pool, size)));
    memset(grown, 1, size);
    tarn_pool_set_oom_handler(pool, jump_from_handler);
    ck_assert(jumps(grow_object, pool) && jumps(make_objects, pool) && jumps(make_children, pool));
    ck_assert(is_filled(grown, size, 1));
    tarn_object_free(grown);
    tarn_pool_clear(pool);
    ck_assert_uint_ge(tarn_object_size(tarn_object_alloc(pool, size)), size);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

/* glibc ends a thread by unwinding its stack, and stops at a frame that has no unwind table. Other
 * C libraries do not, and may have no unwinder to link with. */
#ifdef __GLIBC__
static void end_thread(void *data)
{
    pthread_exit(data);
}

static void note_unwinding(bool *const *was_unwound)
{
    **was_unwound = true;
}

static tarn_pool *doomed;

static void *destroy_doomed(void *flag)
{
    bool *const was_unwound __attribute__((cleanup(note_unwinding), unused)) = flag;
    tarn_pool_destroy(doomed);
    fail_at(__FILE__, __LINE__, "the thread has ended");
}

START_TEST(the_unwinder_passes_through_the_library)
{
    bool was_unwound = false;
    doomed = new_pool(nullptr);
    defer(new_pool(doomed), end_thread, nullptr);
    run_in_thread(destroy_doomed, &was_unwound);
    ck_assert(was_unwound);
    tarn_pool_destroy(doomed);
}
END_TEST
#endif

Suite *test_suite(void)
{
    Suite *const suite = suite_create("leaving");
    TCase *const jumping =
        ADD_CASE(suite, "jumping", nullptr, a_cleanup_that_was_run_early_does_not_run_again);
    tcase_add_loop_test(jumping, the_same_call_finishes_a_teardown_that_was_left, 0, 2);
    tcase_add_loop_test(jumping, a_handler_that_jumps_leaves_the_pool_usable, 0, 2);
#ifdef __GLIBC__
    ADD_CASE(suite, "unwinding", nullptr, the_unwinder_passes_through_the_library);
#endif
    return suite;
}
