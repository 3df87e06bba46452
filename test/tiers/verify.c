/* The checker of the whole library, on which the other suites rely: it must notice damage to pools,
 * and pass on what the checkers below find. Pools are made through the public interface. */
#include "pool/verify.h"
#include "heap/heap.h"
#include "heap/page_map.h"
#include "pool/limit.h"
#include "tiers/fixture.h"

#define REQUIRE_SEEN(field, value, words) REQUIRE_NOTICED(tn_verify_all(), field, value, words)

START_TEST(damage_to_a_pools_memory_is_noticed)
{
    tarn_pool *const pool = new_pool(new_pool(NULL));
    struct tn_block *const node = tn_pages_block_of(filled(pool, 100 * KIB, 1));
    REQUIRE_SEEN(pool->held_bytes, pool->held_bytes + 1, "held bytes are wrong");
    REQUIRE_SEEN(pool->opened_bytes, pool->held_bytes + 1, "used more than it holds");
    REQUIRE_SEEN(tn_pool_block(pool)->owner, NULL, "first block");
    REQUIRE_SEEN(node->owner, NULL, "chain of nodes");
    REQUIRE_SEEN(tn_node_of(node)->back, NULL, "chain of nodes");
}
END_TEST

START_TEST(damage_to_the_tree_is_noticed)
{
    tarn_pool *const parent = new_pool(NULL);
    tarn_pool *const older = new_pool(parent);
    tarn_pool *const newer = new_pool(parent);
    REQUIRE_SEEN(older->back, newer->back, "links disagree");
    REQUIRE_SEEN(older->holder, newer, "links disagree");
    REQUIRE_SEEN(older->state, TN_POOL_DEAD, "not queued");
    REQUIRE_SEEN(older->state, TN_POOL_RESTING, "resting");
}
END_TEST

START_TEST(damage_to_a_limit_is_noticed)
{
    tarn_pool *const outer = new_pool(NULL);
    tarn_pool *const inner = new_pool(outer);
    REQUIRE(tarn_pool_set_limit(outer, 2 * MIB) == 0 && tarn_pool_set_limit(inner, MIB) == 0);
    tarn_pool *const leaf = new_pool(inner);
    REQUIRE_SEEN(inner->limit->held_bytes, inner->limit->held_bytes - 1, "limit's total");
    REQUIRE_SEEN(inner->limit->outer, NULL, "limit's total or place");
    REQUIRE_SEEN(leaf->limit, outer->limit, "parent's limit");
    REQUIRE_SEEN(leaf->limit, NULL, "flag is wrong");
}
END_TEST

START_TEST(damage_below_the_pools_is_noticed)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_memnode *const node = tarn_allocator_alloc(allocator, 100 * KIB);
    struct tn_span *const cut = tn_pages_span_of(new_pool(NULL));
    tarn_allocator_free(allocator, node);
    REQUIRE_SEEN(allocator->index.bytes, 0, "index's total");
    REQUIRE_SEEN(allocator->max_free, 1, "allocator exceeds its max_free");
    REQUIRE_SEEN(allocator->index.credit_bytes, 2 * MIB, "not what the budget granted");
    REQUIRE_SEEN(cut->used_blocks, cut->used_blocks + 1, "do not add up");

    struct tn_cache *const cache = &tn_own_thread->cache;
    REQUIRE_SEEN(cache->bin_credit_bytes, cache->bin_credit_bytes + 1, "bins' credit");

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
    ADD_CASE(suite, "damage", NULL, damage_to_a_pools_memory_is_noticed,
             damage_to_the_tree_is_noticed, damage_to_a_limit_is_noticed,
             damage_below_the_pools_is_noticed, the_checker_does_not_wait_for_its_own_thread);
    return suite;
}
