/* What a signal handler gets when it has interrupted tarn. The tests stay inside their own gate
 * and hold an allocator's lock, as the interrupted call might, so whatever waits for one hangs. */
#include "heap/heap.h"
#include "os/lock.h"
#include "pool/siblings.h"
#include "pool/verify.h"
#include "tiers/fixture.h"

static tarn_allocator *allocator;
static tarn_pool *pool;
static struct tn_thread *interrupted;

static void interrupt(void)
{
    allocator = new_allocator();
    pool = new_pool(nullptr);
    tarn_allocator_free(allocator, tarn_allocator_alloc(allocator, 1));
    interrupted = tn_thread_enter();
    tn_spin_lock(&allocator->lock);
}

static void resume(void)
{
    tn_spin_unlock(&allocator->lock);
    REQUIRE(tn_thread_is_interrupted());
    tn_thread_leave(interrupted);
    REQUIRE_SOUND(tn_verify_all());
}

START_TEST(allocators_are_left_as_they_are)
{
    interrupt();
    const size_t cached_bytes = tarn_allocator_free_bytes(allocator);
    REQUIRE_FAILS(tarn_allocator_create(), nullptr, ENOMEM);
    tarn_allocator_set_max_free(allocator, 0);
    tarn_allocator_set_owner(allocator, pool);
    tarn_allocator_destroy(allocator);
    REQUIRE(tarn_heap_trim() == 0);
    resume();
    tarn_pool_destroy(pool);
    REQUIRE(cached_bytes > 0 && tarn_allocator_free_bytes(allocator) == cached_bytes);
    REQUIRE(tarn_allocator_max_free(allocator) == TARN_UNLIMITED);
}
END_TEST

START_TEST(memory_comes_from_the_heap_and_is_counted)
{
    interrupt();
    tarn_memnode *const node = tarn_allocator_alloc(allocator, 1);
    REQUIRE(node && tn_pages_span_of(node));
    tarn_pool *const child = new_pool_with(pool, allocator);
    const void *const memory = filled(child, 100 * KIB, 7);
    REQUIRE(tarn_pool_allocator(child) == tarn_allocator_default());
    resume();

    /* It lasts beyond the handler, and may be given back like any other. */
    REQUIRE(is_filled(memory, 100 * KIB, 7) && tarn_pool_parent(child) == pool);
    ck_assert_uint_ge(test_heap_stats().held_bytes, 100 * KIB);
    ck_assert_uint_le(test_heap_stats().held_bytes, MIB);
    tarn_allocator_free(allocator, node);
    tarn_allocator_destroy(allocator);
    tarn_pool_destroy(pool);
    require_nothing_held();
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

START_TEST(what_needs_a_lock_is_refused)
{
    REQUIRE(tarn_profile_start(MIB) == 0);
    interrupt();
    REQUIRE_FAILS(tarn_profile_write(stdout), -1, EDEADLK);
    REQUIRE_FAILS(tarn_profile_start(MIB), -1, EDEADLK);
    REQUIRE_FAILS(tarn_pool_reparent(pool, nullptr), -1, EBUSY);
    tarn_heap_set_max_free(MIB);
    resume();
    REQUIRE(tarn_heap_max_free() == MIB);
}
END_TEST

START_TEST(memory_is_refused_while_a_lock_of_the_heap_may_be_held)
{
    static struct tn_lock lock;
    interrupt();
    tn_lock(&lock);
    REQUIRE_FAILS(tarn_alloc(pool, 100 * KIB), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_pool_create(pool), nullptr, ENOMEM);
    tn_unlock(&lock);
    resume();
}
END_TEST

START_TEST(a_create_gives_up_on_a_list_that_stays_locked)
{
    interrupt();
    tarn_pool *newest;
    REQUIRE(tn_list_try_lock(&pool->head.children, &newest));
    REQUIRE_FAILS(tarn_pool_create(pool), nullptr, ENOMEM);
    tn_list_unlock(&pool->head.children, newest);
    resume();
    ck_assert_uint_eq(test_pool_stats(pool).pools, 1);
}
END_TEST

/* The subtree is under a limit, and a child has one of its own. */
START_TEST(a_destroy_runs_cleanups_and_frees_nothing)
{
    size_t cleanups_run = 0;
    tarn_pool *const parent = new_pool(nullptr);
    tarn_pool *const victim = new_pool(parent);
    tarn_pool *const child = new_pool(victim);
    REQUIRE(tarn_pool_set_limit(parent, MIB) == 0 && tarn_pool_set_limit(child, MIB) == 0);
    defer(child, count_call, &cleanups_run);
    const void *const memory = filled(child, 100 * KIB, 7);
    interrupt();
    tarn_pool_destroy(victim);
    resume();
    tarn_heap_trim();
    REQUIRE(cleanups_run == 1 && is_filled(memory, 100 * KIB, 7));
    ck_assert_uint_eq(test_pool_stats(parent).pools, 1);
    tarn_pool_destroy(parent);
    ck_assert_uint_eq(cleanups_run, 1);
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("cut off");
    ADD_CASE(suite, "cases", nullptr, allocators_are_left_as_they_are,
             memory_comes_from_the_heap_and_is_counted, what_needs_a_lock_is_refused,
             memory_is_refused_while_a_lock_of_the_heap_may_be_held,
             a_create_gives_up_on_a_list_that_stays_locked,
             a_destroy_runs_cleanups_and_frees_nothing);
    return suite;
}
