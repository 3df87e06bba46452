/* A thread's cache over the real heap, with no thread around it. */
#include "allocator/cache.h"
#include "heap/heap.h"
#include "tiers/fixture.h"

static struct tn_cache cache;
static size_t held_bytes;

static void set_max_free(size_t bytes)
{
    tn_cache_set_max_free(bytes);
    tn_cache_follow_max_free(&cache);
}

static struct tn_block **stamp_of(tarn_memnode *node)
{
    return (struct tn_block **)tn_node_end(node) - 1;
}

/* Adds a node to a chain. */
static void take(struct tn_block **chain, size_t bytes)
{
    tarn_memnode *const node = tn_cache_take(&cache, &(struct tn_node_request){.bytes = bytes});
    REQUIRE(node && !node->block.owner);
    REQUIRE(tn_node_bytes(node) >= bytes && tn_node_bytes(node) <= bytes + bytes / 4);
    node->block = (struct tn_block){.next = *chain, .owner = chain};
    *chain = *stamp_of(node) = &node->block;
    held_bytes += tn_node_bytes(node);
}

static void give(struct tn_block **chain)
{
    for (struct tn_block *block = *chain; block; block = block->next) {
        REQUIRE(block->owner == chain && *stamp_of(tn_node_of(block)) == block);
        held_bytes -= tn_node_bytes(tn_node_of(block));
    }
    tn_cache_give(&cache, *chain);
    *chain = NULL;
}

static void cycle(size_t total_bytes, size_t node_bytes)
{
    struct tn_block *chain = NULL;
    for (size_t bytes = 0; bytes < total_bytes; bytes += node_bytes)
        take(&chain, node_bytes);
    give(&chain);
}

static void require_totals(void)
{
    const struct tn_central_totals central = tn_central_totals();
    const struct tn_page_totals pages = tn_pages_totals();
    const size_t free_bytes = tn_cache_free_bytes(&cache);
    REQUIRE(held_bytes + free_bytes + central.slot_bytes + central.fragment_bytes ==
            pages.out_bytes);
    REQUIRE(free_bytes <= tn_cache_credit_bytes(&cache));
    REQUIRE(tn_cache_credit_bytes(&cache) + central.credit_bytes == tn_budget_granted());
    REQUIRE(tn_budget_granted() + pages.free_bytes <= tn_budget_ceiling());
    REQUIRE_SOUND(tn_cache_verify(&cache));
    REQUIRE_SOUND(tn_central_verify());
}

START_TEST(the_cache_agrees_with_a_model)
{
    begin_round(_i);
    static const size_t ceilings[] = {64 * MIB, MIB, 40 * KIB, 0};
    const bool is_adaptive = _i % 2;
    tn_budget_fix_ceiling(ceilings[_i / 2]);
    tn_cache_reset(&cache);
    struct tn_block *chains[8] = {NULL};
    for (size_t step = 0; step < 2000; step++) {
        struct tn_block **const chain = &chains[random_below(COUNT_OF(chains))];
        const size_t bytes = tn_block_bytes_for(random_size(step % 4 ? 8 * KIB : MIB));
        if (random_below(3) == 0)
            give(chain);
        else
            for (size_t count = random_size(1 + 32 * KIB / bytes); count > 0; count--)
                take(chain, bytes);
        if (random_below(100) == 0) {
            const size_t kept_bytes = random_size(4 * MIB) - 1;
            if (is_adaptive)
                tn_cache_shed(&cache, kept_bytes);
            else
                set_max_free(kept_bytes);
            REQUIRE(tn_cache_credit_bytes(&cache) <= kept_bytes);
        }
        require_totals();
    }
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        give(&chains[i]);
    tn_cache_reset(&cache);
    tn_central_flush();
    REQUIRE(tn_pages_totals().out_bytes == 0 && tn_budget_granted() == 0);
}
END_TEST

START_TEST(a_warm_cycle_stays_out_of_the_heap)
{
    const size_t node_bytes = _i < (int)TN_CLASS_COUNT ? tn_class_bytes[_i] : 2 * TN_PAGE_BYTES;
    tn_cache_reset(&cache);
    cycle(32 * KIB, node_bytes);
    const size_t free_bytes = tn_cache_free_bytes(&cache);
    REQUIRE(free_bytes >= 32 * KIB);
    struct tn_block *chain = NULL;
    while (held_bytes < 32 * KIB) {
        take(&chain, node_bytes);
        REQUIRE(held_bytes + tn_cache_free_bytes(&cache) == free_bytes);
    }
}
END_TEST

START_TEST(bins_stay_short_and_leave_room_for_nodes)
{
    set_max_free(TARN_UNLIMITED);
    cycle(4 * MIB, TN_SMALLEST_CLASS_BYTES);
    ck_assert_uint_le(tn_cache_free_bytes(&cache), 256 * KIB);
    set_max_free(32 * KIB);
    cycle(MIB, TN_SMALLEST_CLASS_BYTES);
    cycle(MIB, TN_PAGE_BYTES);
    ck_assert_uint_ge(cache.index.bytes, 12 * KIB);
    require_totals();
}
END_TEST

