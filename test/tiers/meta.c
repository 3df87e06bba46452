/* The allocator of tarn's own records. */
#include "heap/meta.h"
#include "tiers/fixture.h"

enum { RECORDS = 600 };

/* Each meets each page size. The largest fills a slab, and its records need several arenas. */
static const size_t record_sizes[] = {sizeof(void *), 48, 1096, 4096};

static char *records[RECORDS];

static struct tn_meta begin(int round)
{
    begin_round(round);
    return (struct tn_meta){.record_bytes = record_sizes[round / PAGE_SIZES]};
}

static int mark_of(size_t i)
{
    return (int)(i % 255 + 1);
}

static void take(struct tn_meta *meta, size_t i)
{
    records[i] = tn_meta_take(meta);
    REQUIRE(is_aligned(records[i], sizeof(void *)) && is_filled(records[i], meta->record_bytes, 0));
    memset(records[i], mark_of(i), meta->record_bytes);
}

static void give(struct tn_meta *meta, size_t i)
{
    REQUIRE(is_filled(records[i], meta->record_bytes, mark_of(i)));
    tn_meta_give(meta, records[i]);
    REQUIRE(
        is_filled(records[i] + sizeof(void *), meta->record_bytes - sizeof(void *), mark_of(i)));
    records[i] = nullptr;
}

START_TEST(records_are_zeroed_and_apart)
{
    struct tn_meta meta = begin(_i);
    for (size_t step = 0; step < 20000; step++) {
        const size_t i = random_below(RECORDS);
        const bool is_filling = step / 2500 % 2 == 0;
        if (!records[i] && (is_filling || random_below(16) == 0))
            take(&meta, i);
        else if (records[i] && (!is_filling || random_below(16) == 0))
            give(&meta, i);
        if (random_below(100) == 0)
            tn_meta_shrink(&meta);
    }
    /* Slabs are used again before new ones are cut. An arena has a page of its own. */
    const size_t slabs = RECORDS / (tn_os_page_bytes() / meta.record_bytes) + 1;
    REQUIRE(tn_meta_resident_bytes() <= (slabs + kernel.calls[TN_OS_MAP]) * tn_os_page_bytes());

    for (size_t i = 0; i < RECORDS; i++)
        if (records[i])
            give(&meta, i);
    tn_meta_shrink(&meta);
    REQUIRE(tn_meta_resident_bytes() == kernel.calls[TN_OS_MAP] * tn_os_page_bytes());
}
END_TEST

START_TEST(shrinking_releases_only_idle_slabs)
{
    struct tn_meta meta = begin(_i);
    for (size_t i = 0; i < RECORDS; i++)
        take(&meta, i);
    const char *const first = records[0];
    const char *const last = records[RECORDS - 1];
    for (size_t i = 1; i < RECORDS; i++)
        give(&meta, i);
    tn_meta_shrink(&meta);
    give(&meta, 0);
    const size_t page_bytes = tn_os_page_bytes();
    const char *const first_slab = (char *)tn_round_down((uintptr_t)first, page_bytes);
    REQUIRE(resident_bytes_in(first_slab, page_bytes) > 0);
    tn_meta_shrink(&meta);
    REQUIRE(resident_bytes_in(first_slab, page_bytes) == 0);
    REQUIRE(is_filled(last, meta.record_bytes, 0)); /* a stale pointer may still be read */
}
END_TEST

START_TEST(exhaustion_loses_nothing)
{
    struct tn_meta meta = begin(_i);
    refuse_after(TN_OS_MAP, 0);
    REQUIRE(tn_meta_take(&meta) == nullptr && tn_meta_resident_bytes() == 0);
    refuse_after(TN_OS_MAP, 1);
    take(&meta, 0);
    while (tn_meta_take(&meta))
        continue;
    const char *const only_vacancy = records[0];
    give(&meta, 0);
    tn_meta_shrink(&meta);
    take(&meta, 0);
    REQUIRE(records[0] == only_vacancy && tn_meta_take(&meta) == nullptr);
}
END_TEST

START_TEST(the_lock_is_dropped_around_system_calls)
{
    struct tn_lock lock = {};
    struct tn_meta meta = begin(_i);
    meta.lock = &lock;
    tn_lock(&lock);
    REQUIRE(tn_meta_take_spare(&meta) == nullptr && tn_meta_reserve(&meta, RECORDS));
    refuse_after(TN_OS_MAP, 0);
    for (size_t i = 0; i < RECORDS; i++)
        take(&meta, i);
    for (size_t i = 0; i < RECORDS; i++)
        give(&meta, i);
    tn_meta_shrink(&meta);
    REQUIRE(kernel.calls[TN_OS_RELEASE] > 0 && kernel.calls_under_lock == 0 && lock.is_held);
    tn_unlock(&lock);
}
END_TEST

START_TEST(a_slab_that_the_kernel_refuses_still_counts)
{
    struct tn_meta meta = begin(_i);
    take(&meta, 0);
    give(&meta, 0);
    const size_t bytes = tn_meta_resident_bytes();
    refuse_after(TN_OS_RELEASE, 0);
    tn_meta_shrink(&meta);
    REQUIRE(tn_meta_resident_bytes() == bytes);
    stop_refusing(TN_OS_RELEASE);
    tn_meta_shrink(&meta);
    REQUIRE(tn_meta_resident_bytes() == bytes - tn_os_page_bytes());
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("metadata");
    const int rounds = PAGE_SIZES * COUNT_OF(record_sizes);
    ADD_ROUNDS(suite, "records", nullptr, rounds, records_are_zeroed_and_apart,
               exhaustion_loses_nothing, the_lock_is_dropped_around_system_calls,
               a_slab_that_the_kernel_refuses_still_counts);
    ADD_ROUNDS(suite, "memory", TAG_NATIVE, rounds, shrinking_releases_only_idle_slabs);
    return suite;
}
