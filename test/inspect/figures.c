/* Statistics, finding an address's pool, and UUIDs. */
#include "api/helpers.h"

#include <stdlib.h>
#include <unistd.h>
#include <uuid.h>

START_TEST(stats_sum_the_subtree_and_nothing_else)
{
    size_t calls = 0;
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const child = new_pool(root);
    tarn_pool *const grandchild = new_pool(child);
    tarn_pool *const stranger = new_pool(nullptr);
    tarn_pool_clear(grandchild);
    tarn_pool_clear(grandchild);
    filled(child, 100, 1);
    filled(grandchild, 200 * KIB, 1);
    filled(stranger, 48, 1);

    const tarn_pool_stats stats = test_pool_stats(child);
    ck_assert_uint_eq(stats.pools, 2);
    ck_assert_uint_eq(stats.used_bytes, 112 + 200 * KIB);
    ck_assert_uint_gt(stats.held_bytes, stats.used_bytes);
    ck_assert_uint_eq(stats.clears, 2);
    ck_assert_uint_eq(test_pool_stats(root).pools, 3);
    ck_assert_uint_eq(test_pool_stats(nullptr).pools, 4);
    ck_assert_uint_eq(test_pool_stats(nullptr).used_bytes, stats.used_bytes + 48);

    tarn_cleanup *const oldest = defer(child, count_call, &calls);
    defer(child, count_call, &calls);
    defer_pre(grandchild, count_call, &calls);
    ck_assert_uint_eq(test_pool_stats(root).cleanups, 3);
    tarn_cleanup_cancel(child, oldest);
    ck_assert_uint_eq(test_pool_stats(root).cleanups, 2);
    tarn_pool_destroy(root);
    tarn_pool_destroy(stranger);
    require_nothing_held();
}
END_TEST

START_TEST(stats_fit_earlier_and_later_structs)
{
    tarn_pool *const pool = new_pool(nullptr);
    struct {
        tarn_pool_stats stats;
        size_t later_field;
    } wide;
    memset(&wide, 0xFF, sizeof wide);
    tarn_pool_get_stats(pool, &wide.stats, offsetof(tarn_pool_stats, used_bytes));
    ck_assert_uint_eq(wide.stats.pools, 1);
    ck_assert_uint_eq(wide.stats.used_bytes, SIZE_MAX);
    tarn_pool_get_stats(pool, &wide.stats, sizeof wide);
    ck_assert_uint_eq(wide.later_field, 0);
    tarn_pool_destroy(pool);
}
END_TEST

static tarn_heap_stats checked_heap_stats(void)
{
    const tarn_heap_stats heap = test_heap_stats();
    ck_assert_uint_eq(heap.free_bytes, heap.thread_cache_bytes + heap.allocator_cache_bytes +
                                           heap.central_cache_bytes + heap.page_heap_bytes);
    ck_assert_uint_eq(heap.mapped_bytes, heap.held_bytes + heap.free_bytes + heap.returned_bytes +
                                             heap.fragment_bytes);
    return heap;
}

START_TEST(heap_stats_follow_memory_through_the_tiers)
{
    tarn_heap_set_max_free(64 * MIB);
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool *const apart = new_pool_with(nullptr, allocator);
    const size_t overhead = checked_heap_stats().held_bytes - test_pool_stats(nullptr).held_bytes;
    use_memory(pool, MIB, 100);
    use_memory(apart, 100 * KIB, 100);
    ck_assert_uint_eq(checked_heap_stats().held_bytes,
                      test_pool_stats(nullptr).held_bytes + overhead);
    ck_assert_uint_gt(checked_heap_stats().metadata_bytes, 0);

    tarn_pool_destroy(pool);
    tarn_pool_destroy(apart);
    const tarn_heap_stats cached = checked_heap_stats();
    ck_assert_uint_ge(cached.free_bytes, MIB);
    ck_assert_uint_gt(cached.allocator_cache_bytes, 0);
    ck_assert_uint_eq(cached.allocator_cache_bytes, tarn_allocator_free_bytes(allocator));
    ck_assert_uint_eq(cached.thread_cache_bytes,
                      tarn_allocator_free_bytes(tarn_allocator_default()));
    tarn_heap_trim();
    ck_assert_uint_eq(checked_heap_stats().free_bytes, 0);
    tarn_allocator_destroy(allocator);
}
END_TEST

static void *destroy_on_this_thread(void *pool)
{
    tarn_pool_destroy(pool);
    return nullptr;
}

START_TEST(a_pool_destroyed_by_another_thread_is_not_held)
{
    tarn_pool *const parent = new_pool(nullptr);
    const size_t held_bytes = checked_heap_stats().held_bytes;
    run_in_thread(destroy_on_this_thread, new_pool(parent));
    ck_assert_uint_eq(checked_heap_stats().held_bytes, held_bytes);
    tarn_pool_destroy(parent);
}
END_TEST

/* Such a loop leaves its last child linked, for the next turn. */
START_TEST(the_last_pool_of_a_loop_is_not_held)
{
    enum { TURNS = 100000 };
    tarn_pool *const parent = new_pool(nullptr);
    const size_t held_bytes = checked_heap_stats().held_bytes;
    for (unsigned turn = 0; turn < TURNS; turn++)
        tarn_pool_destroy(new_pool(parent));
    ck_assert_uint_eq(checked_heap_stats().held_bytes, held_bytes);
    tarn_pool_destroy(parent);
}
END_TEST

