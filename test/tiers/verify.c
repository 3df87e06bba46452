/* The checker of the whole library, on which the other suites rely: it must notice damage to pools,
 * and pass on what the checkers below find. Pools are made through the public interface. */
#include "pool/verify.h"
#include "heap/heap.h"
#include "heap/page_map.h"
#include "pool/siblings.h"
#include "pool/sizing.h"
#include "tiers/fixture.h"

#define REQUIRE_SEEN(field, value, words) REQUIRE_NOTICED(tn_verify_all(), field, value, words)

START_TEST(damage_to_a_pools_memory_is_noticed)
{
    tarn_pool *const pool = new_pool(new_pool(nullptr));
    struct tn_block *const node = tn_pages_block_of(filled(pool, 100 * KIB, 1));
    REQUIRE_SEEN(pool->block_bytes, pool->block_bytes + 1, "held bytes are wrong");
    REQUIRE_SEEN(pool->head.opened_bytes, pool->block_bytes + 1, "used more than it holds");
    REQUIRE_SEEN(pool->block.owner, nullptr, "first block");
    REQUIRE_SEEN(node->owner, nullptr, "chain of nodes");
    REQUIRE_SEEN(tn_node_of(node)->back, nullptr, "chain of nodes");
}
END_TEST

START_TEST(damage_to_the_tree_is_noticed)
{
    tarn_pool *const parent = new_pool(nullptr);
    tarn_pool *const oldest = new_pool(parent);
    tarn_pool *const middle = new_pool(parent);
    tarn_pool *const newest = new_pool(parent);
    uintptr_t *const list = &parent->head.children.list;
    REQUIRE_SEEN(oldest->newer, newest, "links disagree");
    REQUIRE_SEEN(middle->parent, newest, "links disagree");
    REQUIRE_SEEN(newest->lane, 1, "disagree");
    REQUIRE_SEEN(*list, *list | TN_LIST_LOCKED, "locked");
    REQUIRE_SEEN(oldest->state, TN_POOL_QUEUED, "unknown to its parent");
    REQUIRE_SEEN(oldest->state, TN_POOL_DETACHED, "unknown to its parent");
}
END_TEST

START_TEST(damage_to_a_threads_record_is_noticed)
{
    tarn_pool_destroy(new_pool(nullptr));
    struct tn_pool_record *const own = tn_pool_record_of(tn_own_thread);
    struct tn_cache *const cache = tn_cache_of(tn_own_thread);
    REQUIRE_SEEN(own->backlog_count, 1, "backlog's count");
    REQUIRE_SEEN(own->lent_units, own->lent_units + 1, "loans do not add up");
    REQUIRE_SEEN(cache->room_bytes, cache->room_bytes + 1, "room is wrong");
}
END_TEST

START_TEST(damage_to_a_limit_is_noticed)
{
    tarn_pool *const outer = new_pool(nullptr);
    tarn_pool *const inner = new_pool(outer);
    REQUIRE(tarn_pool_set_limit(outer, 2 * MIB) == 0 && tarn_pool_set_limit(inner, MIB) == 0);
    tarn_pool *const leaf = new_pool(inner);
    REQUIRE_SEEN(inner->limit->held_bytes, inner->limit->held_bytes - 1, "limit's total");
    REQUIRE_SEEN(leaf->limit, outer->limit, "parent's limit");
    REQUIRE_SEEN(leaf->limit, nullptr, "flag is wrong");
}
END_TEST

START_TEST(damage_below_the_pools_is_noticed)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_memnode *const node = tarn_allocator_alloc(allocator, 100 * KIB);
    struct tn_span *const cut = tn_pages_span_of(tn_central_take(0, 1).first);
    tarn_allocator_free(allocator, node);
    struct tn_thread_cache *const own = tn_thread_cache_of(tn_own_thread);
    REQUIRE_SEEN(allocator->cache.room_bytes, MIB, "room is wrong");
    REQUIRE_SEEN(allocator->max_free, 1, "allocator exceeds its max_free");
    REQUIRE_SEEN(own->allocator_bytes, 0, "allocators' total");
    REQUIRE_SEEN(cut->used_blocks, cut->used_blocks + 1, "do not add up");

    const size_t stray_bytes = tn_budget_grant(1, 1);
    REQUIRE_BROKEN(tn_verify_all(), "not what the budget granted");
    tn_budget_repay(stray_bytes);

    tarn_allocator_set_max_free(allocator, 0);
    REQUIRE_SEEN(tn_page_map_get(tn_page_of(node))->state, TN_SPAN_MOVING, "shelved");
}
END_TEST

START_TEST(the_checker_does_not_wait_for_its_own_thread)
{
    struct tn_thread *const self = tn_thread_enter();
    const char *const verdict = tn_verify_all();
    tn_thread_leave(self);
    REQUIRE_BROKEN(verdict, "inside tarn");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("checker");
    ADD_CASE(suite, "damage", nullptr, damage_to_a_pools_memory_is_noticed,
             damage_to_the_tree_is_noticed, damage_to_a_threads_record_is_noticed,
             damage_to_a_limit_is_noticed, damage_below_the_pools_is_noticed,
             the_checker_does_not_wait_for_its_own_thread);
    return suite;
}
