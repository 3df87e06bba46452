/* Pools on a heap that has not even one small block left, and a kernel that maps nothing. */
#include "allocator/explicit.h"
#include "heap/heap.h"
#include "pool/pool.h"
#include "pool/verify.h"
#include "tiers/fixture.h"

#include <unistd.h>

#define LONG_TAG "a tag that is too long for the header"

static struct tn_batch hoard;

static void exhaust_the_heap(void)
{
    refuse_after(TN_OS_MAP, 0);
    tarn_heap_trim();
    for (struct tn_block *block; (block = tn_central_take(0, 1).first);) {
        block->next = hoard.first;
        hoard = (struct tn_batch){block, hoard.count + 1};
    }
}

static void end_exhaustion(void)
{
    while (hoard.first)
        tn_central_give(0, tn_batch_split(&hoard, TN_BATCH_BLOCKS));
    stop_refusing(TN_OS_MAP);
    REQUIRE_SOUND(tn_verify_all());
}

START_TEST(whatever_needs_the_extra_record_fails_cleanly)
{
    begin_round(0);
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, record_oom);
    filled(pool, 1, 1);
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_pool_set_data(pool, "key", pool), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_limit(pool, MIB), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_uuid(pool), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_cleanup_register_pre(pool, destroy_pool, nullptr), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_pool_adopt_process(pool, getpid(), TARN_PROCESS_WAIT), -1, ENOMEM);
    REQUIRE(oom_record.calls == 5 && oom_record.pool == pool);
    /* With short pointers the header has room for it. */
    if (offsetof(tarn_pool, tag) + sizeof LONG_TAG > TARN_POOL_HEADER_BYTES) {
        REQUIRE_FAILS(tarn_pool_set_tag(pool, LONG_TAG), -1, ENOMEM);
        REQUIRE(oom_record.calls == 6);
    }
    REQUIRE(tarn_pool_set_tag(pool, nullptr) == 0 &&
            tarn_pool_set_limit(pool, TARN_UNLIMITED) == 0);
    REQUIRE(!tarn_pool_tag(pool) && tarn_pool_set_tag(pool, "short") == 0);
    end_exhaustion();
    REQUIRE(tarn_pool_set_tag(pool, LONG_TAG) == 0);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

static void *move_under(void *parent)
{
    tarn_pool *const pool = new_pool(nullptr);
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_pool_create(parent), nullptr, ENOMEM);
    REQUIRE(tarn_pool_reparent(pool, parent) == 0);
    end_exhaustion();
    return nullptr;
}

START_TEST(a_move_needs_no_memory)
{
    begin_round(0);
    tarn_pool *const parent = new_pool(nullptr);
    new_pool(parent);
    run_in_thread(move_under, parent);
    REQUIRE(test_pool_stats(parent).pools == 3);
    tarn_pool_destroy(parent);
    require_nothing_held();
}
END_TEST

START_TEST(a_failed_node_does_not_keep_its_allocator_alive)
{
    begin_round(0);
    tarn_pool_destroy(new_pool(nullptr));
    refuse_after(TN_OS_MAP, 0);
    REQUIRE_FAILS(tarn_allocator_create(), nullptr, ENOMEM);
    stop_refusing(TN_OS_MAP);
    tarn_allocator *const allocator = new_allocator();
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_allocator_alloc(allocator, 1), nullptr, ENOMEM);
    ck_assert_uint_eq(allocator->references, 1);
    tarn_allocator_destroy(allocator);
    end_exhaustion();
}
END_TEST

/* Setting an owner cannot fail. */
START_TEST(owners_with_no_extra_destroy_only_their_own_allocators)
{
    begin_round(0);
    tarn_pool *const owners[] = {new_pool(nullptr), new_pool(nullptr)};
    tarn_allocator *const allocators[] = {new_allocator(), new_allocator()};
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        new_pool_with(nullptr, allocators[i]); /* keeps it readable */
    exhaust_the_heap();
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        tarn_allocator_set_owner(allocators[i], owners[i]);
    end_exhaustion();
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        REQUIRE(tarn_allocator_max_free(allocators[i]) == TARN_UNLIMITED);
        tarn_pool_destroy(owners[i]);
        REQUIRE(tarn_allocator_max_free(allocators[i]) == 0);
    }
}
END_TEST

/* A thread that can get no record works as a guest, and tries again at its next call. */
static void *work_without_a_record(void *parent)
{
    tarn_pool *const pool = new_pool(parent);
    use_memory(pool, 20 * KIB, 100);
    REQUIRE(tn_thread_is_guest(tn_own_thread));
    stop_refusing(TN_OS_MAP);
    tarn_pool_destroy(pool);
    REQUIRE(!tn_thread_is_guest(tn_own_thread));
    return nullptr;
}

START_TEST(a_thread_needs_no_record)
{
    begin_round(0);
    tarn_pool *const parent = new_pool(nullptr);
    refuse_after(TN_OS_MAP, 0);
    run_in_thread(work_without_a_record, parent);
    REQUIRE_SOUND(tn_verify_all());
    tarn_pool_destroy(parent);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("last block");
    ADD_CASE(suite, "pools", TAG_NATIVE, whatever_needs_the_extra_record_fails_cleanly,
             a_move_needs_no_memory, a_thread_needs_no_record);
    ADD_CASE(suite, "allocators", nullptr, a_failed_node_does_not_keep_its_allocator_alive,
             owners_with_no_extra_destroy_only_their_own_allocators);
    return suite;
}
