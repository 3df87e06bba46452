/* The free[] index, on nodes that are only headers. */
#include "allocator/node_index.h"
#include "heap/budget.h"
#include "tiers/fixture.h"

/* So few that every search sees all the larger nodes. */
enum { NODES = 16 };

static struct tn_node_index cached;
static tarn_memnode nodes[NODES];
static bool is_cached[NODES];

static bool try_push(size_t i, size_t bytes, size_t max_free)
{
    nodes[i] = (tarn_memnode){.block.owner = nodes, .marked_bytes = bytes | i % 2 * TN_NODE_SOLO};
    const bool is_affordable = tn_index_afford(&cached, bytes, max_free);
    is_cached[i] = tn_index_push(&cached, &nodes[i]);
    REQUIRE(is_cached[i] == is_affordable);
    return is_cached[i];
}

static size_t model_bytes(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < NODES; i++)
        bytes += is_cached[i] ? tn_node_bytes(&nodes[i]) : 0;
    return bytes;
}

/* Small, around the largest that has a list, or larger. */
static size_t random_node_bytes(void)
{
    const size_t pages[] = {1 + random_below(3), TN_INDEXED_PAGES - 1 + random_below(3),
                            TN_INDEXED_PAGES + random_below(100)};
    return pages[random_below(COUNT_OF(pages))] * TN_PAGE_BYTES;
}

static void check_take(struct tn_node_request request)
{
    const bool has_leeway = !request.is_exact && request.bytes > TN_INDEXED_BYTES;
    const size_t most_bytes = request.bytes + (has_leeway ? request.bytes / 4 : 0);
    size_t best_bytes = SIZE_MAX;
    for (size_t i = 0; i < NODES; i++)
        if (is_cached[i] && tn_node_bytes(&nodes[i]) >= request.bytes)
            best_bytes = tn_min(best_bytes, tn_node_bytes(&nodes[i]));
    const tarn_memnode *const node = tn_index_take(&cached, &request);
    REQUIRE((node != NULL) == (best_bytes <= most_bytes));
    if (node) {
        REQUIRE(is_cached[node - nodes] && tn_node_bytes(node) == best_bytes);
        is_cached[node - nodes] = false;
    }
}

static void check_evict(size_t kept_bytes)
{
    struct tn_block *evicted = NULL;
    tn_index_evict(&cached, kept_bytes, &evicted);
    REQUIRE(cached.bytes <= kept_bytes);
    /* The last to go was needed. */
    REQUIRE(!evicted || cached.bytes + tn_node_bytes(tn_node_of(evicted)) > kept_bytes);
    for (; evicted; evicted = evicted->next) {
        REQUIRE(is_cached[tn_node_of(evicted) - nodes]);
        is_cached[tn_node_of(evicted) - nodes] = false;
    }
}

START_TEST(the_index_agrees_with_a_model)
{
    begin_round(_i);
    const size_t max_free = _i == 1 ? 2 * MIB : TARN_UNLIMITED;
    tn_budget_fix_ceiling(_i == 2 ? 3 * MIB : 64 * MIB);
    const size_t room = tn_min(max_free, tn_budget_ceiling());
    for (size_t step = 0; step < 20000; step++) {
        const size_t i = random_below(NODES);
        const size_t bytes = random_node_bytes();
        const bool fits = model_bytes() + bytes <= room;
        if (!is_cached[i])
            REQUIRE(try_push(i, bytes, max_free) == fits);
        else if (random_below(20))
            check_take((struct tn_node_request){.bytes = bytes, .is_exact = random_below(2)});
        else
            check_evict(random_below(cached.bytes + 1));
        if (random_below(10) == 0)
            tn_index_repay_unused(&cached, random_size(MIB));
        REQUIRE(cached.bytes == model_bytes() && cached.credit_bytes <= room);
        REQUIRE(cached.credit_bytes == tn_budget_granted());
        REQUIRE_SOUND(tn_index_verify(&cached));
    }
}
END_TEST

START_TEST(credit_is_bought_in_steps_and_repaid_past_a_tolerance)
{
    REQUIRE(try_push(0, TN_PAGE_BYTES, TARN_UNLIMITED));
    const size_t credit_bytes = cached.credit_bytes;
    REQUIRE(try_push(1, TN_PAGE_BYTES, TARN_UNLIMITED) && cached.credit_bytes == credit_bytes);
    const size_t unused_bytes = credit_bytes - cached.bytes;
    tn_index_repay_unused(&cached, unused_bytes);
    REQUIRE(tn_budget_granted() == credit_bytes);
    tn_index_repay_unused(&cached, unused_bytes - 1);
    REQUIRE(tn_budget_granted() == 2 * TN_PAGE_BYTES);
    REQUIRE(!try_push(2, TN_PAGE_BYTES, 3 * TN_PAGE_BYTES - 1));
    REQUIRE(try_push(2, TN_PAGE_BYTES, 3 * TN_PAGE_BYTES));
    REQUIRE(tn_budget_granted() == 3 * TN_PAGE_BYTES);
}
END_TEST

START_TEST(eviction_takes_the_sizes_in_turn)
{
    for (size_t i = 0; i < NODES; i++)
        REQUIRE(try_push(i, (1 + i % 2) * TN_PAGE_BYTES, TARN_UNLIMITED));
    const size_t full_bytes = cached.bytes;
    check_evict(cached.bytes - 1);
    check_evict(cached.bytes - 1);
    ck_assert_uint_eq(full_bytes - cached.bytes, 3 * TN_PAGE_BYTES);
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    REQUIRE(try_push(0, TN_PAGE_BYTES, TARN_UNLIMITED) && try_push(1, MIB, TARN_UNLIMITED));
    REQUIRE_NOTICED(tn_index_verify(&cached), cached.bytes, MIB, "total is wrong");
    REQUIRE_NOTICED(tn_index_verify(&cached), cached.credit_bytes, MIB, "exceeds its credit");
    REQUIRE_NOTICED(tn_index_verify(&cached), nodes[0].marked_bytes, 2 * TN_PAGE_BYTES, "list");
    REQUIRE_NOTICED(tn_index_verify(&cached), nodes[1].marked_bytes, TN_INDEXED_BYTES, "list");
    REQUIRE_NOTICED(tn_index_verify(&cached), nodes[1].block.owner, nodes, "has an owner");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("node index");
    ADD_ROUNDS(suite, "model", NULL, 3, the_index_agrees_with_a_model);
    ADD_CASE(suite, "cases", NULL, credit_is_bought_in_steps_and_repaid_past_a_tolerance,
             eviction_takes_the_sizes_in_turn, the_checker_notices_damage);
    return suite;
}
