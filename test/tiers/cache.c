/* One cache and its quota, over the real heap, with no thread around it. */
#include "allocator/cache.h"
#include "heap/heap.h"
#include "heap/quota.h"
#include "tiers/fixture.h"

/* So few that every search sees all the larger nodes. */
enum { NODES = 16 };

static struct tn_cache cache;

/* What the cache should have. A size of 0 marks a vacant place. */
static struct {
    struct tn_block *block;
    size_t bytes;
} model[NODES];

static struct tn_block *new_block(size_t bytes)
{
    struct tn_block *const block =
        bytes < TN_PAGE_BYTES
            ? tn_central_take(tn_class_of(bytes), 1).first
            : (void *)tn_span_start(tn_pages_take(bytes >> TN_PAGE_SHIFT, TN_SPAN_WHOLE,
                                                  &(struct tn_page_request){}));
    *tn_node_of(block) = (tarn_memnode){.marked_bytes = bytes};
    return block;
}

static bool try_push(size_t i, size_t bytes, size_t max_free)
{
    struct tn_block *const block = new_block(bytes);
    const bool has_room = tn_cache_make_room(&cache, bytes, max_free);
    block->owner = has_room ? model : nullptr;
    REQUIRE(tn_cache_push(&cache, block, bytes) == has_room);
    model[i].block = block;
    model[i].bytes = has_room ? bytes : 0;
    tn_chain_give_to_heap(has_room ? nullptr : block);
    return has_room;
}

static size_t model_bytes(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < NODES; i++)
        bytes += model[i].bytes;
    return bytes;
}

/* Takes nodes that have left the cache off the model, and frees them. */
static void retire(struct tn_block *chain)
{
    for (struct tn_block *block = chain; block; block = block->next) {
        size_t i = 0;
        while (model[i].block != block || model[i].bytes == 0)
            REQUIRE(++i < NODES);
        REQUIRE(model[i].bytes == tn_node_bytes(tn_node_of(block)));
        model[i].bytes = 0;
    }
    tn_chain_give_to_heap(chain);
}

/* Of a size class, of a few pages, around the largest that has a bin, or larger. */
static size_t random_block_bytes(void)
{
    const size_t pages[] = {0, 1 + random_below(3), TN_INDEXED_PAGES - 1 + random_below(3),
                            TN_INDEXED_PAGES + random_below(100)};
    const size_t bytes = pages[random_below(COUNT_OF(pages))] * TN_PAGE_BYTES;
    return bytes ? bytes : tn_class_bytes[random_below(TN_CLASS_COUNT)];
}

static void check_take(struct tn_node_request request)
{
    const bool has_leeway = !request.is_exact && request.bytes > TN_INDEXED_BYTES;
    const size_t most_bytes = request.bytes + (has_leeway ? request.bytes / 4 : 0);
    size_t best_bytes = SIZE_MAX;
    for (size_t i = 0; i < NODES; i++)
        if (model[i].bytes >= request.bytes)
            best_bytes = tn_min(best_bytes, model[i].bytes);
    const size_t room_bytes = cache.room_bytes;
    struct tn_block *evicted = nullptr;
    tarn_memnode *const node = tn_cache_take(&cache, &request, &evicted);
    REQUIRE((node != nullptr) == (best_bytes <= most_bytes));
    if (!node && request.bytes > TN_INDEXED_BYTES && tn_budget_shortfall() > 0)
        REQUIRE(!cache.free[0] && cache.room_bytes == room_bytes);
    else
        REQUIRE(!evicted);
    retire(evicted);
    if (node) {
        REQUIRE(tn_node_bytes(node) == best_bytes);
        node->block.next = nullptr;
        retire(&node->block);
    }
}

static void check_evict(size_t room_bytes)
{
    struct tn_block *evicted = nullptr;
    tn_cache_evict(&cache, room_bytes, &evicted);
    REQUIRE(cache.room_bytes >= room_bytes);
    /* The last to go was needed. */
    REQUIRE(!evicted || cache.room_bytes - tn_node_bytes(tn_node_of(evicted)) < room_bytes);
    retire(evicted);
}

static void check_narrow(size_t quota_bytes)
{
    struct tn_block *evicted = nullptr;
    const size_t expected_bytes = tn_min(quota_bytes, cache.quota_bytes);
    tn_cache_narrow(&cache, quota_bytes, &evicted);
    REQUIRE(cache.quota_bytes == expected_bytes);
    retire(evicted);
}

START_TEST(the_cache_agrees_with_a_model)
{
    begin_round(_i);
    const size_t max_free = _i == 1 ? 2 * MIB : TARN_UNLIMITED;
    const size_t ceiling = _i == 2 ? 3 * MIB : 64 * MIB;
    tn_budget_fix_ceiling(ceiling);
    for (size_t step = 0; step < 10000; step++) {
        const size_t i = random_below(NODES);
        const size_t bytes = random_block_bytes();
        const size_t wanted_bytes = model_bytes() + bytes;
        if (model[i].bytes == 0)
            REQUIRE(try_push(i, bytes, max_free) ||
                    wanted_bytes > tn_min(max_free, tn_quota_total() / 3 * 2));
        else if (random_below(10))
            check_take((struct tn_node_request){.bytes = bytes, .is_exact = random_below(2)});
        else
            (random_below(2) ? check_evict : check_narrow)(random_below(cache.quota_bytes + 1));
        REQUIRE(tn_cache_free_bytes(&cache) == model_bytes());
        REQUIRE(cache.quota_bytes <= tn_min(max_free, ceiling));
        REQUIRE(cache.quota_bytes + tn_central_totals().quota_bytes == tn_budget_granted());
        REQUIRE_SOUND(tn_cache_verify(&cache, 0));
    }
    check_narrow(0);
    tn_central_shed();
    REQUIRE(tn_pages_totals().out_bytes == 0 && tn_budget_granted() == 0);
}
END_TEST

