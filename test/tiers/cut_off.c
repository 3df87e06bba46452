/* What a signal handler gets when it has interrupted tarn. The tests stay inside their own gate
 * and hold an allocator's lock, as the interrupted call might, so whatever waits for one hangs. */
#include "heap/heap.h"
#include "pool/pool.h"
#include "pool/verify.h"
#include "tiers/fixture.h"

static tarn_allocator *allocator;
static tarn_pool *pool;
static struct tn_thread *interrupted;

static void interrupt(void)
{
    allocator = new_allocator();
    pool = new_pool(NULL);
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
    const size_t cached_bytes = allocator->index.bytes;
    const size_t default_max_free = interrupted->cache.max_free;
    REQUIRE_FAILS(tarn_allocator_create(), NULL, ENOMEM);
    tarn_allocator_set_max_free(allocator, 0);
    tarn_allocator_set_max_free(tarn_allocator_default(), 0);
    tarn_allocator_set_owner(allocator, pool);
    tarn_allocator_destroy(allocator);
    REQUIRE(tarn_allocator_free_bytes(allocator) == 0 && tarn_heap_trim() == 0);
    resume();
    tarn_pool_destroy(pool);
    REQUIRE(cached_bytes > 0 && tarn_allocator_free_bytes(allocator) == cached_bytes);
    REQUIRE(tarn_allocator_max_free(allocator) == TARN_UNLIMITED);
    REQUIRE(tarn_allocator_max_free(tarn_allocator_default()) == default_max_free);
}
END_TEST

START_TEST(memory_comes_from_outside_the_heap)
{
    interrupt();
    const size_t out_bytes = tn_pages_totals().out_bytes;
    tarn_memnode *const node = tarn_allocator_alloc(allocator, 1);
    REQUIRE(node && !tn_pages_span_of(node));
    tarn_pool *const child = new_pool_with(pool, allocator);
    const void *const memory = filled(child, 100 * KIB, 7);
    REQUIRE(tarn_pool_allocator(child) == tarn_allocator_default());
    REQUIRE(tn_pages_totals().out_bytes == out_bytes);
    resume();

    /* It lasts beyond the handler, and may be given back like any other. */
    REQUIRE(is_filled(memory, 100 * KIB, 7) && tarn_pool_parent(child) == pool);
    tarn_allocator_free(allocator, node);
    REQUIRE(allocator->references == 1);
    tarn_allocator_destroy(allocator);
    tarn_pool_destroy(pool);
    require_nothing_held();
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

START_TEST(what_needs_a_visit_is_refused)
{
    REQUIRE(tarn_profile_start(MIB) == 0);
    interrupt();
    REQUIRE_FAILS(tarn_pool_dump(pool, stdout, TARN_DUMP_TEXT), -1, EDEADLK);
    REQUIRE_FAILS(tarn_profile_write(stdout), -1, EDEADLK);
    REQUIRE_FAILS(tarn_profile_start(MIB), -1, EDEADLK);
    REQUIRE_FAILS(tarn_pool_reparent(pool, NULL), -1, EBUSY);
    REQUIRE(tarn_pool_find(pool) == NULL);
    REQUIRE(test_pool_stats(pool).pools == 0 && test_heap_stats().mapped_bytes == 0);
    tarn_heap_set_max_free(MIB);
    resume();
    REQUIRE(tarn_pool_find(pool) == pool && tarn_heap_max_free() == MIB);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("cut off");
    ADD_CASE(suite, "cases", NULL, allocators_are_left_as_they_are,
             memory_comes_from_outside_the_heap, what_needs_a_visit_is_refused);
    return suite;
}
