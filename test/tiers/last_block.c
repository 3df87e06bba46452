/* Pools on a heap that has not even one small block left, and a kernel that maps nothing. */
#include "allocator/explicit.h"
#include "heap/heap.h"
#include "pool/verify.h"
#include "tiers/fixture.h"

#include <unistd.h>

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
    tn_central_give(0, hoard);
    stop_refusing(TN_OS_MAP);
    REQUIRE_SOUND(tn_verify_all());
}

/* A watched pool has its extra record from the start, so this is for native runs. */
START_TEST(whatever_needs_the_extra_record_fails_cleanly)
{
    begin_round(0);
    tarn_pool *const pool = new_pool(NULL);
    tarn_pool_set_oom_handler(pool, record_oom);
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_pool_set_tag(pool, "tag"), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_data(pool, "key", pool), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_limit(pool, MIB), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_uuid(pool), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_cleanup_register_pre(pool, destroy_pool, NULL), NULL, ENOMEM);
    REQUIRE_FAILS(tarn_pool_adopt_process(pool, getpid(), TARN_PROCESS_WAIT), -1, ENOMEM);
    REQUIRE(oom_record.calls == 6 && oom_record.pool == pool);
    REQUIRE(tarn_pool_set_tag(pool, NULL) == 0 && tarn_pool_set_limit(pool, TARN_UNLIMITED) == 0);
    end_exhaustion();
    REQUIRE(!tarn_pool_tag(pool) && tarn_pool_set_tag(pool, "tag") == 0);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

static void *move_under(void *parent)
{
    tarn_pool *const pool = new_pool(NULL);
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_pool_reparent(pool, parent), -1, ENOMEM);
    REQUIRE_FAILS(tarn_pool_create(parent), NULL, ENOMEM);
    REQUIRE(tarn_pool_parent(pool) == NULL);
    end_exhaustion();
    REQUIRE(tarn_pool_reparent(pool, parent) == 0);
    return NULL;
}

START_TEST(a_guest_that_can_get_no_list_fails_cleanly)
{
    begin_round(0);
    tarn_pool *const parent = new_pool(NULL);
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
    tarn_pool_destroy(new_pool(NULL));
    refuse_after(TN_OS_MAP, 0);
    REQUIRE_FAILS(tarn_allocator_create(), NULL, ENOMEM);
    stop_refusing(TN_OS_MAP);
    tarn_allocator *const allocator = new_allocator();
    exhaust_the_heap();
    REQUIRE_FAILS(tarn_allocator_alloc(allocator, 1), NULL, ENOMEM);
    tarn_allocator_destroy(allocator);
    REQUIRE(tn_explicit_next(NULL) == NULL);
    end_exhaustion();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("last block");
    ADD_CASE(suite, "pools", TAG_NATIVE, whatever_needs_the_extra_record_fails_cleanly,
             a_guest_that_can_get_no_list_fails_cleanly);
    ADD_CASE(suite, "allocators", NULL, a_failed_node_does_not_keep_its_allocator_alive);
    return suite;
}
