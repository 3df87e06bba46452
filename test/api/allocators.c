/* Allocators, their nodes, and max_free at each level. */
#include "api/helpers.h"

#define BOUNDARY_BYTES (4 * KIB)

/* Tests that loop run with an explicit allocator, then with the default one. */
enum { ALLOCATOR_KINDS = 2 };

static tarn_allocator *allocator_of_kind(int kind)
{
    return kind == 0 ? new_allocator() : tarn_allocator_default();
}

static tarn_memnode *new_node(tarn_allocator *allocator, size_t size)
{
    tarn_memnode *const node = tarn_allocator_alloc(allocator, size);
    REQUIRE(node && tarn_memnode_capacity(node) >= size);
    memset(tarn_memnode_data(node), 'n', tarn_memnode_capacity(node));
    return node;
}

/* Offers the allocator about 600 KiB, in nodes of many sizes. */
static void offer_nodes(tarn_allocator *allocator)
{
    tarn_memnode *nodes[16];
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i] = new_node(allocator, (i + 1) * BOUNDARY_BYTES);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        tarn_allocator_free(allocator, nodes[i]);
}

START_TEST(pools_inherit_their_parents_allocator)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const root = new_pool_with(nullptr, nullptr);
    tarn_pool *const pool = new_pool_with(root, allocator);
    ck_assert_ptr_eq(tarn_pool_allocator(root), tarn_allocator_default());
    ck_assert_ptr_eq(tarn_pool_allocator(new_pool(root)), tarn_allocator_default());
    ck_assert_ptr_eq(tarn_pool_allocator(new_pool(new_pool(pool))), allocator);
    ck_assert_ptr_eq(tarn_pool_allocator(new_pool_with(pool, nullptr)), allocator);
    ck_assert_ptr_eq(tarn_pool_allocator(new_pool_with(pool, tarn_allocator_default())),
                     tarn_allocator_default());
    tarn_pool_destroy(root);
    tarn_allocator_destroy(allocator);
    require_nothing_held();
}
END_TEST

START_TEST(nodes_have_the_room_asked_for)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    tarn_memnode *previous = new_node(allocator, 0);
    for (size_t size = 1; size < 4 * MIB; size += 1 + size / 16) {
        tarn_memnode *const node = new_node(allocator, size);
        REQUIRE(is_aligned(tarn_memnode_data(node), alignof(max_align_t)));
        memset(tarn_memnode_data(node), 'x', tarn_memnode_capacity(node));
        REQUIRE(is_filled(tarn_memnode_data(previous), tarn_memnode_capacity(previous), 'n'));
        memset(tarn_memnode_data(node), 'n', tarn_memnode_capacity(node));
        tarn_allocator_free(allocator, previous);
        previous = node;
    }
    tarn_allocator_free(allocator, previous);
    tarn_allocator_free(allocator, nullptr);
    tarn_allocator_destroy(allocator);
    tarn_allocator_destroy(nullptr);
    require_nothing_held();
}
END_TEST

START_TEST(max_free_reads_back)
{
    tarn_allocator *const allocator = new_allocator();
    ck_assert_uint_eq(tarn_allocator_max_free(allocator), TARN_UNLIMITED);
    ck_assert_uint_ge(tarn_allocator_max_free(tarn_allocator_default()), MIB);
    ck_assert_uint_le(tarn_allocator_max_free(tarn_allocator_default()), 32 * MIB);
    ck_assert_uint_eq(tarn_heap_max_free(), 16 * MIB);
    static const size_t bounds[] = {0, 1, 12345, 64 * MIB, TARN_UNLIMITED - 1, TARN_UNLIMITED};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        tarn_allocator_set_max_free(allocator, bounds[i]);
        tarn_allocator_set_max_free(tarn_allocator_default(), bounds[i]);
        tarn_heap_set_max_free(bounds[i]);
        offer_nodes(allocator);
        ck_assert_uint_eq(tarn_allocator_max_free(allocator), bounds[i]);
        ck_assert_uint_eq(tarn_allocator_max_free(tarn_allocator_default()), bounds[i]);
        ck_assert_uint_eq(tarn_heap_max_free(), bounds[i]);
    }
    tarn_allocator_destroy(allocator);
}
END_TEST

START_TEST(a_destroyed_allocator_lasts_for_its_pools_and_nodes)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const pool = new_pool_with(nullptr, allocator);
    tarn_memnode *const node = new_node(allocator, KIB);
    offer_nodes(allocator);
    tarn_allocator_destroy(allocator);
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 0);

    tarn_allocator *const successor = new_allocator();
    ck_assert_ptr_ne(successor, allocator);
    use_memory(new_pool(pool), MIB, KIB);
    tarn_pool_clear(pool);
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 0);
    tarn_pool_destroy(pool);
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 0);
    tarn_allocator_free(allocator, node);
    tarn_allocator_destroy(successor);
    require_nothing_held();
}
END_TEST

