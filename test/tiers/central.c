/* Size classes, batches, and the central cache with its transfer slots. */
#include "heap/heap.h"
#include "tiers/fixture.h"

START_TEST(each_size_gets_the_smallest_block_that_holds_it)
{
    REQUIRE(tn_class_bytes[0] == TN_SMALLEST_CLASS_BYTES);
    REQUIRE(tn_class_bytes[TN_CLASS_COUNT - 1] == TN_LARGEST_CLASS_BYTES);
    unsigned size_class = 0;
    for (size_t bytes = 0; bytes <= TN_LARGEST_CLASS_BYTES; bytes++) {
        size_class += bytes > tn_class_bytes[size_class];
        REQUIRE(tn_class_of(bytes) == size_class);
        REQUIRE(tn_block_bytes_for(bytes) == tn_class_bytes[size_class]);
        REQUIRE(tn_class_bytes[size_class] % TN_CACHE_LINE_BYTES == 0);
    }
    REQUIRE(tn_block_bytes_for(TN_LARGEST_CLASS_BYTES + 1) == TN_PAGE_BYTES);
    REQUIRE(tn_block_bytes_for(TN_PAGE_BYTES) == TN_PAGE_BYTES);
    REQUIRE(tn_block_bytes_for(TN_PAGE_BYTES + 1) == 2 * TN_PAGE_BYTES);
    REQUIRE(tn_block_bytes_for(TN_MAX_BLOCK_BYTES) >= TN_MAX_BLOCK_BYTES);
}
END_TEST

START_TEST(a_batch_splits_at_every_place)
{
    struct tn_block blocks[5];
    const unsigned total = COUNT_OF(blocks);
    for (unsigned count = 1; count <= total + 1; count++) {
        for (unsigned i = 0; i < total; i++)
            blocks[i].next = i + 1 < total ? &blocks[i + 1] : nullptr;
        struct tn_batch rest = {blocks, total};
        const struct tn_batch front = tn_batch_split(&rest, count);
        REQUIRE(front.first == blocks && front.count == tn_min(count, total));
        REQUIRE(rest.first == (count < total ? &blocks[count] : nullptr));
        REQUIRE(rest.count == total - front.count);
        REQUIRE(tn_block_chain_length(front.first) == front.count);
        REQUIRE(tn_block_chain_length(rest.first) == rest.count);
    }
}
END_TEST

/* What one user of the central cache has. Each block's last word says so. */
struct holder {
    struct tn_batch batches[TN_CLASS_COUNT];
    size_t bytes;
};

static void **stamp_of(struct tn_block *block, unsigned size_class)
{
    return (void **)((char *)block + tn_class_bytes[size_class]) - 1;
}

static unsigned take(struct holder *holder, unsigned size_class, unsigned count)
{
    const struct tn_batch batch = tn_central_take(size_class, count);
    REQUIRE(batch.count <= count && tn_block_chain_length(batch.first) == batch.count);
    struct tn_batch *const own = &holder->batches[size_class];
    for (struct tn_block *block = batch.first, *next; block; block = next) {
        REQUIRE(is_aligned(block, TN_CACHE_LINE_BYTES) && !block->owner);
        REQUIRE(tn_pages_block_of(stamp_of(block, size_class)) == block);
        next = block->next;
        block->owner = *stamp_of(block, size_class) = holder;
        block->next = own->first;
        *own = (struct tn_batch){block, own->count + 1};
    }
    holder->bytes += (size_t)batch.count * tn_class_bytes[size_class];
    return batch.count;
}

static void give(struct holder *holder, unsigned size_class, unsigned count)
{
    const struct tn_batch batch = tn_batch_split(&holder->batches[size_class], count);
    if (!batch.first)
        return;
    for (struct tn_block *block = batch.first; block; block = block->next) {
        REQUIRE(block->owner == holder && *stamp_of(block, size_class) == holder);
        block->owner = nullptr;
    }
    holder->bytes -= (size_t)batch.count * tn_class_bytes[size_class];
    tn_central_give(size_class, batch);
}

static void give_all(struct holder *holder)
{
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++)
        while (holder->batches[size_class].first)
            give(holder, size_class, TN_BATCH_BLOCKS);
}

static void require_totals(size_t held_bytes)
{
    const struct tn_central_totals totals = tn_central_totals();
    const struct tn_page_totals pages = tn_pages_totals();
    REQUIRE(held_bytes + totals.slot_bytes + totals.fragment_bytes == pages.out_bytes);
    REQUIRE(totals.slot_bytes <= totals.quota_bytes && totals.quota_bytes == tn_budget_granted());
    REQUIRE(totals.quota_bytes + pages.free_bytes <= tn_budget_ceiling());
    REQUIRE_SOUND(tn_central_verify());
    REQUIRE_SOUND(tn_pages_verify());
}

static void require_empty_once_shed(void)
{
    tn_central_shed();
    require_totals(0);
    REQUIRE(tn_pages_totals().out_bytes == 0 && tn_budget_granted() == 0);
}

