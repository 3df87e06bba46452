/* Explicit allocators: their owners, their share of the ceiling, and their records. */
#include "heap/budget.h"
#include "pool/verify.h"
#include "tiers/fixture.h"

START_TEST(an_owner_destroys_only_its_own_among_thousands)
{
    enum { OWNERS = 5000 };
    static tarn_pool *owners[OWNERS];
    static tarn_allocator *allocators[OWNERS];
    for (size_t i = 0; i < OWNERS; i++)
        tarn_allocator_set_owner(allocators[i] = new_allocator(), owners[i] = new_pool(nullptr));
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

START_TEST(a_hoarder_leaves_room_for_threads_and_is_shed_at_the_epoch)
{
    begin_round(0);
    tarn_allocator *const hoarder = new_allocator();
    for (size_t bytes = 4 * KIB; bytes <= 512 * KIB; bytes += 4 * KIB)
        cycle_node(hoarder, bytes);
    ck_assert_uint_ge(tarn_allocator_free_bytes(hoarder), TN_RESERVE_BYTES / 2);
    ck_assert_uint_le(test_heap_stats().free_bytes, tarn_heap_max_free());
    REQUIRE_SOUND(tn_verify_all());
    for (size_t turn = 0; turn < 100; turn++) {
        cycle_node(tarn_allocator_default(), 8 * KIB);
        kernel.now_ms += TN_EPOCH_MS / 20;
    }
    ck_assert_uint_eq(tarn_allocator_free_bytes(hoarder), 0);
    ck_assert_uint_eq(test_heap_stats().allocator_cache_bytes, 0);
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

static void *take_node(void *allocator)
{
    return tarn_allocator_alloc(allocator, 99 * KIB);
}

/* Each thread counts only its own changes, and here the taker's count falls below zero. */
START_TEST(the_total_is_right_when_threads_give_and_take)
{
    tarn_allocator *const allocator = new_allocator();
    cycle_node(allocator, 100 * KIB);
    cycle_node(allocator, 200 * KIB);
    tarn_memnode *const node = run_in_thread(take_node, allocator);
    ck_assert_uint_eq(test_heap_stats().allocator_cache_bytes, 200 * KIB);
    tarn_allocator_free(allocator, node);
    tarn_allocator_destroy(allocator);
    ck_assert_uint_eq(test_heap_stats().allocator_cache_bytes, 0);
    REQUIRE_SOUND(tn_verify_all());
}
END_TEST

START_TEST(the_records_of_destroyed_allocators_go_back)
{
    static tarn_allocator *allocators[10000];
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        allocators[i] = new_allocator();
    const size_t peak_bytes = test_heap_stats().metadata_bytes;
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        tarn_allocator_destroy(allocators[i]);
    ck_assert_uint_le(test_heap_stats().metadata_bytes, peak_bytes / 10);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("allocators");
    ADD_CASE(suite, "cases", nullptr, an_owner_destroys_only_its_own_among_thousands,
             a_hoarder_leaves_room_for_threads_and_is_shed_at_the_epoch,
             the_total_is_right_when_threads_give_and_take,
             the_records_of_destroyed_allocators_go_back);
    return suite;
}