START_TEST(a_freed_node_is_cached_and_taken_again)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    for (size_t size = 100; size < MIB; size *= 3) {
        tarn_heap_trim();
        tarn_memnode *const node = new_node(allocator, size);
        const size_t before_bytes = tarn_allocator_free_bytes(allocator);
        tarn_allocator_free(allocator, node);
        const size_t node_bytes = tarn_allocator_free_bytes(allocator) - before_bytes;
        ck_assert_uint_ge(node_bytes, size);
        ck_assert_uint_eq(node_bytes % BOUNDARY_BYTES, 0);
        ck_assert_ptr_eq(new_node(allocator, size), node);
        ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), before_bytes);
        tarn_allocator_free(allocator, node);
    }
}
END_TEST

START_TEST(a_small_request_never_captures_a_large_node)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    tarn_allocator_set_max_free(allocator, 8 * MIB);
    tarn_allocator_free(allocator, new_node(allocator, 4 * MIB));
    tarn_allocator_free(allocator, new_node(allocator, 60 * KIB));
    ck_assert_uint_le(tarn_memnode_capacity(new_node(allocator, 100)), 2 * BOUNDARY_BYTES);
    ck_assert_uint_le(tarn_memnode_capacity(new_node(allocator, MIB)), 2 * MIB);
    ck_assert_uint_ge(tarn_allocator_free_bytes(allocator), 4 * MIB + 60 * KIB);
}
END_TEST

START_TEST(a_node_may_go_back_to_any_allocator)
{
    tarn_allocator *const source = new_allocator();
    tarn_allocator *const sink = allocator_of_kind(_i);
    tarn_memnode *const node = new_node(source, 20 * KIB);
    tarn_allocator_free(sink, node);
    ck_assert_uint_eq(tarn_allocator_free_bytes(source), 0);
    tarn_allocator_destroy(source);
    ck_assert_ptr_eq(new_node(sink, 20 * KIB), node);
}
END_TEST

START_TEST(max_free_bounds_the_cache_while_pools_are_live)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    tarn_pool *const pool = new_pool_with(nullptr, allocator);
    const void *const memory = filled(pool, 100 * KIB, 'x');
    for (size_t bound = 512 * KIB; bound >= KIB; bound /= 2) {
        tarn_allocator_set_max_free(allocator, bound);
        ck_assert_uint_le(tarn_allocator_free_bytes(allocator), bound);
        offer_nodes(allocator);
        tarn_pool *const child = new_pool(pool);
        use_memory(child, 2 * MIB, KIB);
        tarn_pool_destroy(child);
        ck_assert_uint_le(tarn_allocator_free_bytes(allocator), bound);
    }
    tarn_allocator_set_max_free(allocator, 0);
    tarn_pool_destroy(new_pool(pool));
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 0);

    tarn_allocator_set_max_free(allocator, TARN_UNLIMITED);
    offer_nodes(allocator);
    ck_assert_uint_ge(tarn_allocator_free_bytes(allocator), 512 * KIB);
    ck_assert(is_filled(memory, 100 * KIB, 'x'));
}
END_TEST

START_TEST(a_node_that_just_fits_is_cached)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    tarn_allocator_set_max_free(allocator, 3 * BOUNDARY_BYTES);
    tarn_allocator_free(allocator, new_node(allocator, 2 * BOUNDARY_BYTES + 100));
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 3 * BOUNDARY_BYTES);
}
END_TEST

START_TEST(the_heaps_ceiling_bounds_every_allocator)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    offer_nodes(allocator);
    ck_assert_uint_ge(tarn_allocator_free_bytes(allocator), 512 * KIB);
    static const size_t ceilings[] = {100 * KIB, 0};
    for (size_t i = 0; i < COUNT_OF(ceilings); i++) {
        tarn_heap_set_max_free(ceilings[i]);
        ck_assert_uint_le(test_heap_stats().free_bytes, ceilings[i]);
        offer_nodes(allocator);
        ck_assert_uint_le(tarn_allocator_free_bytes(allocator), ceilings[i]);
        ck_assert_uint_le(test_heap_stats().free_bytes, ceilings[i]);
    }
}
END_TEST

START_TEST(trim_empties_every_cache_and_counts_the_bytes)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    offer_nodes(allocator);
    const size_t free_bytes = test_heap_stats().free_bytes;
    ck_assert_uint_ge(free_bytes, 512 * KIB);
    ck_assert_uint_ge(tarn_heap_trim(), free_bytes);
    ck_assert_uint_eq(tarn_allocator_free_bytes(allocator), 0);
    ck_assert_uint_eq(test_heap_stats().free_bytes, 0);
    ck_assert_uint_eq(tarn_heap_trim(), 0);
}
END_TEST

START_TEST(a_cleared_pool_holds_little)
{
    tarn_allocator *const allocator = allocator_of_kind(_i);
    tarn_pool *const pool = new_pool_with(nullptr, allocator);
    const size_t first_block_bytes = test_pool_stats(pool).held_bytes;
    for (size_t bytes = KIB; bytes <= 8 * MIB; bytes += bytes / 2)
        for (size_t life = 0; life < 4; life++) {
            use_memory(pool, bytes, life % 2 ? bytes : 100);
            tarn_pool_clear(pool);
            ck_assert_uint_le(test_pool_stats(pool).held_bytes, 64 * KIB);
        }
    for (size_t life = 0; life < 4; life++) {
        tarn_allocator_set_max_free(allocator, life < 2 ? 0 : TARN_UNLIMITED);
        tarn_heap_set_max_free(life < 2 ? TARN_UNLIMITED : 0);
        use_memory(pool, 70 * KIB, 100); /* A kept node stays until it is outgrown. */
        tarn_pool_clear(pool);
        ck_assert_uint_eq(test_pool_stats(pool).held_bytes, first_block_bytes);
    }
}
END_TEST