START_TEST(find_knows_both_ends_of_every_allocation)
{
    enum { POOLS = 20, ALLOCATIONS = 300 };
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *pools[POOLS];
    for (size_t i = 0; i < POOLS; i++)
        pools[i] = new_pool(root);
    uint64_t seed = 1;
    const char *blocks[ALLOCATIONS];
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        const size_t size = 1 + test_random(&seed) % ((size_t)1 << test_random(&seed) % 21);
        tarn_pool *const pool = pools[i % POOLS];
        blocks[i] = tarn_alloc_aligned(pool, size, (size_t)1 << i % 14);
        REQUIRE(tarn_pool_find(blocks[i]) == pool && tarn_pool_find(blocks[i] + size - 1) == pool);
        REQUIRE(tarn_pool_find(pool) == pool);
    }
    tarn_pool_destroy(root);
    for (size_t i = 0; i < ALLOCATIONS; i++)
        REQUIRE(!tarn_pool_find(blocks[i]) && !tarn_pool_find(pools[i % POOLS]));
}
END_TEST

START_TEST(find_disowns_all_other_addresses)
{
    tarn_pool *const pool = new_pool(nullptr);
    void *const freed = filled(pool, MIB, 0xFF);
    tarn_free(pool, freed, MIB);
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    void *const from_malloc = calloc(1, 1);
    const void *const addresses[] = {nullptr,     (void *)1, (void *)UINTPTR_MAX,    &pool, "",
                                     from_malloc, freed,     tarn_memnode_data(node)};
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        REQUIRE(!tarn_pool_find(addresses[i]) && !tarn_pool_covers(nullptr, addresses[i]));
    free(from_malloc);
    tarn_allocator_free(tarn_allocator_default(), node);

    /* Pages that held the program's bytes are cut into blocks, most of them still unused. */
    use_memory(pool, MIB, 4 * KIB);
    tarn_pool_clear(pool);
    tarn_pool *const child = new_pool(pool);
    const uintptr_t start = (uintptr_t)child - 128 * KIB;
    for (uintptr_t address = start; address < start + 256 * KIB; address += 64) {
        const tarn_pool *const found = tarn_pool_find((void *)address);
        REQUIRE(!found || found == pool || found == child);
    }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_pool_covers_its_subtree)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const left = new_pool(root);
    tarn_pool *const right = new_pool(root);
    const void *const memory = filled(left, 10, 0);
    ck_assert(tarn_pool_covers(left, memory) && tarn_pool_covers(root, memory));
    ck_assert(tarn_pool_covers(nullptr, memory) && tarn_pool_covers(root, right));
    ck_assert(!tarn_pool_covers(right, memory) && !tarn_pool_covers(left, root));
    ck_assert(!tarn_pool_covers(root, &root));
    ck_assert_int_eq(tarn_pool_reparent(left, right), 0);
    ck_assert(tarn_pool_covers(right, memory));
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_uuid_is_random_stable_and_the_pools_own)
{
    tarn_pool *const root = new_pool(nullptr);
    const char *const text = tarn_pool_uuid(root);
    uuid_t first;
    ck_assert_int_eq(uuid_parse(text, first), 0);
    for (unsigned i = 0; i < 100; i++) {
        uuid_t other;
        REQUIRE(uuid_parse(tarn_pool_uuid(new_pool(root)), other) == 0);
        REQUIRE(uuid_type(other) == UUID_TYPE_DCE_RANDOM &&
                uuid_variant(other) == UUID_VARIANT_DCE);
        REQUIRE(uuid_compare(first, other) != 0);
    }
    tarn_pool_clear(root);
    uuid_t again;
    ck_assert_ptr_eq(tarn_pool_uuid(root), text);
    ck_assert(uuid_parse(text, again) == 0 && uuid_compare(first, again) == 0);
    ck_assert_uint_eq(test_pool_stats(root).used_bytes, 0);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_uuid_leaves_random_alone)
{
    /* NOLINTBEGIN(cert-msc30-c,cert-msc32-c,cert-msc50-cpp,cert-msc51-cpp): the point is to repeat
     */
    srandom(1);
    const long expected = random();
    srandom(1);
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_ptr_nonnull(tarn_pool_uuid(pool));
    ck_assert_int_eq(random(), expected);
    /* NOLINTEND(cert-msc30-c,cert-msc32-c,cert-msc50-cpp,cert-msc51-cpp) */
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_fork_repeats_no_uuid)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const pool = new_pool(root);
    ck_assert_ptr_nonnull(tarn_pool_uuid(root));
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    char theirs[UUID_STR_LEN];
    const pid_t child = fork();
    if (child == 0)
        _exit(write(ends[1], tarn_pool_uuid(pool), sizeof theirs) != sizeof theirs);
    ck_assert_int_eq(wait_for(child), 0);
    ck_assert_int_eq(read(ends[0], theirs, sizeof theirs), sizeof theirs);
    ck_assert_str_ne(tarn_pool_uuid(pool), theirs);
    tarn_pool_destroy(root);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("figures");
    ADD_CASE(suite, "stats", nullptr, stats_sum_the_subtree_and_nothing_else,
             stats_fit_earlier_and_later_structs);
    ADD_CASE(suite, "heap", TAG_NATIVE, heap_stats_follow_memory_through_the_tiers,
             a_pool_destroyed_by_another_thread_is_not_held, the_last_pool_of_a_loop_is_not_held);
    ADD_CASE(suite, "find", nullptr, find_knows_both_ends_of_every_allocation,
             find_disowns_all_other_addresses, a_pool_covers_its_subtree);
    ADD_CASE(suite, "uuid", nullptr, a_uuid_is_random_stable_and_the_pools_own,
             a_uuid_leaves_random_alone, a_fork_repeats_no_uuid);
    return suite;
}