START_TEST(blocks_agree_with_a_model)
{
    begin_round(_i);
    tn_budget_fix_ceiling(_i < PAGE_SIZES ? 16 * MIB : 100 * KIB);
    struct holder holders[3] = {};
    for (size_t step = 0; step < 3000; step++) {
        struct holder *const holder = &holders[random_below(COUNT_OF(holders))];
        const unsigned size_class = (unsigned)random_below(TN_CLASS_COUNT);
        const unsigned count =
            random_below(2) ? TN_BATCH_BLOCKS : (unsigned)random_size(TN_BATCH_BLOCKS);
        if (random_below(5) < (step / 300 % 2 ? 1U : 3U))
            REQUIRE(take(holder, size_class, count) > 0);
        else
            give(holder, size_class, count);
        if (random_below(500) == 0)
            tn_central_shed();
        require_totals(holders[0].bytes + holders[1].bytes + holders[2].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        give_all(&holders[i]);
    require_empty_once_shed();
}
END_TEST

START_TEST(a_batch_passes_through_a_slot_whole_or_in_parts)
{
    const unsigned size_class = (unsigned)_i;
    const struct tn_batch batch = tn_central_take(size_class, TN_BATCH_BLOCKS);
    const struct tn_block *const second = batch.first->next;
    tn_central_give(size_class, batch);
    REQUIRE(tn_central_totals().slot_bytes == (size_t)batch.count * tn_class_bytes[size_class]);
    REQUIRE(tn_central_take(size_class, 1).first == batch.first);
    const struct tn_batch rest = tn_central_take(size_class, TN_BATCH_BLOCKS);
    REQUIRE(rest.first == second && rest.count == batch.count - 1);
    REQUIRE(tn_central_totals().slot_bytes == 0);
}
END_TEST

static size_t parked_after_traffic(unsigned size_class, size_t bytes)
{
    struct holder holder = {};
    while (holder.bytes < bytes)
        take(&holder, size_class, TN_BATCH_BLOCKS);
    give_all(&holder);
    require_totals(0);
    const size_t parked_bytes = tn_central_totals().slot_bytes;
    require_empty_once_shed();
    return parked_bytes;
}

START_TEST(slots_are_few_and_within_the_ceiling)
{
    const unsigned size_class = (unsigned)_i;
    ck_assert_uint_le(parked_after_traffic(size_class, 8 * MIB), MIB);
    tn_budget_fix_ceiling(300 * KIB);
    ck_assert_uint_gt(parked_after_traffic(size_class, MIB), 0);
    tn_budget_fix_ceiling(0);
    ck_assert_uint_eq(parked_after_traffic(size_class, MIB), 0);
}
END_TEST

START_TEST(a_page_is_filled_before_another_is_cut)
{
    const unsigned size_class = (unsigned)_i;
    const unsigned per_page = TN_PAGE_BYTES / tn_class_bytes[size_class];
    struct holder holder = {};
    for (unsigned i = 0; i < per_page; i++)
        take(&holder, size_class, 1);
    give(&holder, size_class, 1);
    take(&holder, size_class, 1);
    REQUIRE(tn_pages_totals().out_bytes == TN_PAGE_BYTES);

    const char *const page = tn_span_start(tn_pages_span_of(holder.batches[size_class].first));
    const bool has_spare_end = holder.bytes < TN_PAGE_BYTES;
    REQUIRE((tn_pages_block_of(page + TN_PAGE_BYTES - 1) == nullptr) == has_spare_end);
}
END_TEST

START_TEST(exhaustion_gives_what_there_is)
{
    begin_round(0);
    struct holder holder = {};
    const unsigned size_class = (unsigned)_i;
    take(&holder, size_class, 1);
    refuse_after(TN_OS_MAP, 0);
    while (take(&holder, size_class, TN_BATCH_BLOCKS) > 0)
        continue;
    REQUIRE(tn_pages_totals().returned_bytes == 0);
    require_totals(holder.bytes);
    give_all(&holder);
    require_empty_once_shed();
}
END_TEST

static void *trade_blocks(void *seeds)
{
    uint64_t state = ++*(atomic_uint *)seeds;
    struct holder holder = {};
    for (size_t step = 0; step < 5000; step++) {
        const unsigned size_class = (unsigned)(test_random(&state) % 2);
        const unsigned count = TN_BATCH_BLOCKS - (step % 3 == 0);
        if (test_random(&state) % 2)
            take(&holder, size_class, count);
        else
            give(&holder, size_class, count);
        if (step % 500 == 0)
            tn_central_shed();
    }
    give_all(&holder);
    return nullptr;
}

START_TEST(threads_never_get_the_same_block)
{
    atomic_uint seeds = 0;
    tn_budget_fix_ceiling(256 * KIB);
    run_in_threads(4, trade_blocks, &seeds);
    require_empty_once_shed();
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    const unsigned size_class = TN_CLASS_COUNT - 1;
    const struct tn_batch parked = tn_central_take(size_class, TN_BATCH_BLOCKS);
    struct tn_span *const span = tn_pages_span_of(tn_central_take(size_class, 1).first);
    tn_central_give(size_class, parked);
    REQUIRE_NOTICED(tn_central_verify(), span->used_blocks, 2, "do not add up");
    REQUIRE_NOTICED(tn_central_verify(), span->size_class, 0, "wrong list");
    REQUIRE_NOTICED(tn_central_verify(), span->unused_blocks, nullptr, "wrong list");
    REQUIRE_NOTICED(tn_central_verify(), parked.first->next, nullptr, "count is wrong");
    REQUIRE_NOTICED(tn_central_verify(), *span->link.back, nullptr, "totals are wrong");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("central cache");
    ADD_CASE(suite, "blocks", nullptr, each_size_gets_the_smallest_block_that_holds_it,
             a_batch_splits_at_every_place, threads_never_get_the_same_block,
             the_checker_notices_damage);
    ADD_ROUNDS(suite, "model", nullptr, 2 * PAGE_SIZES, blocks_agree_with_a_model);
    ADD_ROUNDS(suite, "each class", nullptr, TN_CLASS_COUNT,
               a_batch_passes_through_a_slot_whole_or_in_parts,
               slots_are_few_and_within_the_ceiling, a_page_is_filled_before_another_is_cut,
               exhaustion_gives_what_there_is);
    return suite;
}