/* A destroyed allocator caches nothing. The caller must have a pool or node that makes it last. */
static bool is_destroyed(tarn_allocator *allocator)
{
    offer_nodes(allocator);
    return tarn_allocator_free_bytes(allocator) == 0;
}

START_TEST(an_allocator_is_destroyed_with_its_owner)
{
    tarn_allocator *const allocators[] = {new_allocator(), new_allocator()};
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const owner = new_pool_with(root, allocators[0]);
    for (size_t i = 0; i < COUNT_OF(allocators); i++) {
        new_pool_with(root, allocators[i]);
        tarn_allocator_set_owner(allocators[i], owner);
    }
    tarn_pool_clear(owner);
    ck_assert(!is_destroyed(allocators[0]) && !is_destroyed(allocators[1]));
    tarn_pool_destroy(owner);
    ck_assert(is_destroyed(allocators[0]) && is_destroyed(allocators[1]));
    tarn_pool_destroy(root);
    require_nothing_held();
}
END_TEST

START_TEST(an_owner_can_be_replaced_removed_or_forestalled)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const owners[] = {new_pool(nullptr), new_pool(nullptr), new_pool(nullptr)};
    tarn_allocator_set_owner(allocator, owners[0]);
    tarn_allocator_set_owner(allocator, owners[1]);
    tarn_pool_destroy(owners[0]);
    tarn_allocator_set_owner(allocator, nullptr);
    tarn_pool_destroy(owners[1]);
    ck_assert(!is_destroyed(allocator));

    tarn_allocator_set_owner(allocator, owners[2]);
    tarn_allocator_destroy(allocator);
    tarn_allocator *const successor = new_allocator();
    tarn_pool_destroy(owners[2]);
    ck_assert(!is_destroyed(successor));
}
END_TEST

START_TEST(the_default_allocator_cannot_be_owned_or_destroyed)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_allocator_set_owner(tarn_allocator_default(), pool);
    tarn_pool_destroy(pool);
    tarn_allocator_destroy(tarn_allocator_default());
    ck_assert(!is_destroyed(tarn_allocator_default()));
}
END_TEST

static pthread_barrier_t meeting;

static void *cache_and_wait(void *bound)
{
    offer_nodes(tarn_allocator_default());
    REQUIRE(tarn_allocator_free_bytes(tarn_allocator_default()) >= 512 * KIB);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    REQUIRE(tarn_allocator_free_bytes(tarn_allocator_default()) <= *(size_t *)bound);
    return nullptr;
}

START_TEST(the_default_allocator_has_a_cache_for_each_thread)
{
    size_t bound = 50 * KIB;
    pthread_barrier_init(&meeting, nullptr, 2);
    const pthread_t thread = start_thread(cache_and_wait, &bound);
    pthread_barrier_wait(&meeting);
    ck_assert_uint_eq(tarn_allocator_free_bytes(tarn_allocator_default()), 0);
    tarn_allocator_set_max_free(tarn_allocator_default(), bound);
    ck_assert_uint_le(test_heap_stats().thread_cache_bytes, bound);
    pthread_barrier_wait(&meeting);
    join_thread(thread);
    ck_assert_uint_eq(test_heap_stats().thread_cache_bytes, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("allocators");
    TCase *const basics =
        ADD_CASE(suite, "basics", nullptr, pools_inherit_their_parents_allocator,
                 max_free_reads_back, a_destroyed_allocator_lasts_for_its_pools_and_nodes);
    tcase_add_loop_test(basics, nodes_have_the_room_asked_for, 0, ALLOCATOR_KINDS);

    TCase *const caches =
        ADD_CASE(suite, "caches", TAG_NATIVE, an_allocator_is_destroyed_with_its_owner,
                 an_owner_can_be_replaced_removed_or_forestalled,
                 the_default_allocator_cannot_be_owned_or_destroyed,
                 the_default_allocator_has_a_cache_for_each_thread);
    const TTest *const for_each_kind[] = {
        a_freed_node_is_cached_and_taken_again,
        a_small_request_never_captures_a_large_node,
        a_node_may_go_back_to_any_allocator,
        max_free_bounds_the_cache_while_pools_are_live,
        a_node_that_just_fits_is_cached,
        the_heaps_ceiling_bounds_every_allocator,
        trim_empties_every_cache_and_counts_the_bytes,
        a_cleared_pool_holds_little,
    };
    for (size_t i = 0; i < COUNT_OF(for_each_kind); i++)
        tcase_add_loop_test(caches, for_each_kind[i], 0, ALLOCATOR_KINDS);
    return suite;
}
