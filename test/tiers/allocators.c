/* What the allocator tier shares out: owners' buckets, the budget, and threads' records. */
#include "allocator/thread.h"
#include "tiers/fixture.h"

#include <unistd.h>

START_TEST(an_owner_destroys_only_its_own_among_thousands)
{
    enum { OWNERS = 5000 }; /* more than there are buckets */
    static tarn_pool *owners[OWNERS];
    static tarn_allocator *allocators[OWNERS];
    for (size_t i = 0; i < OWNERS; i++)
        tarn_allocator_set_owner(allocators[i] = new_allocator(), owners[i] = new_pool(NULL));
    for (size_t i = 0; i < OWNERS; i++) {
        tarn_memnode *const keeps_it_readable = tarn_allocator_alloc(allocators[i], 1);
        REQUIRE(tarn_allocator_max_free(allocators[i]) == TARN_UNLIMITED);
        tarn_pool_destroy(owners[i]);
        REQUIRE(tarn_allocator_max_free(allocators[i]) == 0);
        tarn_allocator_free(allocators[i], keeps_it_readable);
    }
}
END_TEST

static void cycle_node(tarn_allocator *allocator, size_t node_bytes)
{
    tarn_allocator_free(allocator, tarn_allocator_alloc(allocator, node_bytes - KIB));
}

/* Has the whole budget go to a new allocator. */
static tarn_allocator *new_hoarder(void)
{
    tarn_heap_trim();
    tarn_allocator *const hoarder = new_allocator();
    cycle_node(hoarder, tarn_heap_max_free());
    REQUIRE(tarn_allocator_free_bytes(hoarder) == tarn_heap_max_free());
    return hoarder;
}

START_TEST(a_starved_thread_takes_its_share_but_not_at_every_turn)
{
    begin_round(0);
    tarn_heap_set_max_free(MIB);
    tarn_allocator *hoarder = new_hoarder();
    cycle_node(tarn_allocator_default(), 8 * KIB);
    cycle_node(tarn_allocator_default(), 8 * KIB);
    ck_assert_uint_le(tarn_allocator_free_bytes(hoarder), MIB / 2);
    ck_assert_uint_eq(tarn_allocator_free_bytes(tarn_allocator_default()), 8 * KIB);

    hoarder = new_hoarder();
    cycle_node(tarn_allocator_default(), 8 * KIB);
    ck_assert_uint_eq(tarn_allocator_free_bytes(hoarder), MIB);
    kernel.now_ms += 100;
    cycle_node(tarn_allocator_default(), 8 * KIB);
    ck_assert_uint_le(tarn_allocator_free_bytes(hoarder), MIB / 2);
}
END_TEST

/* Returns the caller's record, once `others` threads have each had their own beside it. */
static void *nest_threads(void *others)
{
    tarn_heap_max_free();
    if (others)
        REQUIRE(run_in_thread(nest_threads, (void *)((uintptr_t)others - 1)) != tn_own_thread);
    return tn_own_thread;
}

START_TEST(a_vacant_record_goes_to_one_thread_even_after_a_fork)
{
    tarn_heap_max_free();
    const void *const record = run_in_thread(nest_threads, NULL);
    REQUIRE(run_in_thread(nest_threads, NULL) == record);
    const pid_t child = fork();
    if (child == 0)
        _exit(run_in_thread(nest_threads, (void *)2) != record);
    REQUIRE(wait_for(child) == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("allocators");
    ADD_CASE(suite, "cases", NULL, an_owner_destroys_only_its_own_among_thousands,
             a_starved_thread_takes_its_share_but_not_at_every_turn,
             a_vacant_record_goes_to_one_thread_even_after_a_fork);
    return suite;
}