START_TEST(a_full_cache_makes_room_for_a_new_size)
{
    set_max_free(256 * KIB);
    cycle(MIB, TN_PAGE_BYTES);
    cycle(64 * KIB, 64 * KIB);
    const size_t free_bytes = tn_cache_free_bytes(&cache);
    cycle(512 * KIB, 512 * KIB); /* this could never fit, so it must evict nothing */
    ck_assert_uint_eq(tn_cache_free_bytes(&cache), free_bytes);
    ck_assert_ptr_nonnull(tn_cache_pop(&cache, 64 * KIB));
}
END_TEST

START_TEST(max_free_adapts_to_a_cycle_unless_it_is_set)
{
    tn_budget_fix_ceiling(TARN_UNLIMITED);
    tn_cache_reset(&cache);
    const size_t first_max_free = cache.max_free;
    cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_le(tn_cache_free_bytes(&cache), first_max_free);
    for (int i = 0; i < 3; i++)
        cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_eq(tn_cache_free_bytes(&cache), 8 * MIB);
    for (int i = 0; i < 3; i++)
        cycle(100 * MIB, 256 * KIB);
    ck_assert_uint_le(cache.max_free, 32 * MIB);
    tn_cache_shed(&cache, 0);
    ck_assert_uint_eq(cache.max_free, first_max_free);

    set_max_free(2 * MIB);
    for (int i = 0; i < 3; i++)
        cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_eq(cache.max_free, 2 * MIB);
}
END_TEST

START_TEST(max_free_grows_by_no_more_than_was_passed_down)
{
    tn_cache_reset(&cache);
    const size_t cycle_bytes = 2 * cache.max_free;
    cycle(cycle_bytes, 64 * KIB);
    cycle(8 * cycle_bytes, 64 * KIB);
    ck_assert_uint_le(cache.max_free, cycle_bytes);
}
END_TEST

START_TEST(only_a_refusal_by_the_budget_starves)
{
    set_max_free(0);
    cycle(64 * KIB, TN_PAGE_BYTES);
    REQUIRE(!cache.is_starved && !tn_budget_had_refusals());
    set_max_free(TARN_UNLIMITED);
    tn_budget_fix_ceiling(0);
    cycle(64 * KIB, TN_PAGE_BYTES);
    REQUIRE(cache.is_starved && tn_budget_had_refusals());
    tn_cache_reset(&cache);
    tn_budget_fix_ceiling(2 * MIB);
    cycle(4 * MIB, 64 * KIB);
    REQUIRE(!cache.is_starved && tn_budget_had_refusals());
}
END_TEST

START_TEST(a_cache_that_is_cut_off_leaves_the_heap_alone)
{
    cache.is_cut_off = true;
    cycle(KIB, TN_SMALLEST_CLASS_BYTES);
    cycle(64 * KIB, 2 * TN_PAGE_BYTES);
    tn_cache_give_small(&cache, 0, tn_cache_take_small(&cache, 0));
    REQUIRE(tn_pages_totals().mapped_bytes == 0 && tn_cache_free_bytes(&cache) == 0);
}
END_TEST

START_TEST(exhaustion_leaves_the_cache_whole)
{
    begin_round(0);
    tn_cache_reset(&cache);
    refuse_after(TN_OS_MAP, 0);
    for (size_t bytes = TN_SMALLEST_CLASS_BYTES; bytes <= MIB; bytes *= 2)
        REQUIRE(!tn_cache_take(&cache, &(struct tn_node_request){.bytes = bytes}));
    require_totals();
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    tn_cache_reset(&cache);
    cycle(TN_LARGEST_CLASS_BYTES, TN_LARGEST_CLASS_BYTES);
    cycle(TN_PAGE_BYTES, TN_PAGE_BYTES);
    struct tn_bin *const bin = &cache.bins[TN_CLASS_COUNT - 1];
    REQUIRE_NOTICED(tn_cache_verify(&cache), bin->vacancies, bin->vacancies + 1, "count is wrong");
    REQUIRE_NOTICED(tn_cache_verify(&cache), cache.bin_credit_bytes, 0, "credit is wrong");
    REQUIRE_NOTICED(tn_cache_verify(&cache), cache.max_free, TN_PAGE_BYTES, "exceeds its max_free");
    REQUIRE_NOTICED(tn_cache_verify(&cache), cache.index.bytes, 0, "total is wrong");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("thread cache");
    ADD_ROUNDS(suite, "model", NULL, 8, the_cache_agrees_with_a_model);
    ADD_ROUNDS(suite, "each size", NULL, TN_CLASS_COUNT + 1, a_warm_cycle_stays_out_of_the_heap);
    ADD_CASE(suite, "cases", NULL, bins_stay_short_and_leave_room_for_nodes,
             a_full_cache_makes_room_for_a_new_size, max_free_adapts_to_a_cycle_unless_it_is_set,
             max_free_grows_by_no_more_than_was_passed_down, only_a_refusal_by_the_budget_starves,
             a_cache_that_is_cut_off_leaves_the_heap_alone, exhaustion_leaves_the_cache_whole,
             the_checker_notices_damage);
    return suite;
}