START_TEST(every_size_has_a_bin_of_its_own)
{
    size_t last_bin = 0;
    for (size_t bytes = tn_block_bytes_for(1); bytes <= TN_INDEXED_BYTES;
         bytes = tn_block_bytes_for(bytes + 1)) {
        REQUIRE(tn_bin_of(bytes) > last_bin && tn_bin_of(bytes) < TN_BIN_COUNT);
        last_bin = tn_bin_of(bytes);
    }
}
END_TEST

START_TEST(a_quota_widens_in_few_steps_and_up_to_max_free)
{
    const size_t max_free = 4 * MIB + 100;
    size_t steps = 0;
    size_t booked_bytes = 0;
    for (size_t last_bytes = 0; tn_cache_make_room(&cache, KIB, max_free); booked_bytes += KIB) {
        REQUIRE(tn_cache_book(&cache, KIB));
        steps += cache.quota_bytes != last_bytes;
        last_bytes = cache.quota_bytes;
    }
    ck_assert_uint_eq(booked_bytes, 4 * MIB);
    ck_assert_uint_le(cache.quota_bytes, max_free);
    ck_assert_uint_le(steps, 64);
    REQUIRE(!tn_cache_book(&cache, KIB));
    REQUIRE_SOUND(tn_cache_verify(&cache, booked_bytes));
}
END_TEST

/* Returns whether the quota grew. */
static bool widen_by_a_page(size_t *quota_bytes)
{
    const size_t added_bytes = tn_quota_widen(*quota_bytes, TN_PAGE_BYTES, TN_PAGE_BYTES);
    *quota_bytes += added_bytes;
    return added_bytes > 0;
}

START_TEST(a_greedy_cache_leaves_some_to_the_next_and_to_the_heap)
{
    size_t quotas[2] = {};
    for (size_t i = 0; i < COUNT_OF(quotas); i++)
        while (widen_by_a_page(&quotas[i]))
            continue;
    ck_assert_uint_ge(quotas[0], TN_RESERVE_BYTES / 2);
    ck_assert_uint_ge(quotas[1], 512 * KIB);
    ck_assert_uint_le(tn_budget_granted(), TN_RESERVE_BYTES - TN_RESERVE_BYTES / TN_CEILING_PARTS);
}
END_TEST

START_TEST(caches_that_grow_together_share_evenly)
{
    size_t quotas[200] = {};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < COUNT_OF(quotas); i++)
            has_grown |= widen_by_a_page(&quotas[i]);
    }
    for (size_t i = 0; i < COUNT_OF(quotas); i++)
        REQUIRE(quotas[i] >= TN_RESERVE_BYTES / 2 / COUNT_OF(quotas));
    ck_assert_uint_lt(tn_budget_granted(), TN_RESERVE_BYTES);
}
END_TEST

START_TEST(eviction_takes_the_largest_first)
{
    for (size_t i = 0; i < NODES; i++)
        REQUIRE(try_push(i, (1 + i % 2) * TN_PAGE_BYTES, TARN_UNLIMITED));
    const size_t full_bytes = model_bytes();
    check_evict(cache.room_bytes + 1);
    check_evict(cache.room_bytes + 1);
    ck_assert_uint_eq(full_bytes - model_bytes(), 4 * TN_PAGE_BYTES);
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    REQUIRE(try_push(0, TN_PAGE_BYTES, TARN_UNLIMITED) && try_push(1, MIB, TARN_UNLIMITED));
    tarn_memnode *const large = tn_node_of(model[1].block);
    REQUIRE_NOTICED(tn_cache_verify(&cache, 0), cache.room_bytes, cache.room_bytes + 1, "room");
    REQUIRE_NOTICED(tn_cache_verify(&cache, 0), cache.free[1], model[0].block, "wrong bin");
    REQUIRE_NOTICED(tn_cache_verify(&cache, 0), large->marked_bytes, 2 * MIB, "wrong bin");
    REQUIRE_NOTICED(tn_cache_verify(&cache, 0), large->block.owner, model, "has an owner");
    REQUIRE_BROKEN(tn_cache_verify(&cache, 1), "room");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("cache");
    ADD_ROUNDS(suite, "model", nullptr, 3, the_cache_agrees_with_a_model);
    ADD_CASE(suite, "cases", nullptr, every_size_has_a_bin_of_its_own,
             a_quota_widens_in_few_steps_and_up_to_max_free,
             a_greedy_cache_leaves_some_to_the_next_and_to_the_heap,
             caches_that_grow_together_share_evenly, eviction_takes_the_largest_first,
             the_checker_notices_damage);
    return suite;
}
