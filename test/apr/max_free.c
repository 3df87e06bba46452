/* What apr_allocator_max_free_set does under the drop-in. Memory is judged by the kernel's figures.
 */
#include "apr/fixture.h"
#include "support/resident.h"

#include <string.h>
#include <sys/resource.h>
#include <tarn/tarn.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define BURST_BYTES (12 * MIB)
#define PIECE_BYTES (30 * KIB)
#define PIECES (BURST_BYTES / PIECE_BYTES)

/* The heap's own records, and the code that a test brings in. */
#define SLACK_BYTES MIB

enum way { BY_CLEAR, BY_DESTROY, BY_MANY_DESTROYS, BY_NODES, WAYS };

/* 0 is no limit. */
static apr_pool_t *bounded_pool(size_t max_free)
{
    apr_pool_t *const pool = owner_under(root, false);
    apr_allocator_max_free_set(apr_pool_allocator_get(pool), max_free);
    return pool;
}

static void use(apr_pool_t *pool, size_t pieces)
{
    while (pieces-- > 0)
        memset(apr_palloc(pool, PIECE_BYTES), 1, PIECE_BYTES);
}

static void burst_of_nodes(apr_allocator_t *allocator)
{
    apr_memnode_t *chain = nullptr;
    for (size_t i = 0; i < PIECES; i++) {
        apr_memnode_t *const node = apr_allocator_alloc(allocator, PIECE_BYTES);
        memset(node->first_avail, 1, PIECE_BYTES);
        node->next = chain;
        chain = node;
    }
    apr_allocator_free(allocator, chain);
}

/* Uses BURST_BYTES of the pool's allocator, and frees them. */
static void burst(apr_pool_t *pool, enum way way)
{
    if (way == BY_NODES) {
        burst_of_nodes(apr_pool_allocator_get(pool));
    } else if (way == BY_CLEAR) {
        use(pool, PIECES);
        apr_pool_clear(pool);
    } else {
        apr_pool_t *const top = child_of(pool);
        for (size_t i = 0; i < PIECES; i++)
            use(way == BY_DESTROY ? top : child_of(top), 1);
        apr_pool_destroy(top);
    }
}

static size_t page_faults(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return (size_t)usage.ru_minflt;
}

/* A burst that is faulted in again takes thousands. */
enum { FEW_FAULTS = 200 };

START_TEST(a_limit_bounds_what_is_kept)
{
    const size_t limit = _i % 2 ? 2 * MIB : 1;
    apr_pool_t *const pool = bounded_pool(limit);
    const size_t before = resident_bytes();
    for (int round = 0; round < 4; round++) {
        burst(pool, (enum way)(_i / 2));
        ck_assert_uint_le(resident_bytes(), before + limit + SLACK_BYTES);
    }
}
END_TEST

START_TEST(a_lower_limit_frees_at_once)
{
    apr_pool_t *const pool = _i ? bounded_pool(64 * MIB) : root;
    const size_t before = resident_bytes();
    burst(pool, BY_DESTROY);
    ck_assert_uint_ge(resident_bytes(), before + BURST_BYTES / 2);
    apr_allocator_max_free_set(apr_pool_allocator_get(pool), 1);
    ck_assert_uint_le(resident_bytes(), before + SLACK_BYTES);
}
END_TEST

START_TEST(the_memory_of_destroyed_allocators_goes_back)
{
    enum { CONNECTIONS = 16 };
    const size_t before = resident_bytes();
    apr_pool_t *pools[CONNECTIONS];
    for (size_t i = 0; i < CONNECTIONS; i++)
        use(pools[i] = bounded_pool(MIB), PIECES / CONNECTIONS);
    for (size_t i = 0; i < CONNECTIONS; i++)
        apr_pool_clear(pools[i]);
    ck_assert_uint_ge(resident_bytes(), before + BURST_BYTES / 2);
    for (size_t i = 0; i < CONNECTIONS; i++)
        apr_pool_destroy(pools[i]);
    ck_assert_uint_le(resident_bytes(), before + MIB + SLACK_BYTES);
}
END_TEST

START_TEST(a_limit_of_one_does_not_slow_the_others)
{
    apr_pool_t *const strict = bounded_pool(1);
    apr_pool_t *const pool = _i % 2 ? bounded_pool(0) : child_of(root);
    const enum way way = (enum way)(_i / 2);
    for (int round = 0; round < 3; round++)
        burst(pool, way);
    const size_t before = page_faults();
    for (int round = 0; round < 4; round++) {
        burst(pool, way);
        apr_pool_destroy(child_of(strict));
        apr_pool_destroy(bounded_pool(1));
    }
    ck_assert_uint_le(page_faults() - before, FEW_FAULTS);
}
END_TEST

START_TEST(an_allocator_for_each_connection_keeps_the_caches)
{
    bounded_pool(1);
    size_t before = 0;
    for (int connection = 0; connection < 110; connection++) {
        before = connection == 10 ? page_faults() : before;
        apr_pool_t *const pool = bounded_pool(_i ? 2 * MIB : 0);
        use(pool, MIB / PIECE_BYTES);
        apr_pool_destroy(pool);
    }
    ck_assert_uint_le(page_faults() - before, FEW_FAULTS);
}
END_TEST

/* A pool that is used for ever must not seem to free more than it takes. */
START_TEST(a_long_life_does_not_lift_the_limits)
{
    bounded_pool(1);
    apr_pool_t *const lasting = child_of(root);
    for (uintptr_t round = 0; round < 2000; round++) {
        apr_pool_t *const pool = round % 2 ? lasting : child_of(root);
        for (uintptr_t i = 0; i < round % 500; i++) {
            apr_pool_cleanup_register(pool, pool, apr_pool_cleanup_null, apr_pool_cleanup_null);
            apr_pool_userdata_set(pool, apr_psprintf(pool, "%u", (unsigned)i % 50), nullptr, pool);
        }
        apr_pool_cleanup_kill(pool, nullptr, apr_pool_cleanup_null);
        (pool == lasting ? apr_pool_clear : apr_pool_destroy)(pool);
    }
    ck_assert_uint_le(tarn_heap_max_free(), 512 * KIB);
}
END_TEST

START_TEST(the_ceiling_is_untouched_without_a_limit_and_a_fixed_one_wins)
{
    const size_t usual = tarn_heap_max_free();
    apr_pool_destroy(bounded_pool(0));
    ck_assert_uint_eq(tarn_heap_max_free(), usual);
    tarn_heap_set_max_free(64 * MIB);
    bounded_pool(1);
    ck_assert_uint_eq(tarn_heap_max_free(), 64 * MIB);
}
END_TEST

Suite *test_suite(void)
{
    skip_if_libapr_is_refused();
    Suite *const suite = suite_create("APR's max_free");
    TCase *const tests = add_case(suite, "limits");
    tcase_set_tags(tests, TAG_NATIVE);
    tcase_add_loop_test(tests, a_limit_bounds_what_is_kept, 0, 2 * WAYS);
    tcase_add_loop_test(tests, a_lower_limit_frees_at_once, 0, 2);
    tcase_add_test(tests, the_memory_of_destroyed_allocators_goes_back);
    tcase_add_loop_test(tests, a_limit_of_one_does_not_slow_the_others, 0, 2 * WAYS);
    tcase_add_loop_test(tests, an_allocator_for_each_connection_keeps_the_caches, 0, 2);
    tcase_add_test(tests, a_long_life_does_not_lift_the_limits);
    tcase_add_test(tests, the_ceiling_is_untouched_without_a_limit_and_a_fixed_one_wins);
    return suite;
}
