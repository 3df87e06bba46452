/* Running out of address space for real, under a 256 MiB RLIMIT_AS. */
#include "stress/kernel.h"

#include <sys/resource.h>

static const size_t pieces[] = {64, 5 * KIB, 100 * KIB, 3 * MIB};

static void limit_address_space(void)
{
    const struct rlimit limit = {.rlim_cur = 256 * MIB, .rlim_max = 256 * MIB};
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
}

static void require_one_huge_block(void)
{
    tarn_pool *const pool = new_pool(nullptr);
    filled(pool, 150 * MIB, 1);
    tarn_pool_destroy(pool);
    test_verify();
}

START_TEST(most_of_the_space_can_be_used_and_used_again)
{
    for (size_t life = 0; life < 2; life++) {
        tarn_pool *const pool = new_pool(nullptr);
        const size_t granted_bytes = use_until_refused(pool, pieces[_i]);
        tarn_pool_destroy(pool);
        ck_assert_uint_ge(granted_bytes, 180 * MIB);
        require_one_huge_block();
    }
}
END_TEST

START_TEST(every_request_fails_cleanly_and_teardown_needs_nothing)
{
    size_t accepted = 0;
    size_t run = 0;
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool_set_oom_handler(pool, record_oom);
    for (tarn_pool *child; (child = tarn_pool_create(pool));)
        accepted += tarn_cleanup_register(child, count_call, &run) != nullptr;
    REQUIRE(errno == ENOMEM && oom_record.calls > 0);
    use_until_refused(pool, 1);

    oom_record.calls = 0;
    REQUIRE_FAILS(tarn_strdup(pool, "text"), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_sprintf(pool, "%d", 1), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_cleanup_register(pool, count_call, &run), nullptr, ENOMEM);
    REQUIRE_FAILS(tarn_pool_set_data(pool, "key", pool), -1, ENOMEM);
    REQUIRE(oom_record.calls == 4);
    tarn_pool_destroy(pool);
    ck_assert_uint_eq(run, accepted);
    require_one_huge_block();
}
END_TEST

static pthread_barrier_t meeting;

static void *fill_cache_and_wait(void *allocator)
{
    tarn_pool *const pool = new_pool_with(nullptr, allocator);
    use_memory(pool, 160 * MIB, 5 * KIB);
    tarn_pool_destroy(pool);
    REQUIRE(tarn_allocator_free_bytes(allocator) >= 150 * MIB);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return nullptr;
}

START_TEST(full_caches_are_given_up)
{
    tarn_allocator *const allocator = _i ? new_allocator() : tarn_allocator_default();
    tarn_heap_set_max_free(TARN_UNLIMITED);
    tarn_allocator_set_max_free(allocator, TARN_UNLIMITED);
    pthread_barrier_init(&meeting, nullptr, 2);
    const pthread_t thread = start_thread(fill_cache_and_wait, allocator);
    pthread_barrier_wait(&meeting);
    require_one_huge_block();
    pthread_barrier_wait(&meeting);
    join_thread(thread);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("exhaustion");
    TCase *const limited = ADD_CASE(suite, "address space", TAG_NATIVE,
                                    every_request_fails_cleanly_and_teardown_needs_nothing);
    tcase_add_loop_test(limited, most_of_the_space_can_be_used_and_used_again, 0, COUNT_OF(pieces));
    tcase_add_loop_test(limited, full_caches_are_given_up, 0, 2);
    tcase_add_checked_fixture(limited, limit_address_space, nullptr);
    return suite;
}
