/* A thread's cache over the real heap. The tests stay inside the gate. */
#include "allocator/thread_cache.h"
#include "heap/heap.h"
#include "tiers/fixture.h"

static struct tn_thread *self;
static size_t held_bytes;

static size_t free_bytes(void)
{
    return tn_cache_free_bytes(tn_cache_of(self));
}

static void set_max_free(size_t bytes)
{
    tn_thread_caches_set_max_free(bytes);
    tn_thread_cache_shed(self);
}

static struct tn_block **stamp_of(tarn_memnode *node)
{
    return (struct tn_block **)tn_node_end(node) - 1;
}

/* Adds a node to a chain. */
static void take(struct tn_block **chain, size_t bytes)
{
    tarn_memnode *const node =
        tn_thread_cache_take(self, &(struct tn_node_request){.bytes = bytes});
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
    tn_thread_cache_give(self, *chain);
    *chain = nullptr;
}

static void cycle(size_t total_bytes, size_t node_bytes)
{
    struct tn_block *chain = nullptr;
    for (size_t bytes = 0; bytes < total_bytes; bytes += node_bytes)
        take(&chain, node_bytes);
    give(&chain);
}

static void require_totals(void)
{
    const struct tn_central_totals central = tn_central_totals();
    const struct tn_page_totals pages = tn_pages_totals();
    const size_t quota_bytes = tn_cache_of(self)->quota_bytes;
    REQUIRE(held_bytes + free_bytes() + central.slot_bytes + central.fragment_bytes ==
            pages.out_bytes);
    REQUIRE(quota_bytes <= tn_thread_cache_max_free(self));
    REQUIRE(quota_bytes + central.quota_bytes == tn_budget_granted());
    REQUIRE(tn_budget_granted() + pages.free_bytes <= tn_budget_ceiling());
    REQUIRE_SOUND(tn_cache_verify(tn_cache_of(self), 0));
    REQUIRE_SOUND(tn_central_verify());
}

START_TEST(the_cache_agrees_with_a_model)
{
    begin_round(_i);
    static const size_t ceilings[] = {64 * MIB, MIB, 40 * KIB, 0};
    const bool is_adaptive = _i % 2;
    tn_budget_fix_ceiling(ceilings[_i / 2]);
    self = tn_thread_enter();
    struct tn_block *chains[8] = {nullptr};
    for (size_t step = 0; step < 2000; step++) {
        struct tn_block **const chain = &chains[random_below(COUNT_OF(chains))];
        const size_t bytes = tn_block_bytes_for(random_size(step % 4 ? 8 * KIB : MIB));
        if (random_below(3) == 0)
            give(chain);
        else
            for (size_t count = random_size(1 + 32 * KIB / bytes); count > 0; count--)
                take(chain, bytes);
        if (random_below(100) == 0) {
            if (is_adaptive)
                tn_thread_cache_shed(self);
            else
                set_max_free(random_size(4 * MIB) - 1);
            REQUIRE(tn_cache_of(self)->quota_bytes == 0);
        }
        require_totals();
    }
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        give(&chains[i]);
    tn_thread_cache_shed(self);
    tn_central_shed();
    REQUIRE(tn_pages_totals().out_bytes == 0 && tn_budget_granted() == 0);
}
END_TEST

START_TEST(an_overflowing_cache_makes_way_once_the_heap_falls_short)
{
    begin_round(0);
    tn_budget_cap(2 * MIB);
    self = tn_thread_enter();
    cycle(MIB, 16 * KIB);
    ck_assert_uint_eq(free_bytes(), MIB);
    for (size_t round = 0; round < 4; round++)
        cycle(8 * MIB, 16 * KIB);
    ck_assert_uint_eq(tn_cache_of(self)->quota_bytes, MIB / 2);
    require_totals();
}
END_TEST

START_TEST(a_warm_cycle_stays_out_of_the_heap)
{
    const size_t node_bytes = _i < (int)TN_CLASS_COUNT ? tn_class_bytes[_i] : 2 * TN_PAGE_BYTES;
    self = tn_thread_enter();
    cycle(32 * KIB, node_bytes);
    const size_t warm_bytes = free_bytes();
    REQUIRE(warm_bytes >= 32 * KIB && warm_bytes <= 64 * KIB);
    struct tn_block *chain = nullptr;
    while (held_bytes < 32 * KIB) {
        take(&chain, node_bytes);
        REQUIRE(held_bytes + free_bytes() == warm_bytes);
    }
}
END_TEST

