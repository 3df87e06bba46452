/* Pools are given large blocks while few of them are alive. That must not harm limits or idle
 * pools. */
#include "api/helpers.h"

#define LARGE_REQUEST_BYTES (30 * KIB)

static size_t first_block_bytes;

/* The one call site of every pool here. */
__attribute__((noinline)) static tarn_pool *make(tarn_pool *parent)
{
    tarn_pool *const pool = tarn_pool_create(parent);
    first_block_bytes = pool ? test_pool_stats(pool).held_bytes : 0;
    return pool;
}

static void serve_large_requests(tarn_pool *server)
{
    for (size_t i = 0; i < 20; i++) {
        tarn_pool *const connection = make(server);
        tarn_pool *const stream = make(connection);
        use_memory(connection, LARGE_REQUEST_BYTES, 100);
        use_memory(stream, LARGE_REQUEST_BYTES, 100);
        tarn_pool_destroy(connection);
    }
}

/* Returns the bytes that were granted. */
static size_t open_streams_until_refused(tarn_pool *connection, size_t stream_bytes)
{
    enum { PIECE_BYTES = 64 };
    size_t granted_bytes = 0;
    for (tarn_pool *stream; (stream = make(connection));)
        for (size_t bytes = 0; bytes < stream_bytes; bytes += PIECE_BYTES) {
            if (!tarn_alloc(stream, PIECE_BYTES))
                return granted_bytes;
            granted_bytes += PIECE_BYTES;
        }
    return granted_bytes;
}

/* What the connection does before it sets its limit. */
enum prelude { NOTHING, ALLOCATES, COPIES_A_STRING, HAS_A_TAG, PRELUDES };

static size_t usable_bytes(tarn_pool *connection, enum prelude prelude, size_t limit_bytes,
                           size_t stream_bytes)
{
    static const char name[] = "the name of the connection's peer";
    const void *const copy = prelude == COPIES_A_STRING ? tarn_strdup(connection, name)
                             : prelude == ALLOCATES     ? tarn_memdup(connection, name, sizeof name)
                                                        : name;
    REQUIRE(prelude != HAS_A_TAG || tarn_pool_set_tag(connection, name) == 0);
    REQUIRE(copy && tarn_pool_set_limit(connection, limit_bytes) == 0);
    const size_t granted_bytes = open_streams_until_refused(connection, stream_bytes);
    REQUIRE(strcmp(copy, name) == 0 &&
            tarn_pool_find(copy) == (copy == name ? nullptr : connection));
    tarn_pool_clear(connection);
    use_memory(connection, limit_bytes / 2, 64);
    tarn_pool_destroy(connection);
    return granted_bytes;
}

/* Each stream has a header and a window of its own, so the measure is a connection that came
 * before any large request. */
START_TEST(large_siblings_cost_a_limited_pool_little_of_its_limit)
{
    static const size_t stream_sizes[] = {KIB, 3 * KIB, 5000, 9 * KIB, 20000, SIZE_MAX};
    const enum prelude prelude = (enum prelude)_i;
    tarn_pool *const server = new_pool(nullptr);
    for (size_t limit_bytes = 64 * KIB; limit_bytes <= MIB; limit_bytes *= 2) {
        for (size_t i = 0; i < COUNT_OF(stream_sizes); i++) {
            tarn_heap_trim(); /* forgets the loans */
            const size_t early_bytes =
                usable_bytes(make(server), prelude, limit_bytes, stream_sizes[i]);
            serve_large_requests(server);
            tarn_pool *const connection = make(server);
            REQUIRE(first_block_bytes >= LARGE_REQUEST_BYTES);
            const size_t late_bytes =
                usable_bytes(connection, prelude, limit_bytes, stream_sizes[i]);
            ck_assert_uint_ge(late_bytes, early_bytes - limit_bytes / 8);
            if (stream_sizes[i] == SIZE_MAX)
                ck_assert_uint_ge(late_bytes, limit_bytes / 4 * 3);
        }
    }
    tarn_pool_destroy(server);
    require_nothing_held();
}
END_TEST

static void *destroy_all(void *pools)
{
    for (tarn_pool **pool = pools; *pool; pool++)
        tarn_pool_destroy(*pool);
    return nullptr;
}

/* The pile is destroyed by its maker, by another thread, or with its parent. */
START_TEST(loans_stop_while_pools_pile_up_and_resume_when_they_have_gone)
{
    static tarn_pool *pile[5000 + 1];
    tarn_pool *const server = new_pool(nullptr);
    for (size_t round = 0; round < 30; round++) {
        serve_large_requests(server);
        for (size_t i = 0; i + 1 < COUNT_OF(pile); i++) {
            pile[i] = make(server);
            REQUIRE(i > 0 || first_block_bytes >= LARGE_REQUEST_BYTES);
        }
        REQUIRE(first_block_bytes <= KIB);
        if (_i == 0)
            destroy_all(pile);
        else if (_i == 1)
            run_in_thread(destroy_all, pile);
        else
            tarn_pool_clear(server);
    }
}
END_TEST

START_TEST(a_cleared_pool_keeps_a_node_that_fits_its_lives)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, 20 * KIB, 100);
    tarn_pool_clear(pool);
    const size_t kept_bytes = test_pool_stats(pool).held_bytes;
    for (size_t life = 0; life < 200; life++) {
        use_memory(pool, life % 2 ? 100 : 20 * KIB, 100);
        REQUIRE(test_pool_stats(pool).held_bytes == kept_bytes);
        tarn_pool_clear(pool);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("loans");
    /* A checked pool gets no loan. */
    TCase *const loans =
        ADD_CASE(suite, "loans", TAG_NATIVE, a_cleared_pool_keeps_a_node_that_fits_its_lives);
    tcase_add_loop_test(loans, large_siblings_cost_a_limited_pool_little_of_its_limit, 0, PRELUDES);
    tcase_add_loop_test(loans, loans_stop_while_pools_pile_up_and_resume_when_they_have_gone, 0, 3);
    return suite;
}