START_TEST(a_quiet_thread_fetches_little_ahead)
{
    self = tn_thread_enter();
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++)
        cycle(1, tn_class_bytes[size_class]);
    ck_assert_uint_le(free_bytes(), 16 * KIB);
}
END_TEST

START_TEST(a_full_cache_makes_room_for_a_new_size)
{
    self = tn_thread_enter();
    set_max_free(256 * KIB);
    cycle(MIB, _i ? TN_PAGE_BYTES : TN_SMALLEST_CLASS_BYTES);
    cycle(64 * KIB, 64 * KIB);
    const size_t full_bytes = free_bytes();
    cycle(512 * KIB, 512 * KIB); /* this could never fit, so it must evict nothing */
    ck_assert_uint_eq(free_bytes(), full_bytes);
    require_totals();
    ck_assert_ptr_nonnull(tn_cache_pop(tn_cache_of(self), 64 * KIB));
}
END_TEST

START_TEST(max_free_adapts_to_a_cycle_unless_it_is_set)
{
    self = tn_thread_enter();
    tn_budget_fix_ceiling(TARN_UNLIMITED);
    const size_t first_max_free = tn_thread_cache_max_free(self);
    cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_le(free_bytes(), first_max_free);
    for (int i = 0; i < 3; i++)
        cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_eq(free_bytes(), 8 * MIB);
    for (int i = 0; i < 3; i++)
        cycle(100 * MIB, 256 * KIB);
    ck_assert_uint_le(tn_thread_cache_max_free(self), 32 * MIB);
    for (int i = 0; i < 32; i++)
        tn_thread_cache_shed(self);
    ck_assert_uint_eq(tn_thread_cache_max_free(self), first_max_free);

    set_max_free(2 * MIB);
    for (int i = 0; i < 3; i++)
        cycle(8 * MIB, 64 * KIB);
    ck_assert_uint_eq(free_bytes(), 2 * MIB);
}
END_TEST

START_TEST(max_free_grows_by_no_more_than_was_passed_down)
{
    self = tn_thread_enter();
    const size_t cycle_bytes = 2 * tn_thread_cache_max_free(self);
    cycle(cycle_bytes, 64 * KIB);
    cycle(8 * cycle_bytes, 64 * KIB);
    ck_assert_uint_le(tn_thread_cache_max_free(self), cycle_bytes);
}
END_TEST

START_TEST(a_guest_caches_nothing_and_never_writes_its_record)
{
    self = &tn_guest_records[TN_GUEST].thread;
    tn_thread_enter();
    for (size_t bytes = TN_SMALLEST_CLASS_BYTES; bytes <= MIB; bytes *= 2)
        cycle(64 * KIB, bytes);
    REQUIRE(!tn_thread_cache_make_room(self, 1));
    REQUIRE(is_filled(tn_guest_records, sizeof tn_guest_records, 0));
    require_totals();
}
END_TEST

START_TEST(exhaustion_leaves_the_cache_whole)
{
    begin_round(0);
    self = tn_thread_enter();
    refuse_after(TN_OS_MAP, 0);
    for (size_t bytes = TN_SMALLEST_CLASS_BYTES; bytes <= MIB; bytes *= 2)
        REQUIRE(!tn_thread_cache_take(self, &(struct tn_node_request){.bytes = bytes}));
    require_totals();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("thread cache");
    ADD_ROUNDS(suite, "model", nullptr, 8, the_cache_agrees_with_a_model);
    ADD_ROUNDS(suite, "each size", nullptr, TN_CLASS_COUNT + 1, a_warm_cycle_stays_out_of_the_heap);
    ADD_ROUNDS(suite, "full", nullptr, 2, a_full_cache_makes_room_for_a_new_size);
    ADD_CASE(suite, "cases", nullptr, a_quiet_thread_fetches_little_ahead,
             an_overflowing_cache_makes_way_once_the_heap_falls_short,
             max_free_adapts_to_a_cycle_unless_it_is_set,
             max_free_grows_by_no_more_than_was_passed_down,
             a_guest_caches_nothing_and_never_writes_its_record, exhaustion_leaves_the_cache_whole);
    return suite;
}
