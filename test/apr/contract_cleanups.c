/* The order of a teardown, and the cleanup lists. */
#include "apr/fixture.h"

/* Each loop test runs on a short list, and behind this many other records. */
enum { PADDING_RECORDS = 100 };

static void pad(apr_pool_t *pool, bool should_pad)
{
    for (uintptr_t i = 0; should_pad && i < PADDING_RECORDS; i++) {
        apr_pool_cleanup_register(pool, (void *)i, apr_pool_cleanup_null, apr_pool_cleanup_null);
        apr_pool_pre_cleanup_register(pool, (void *)i, apr_pool_cleanup_null);
    }
}

START_TEST(pre_cleanups_then_children_then_cleanups)
{
    apr_pool_t *const older = child_of(root);
    defer(root, 'h');
    defer_pre(root, 'b');
    defer(older, 'f');
    defer(child_of(older), 'e');
    defer_pre(older, 'd');
    defer(child_of(root), 'c');
    defer(root, 'g');
    defer_pre(root, 'a');
    (_i ? apr_pool_clear : apr_pool_destroy)(root);
    ck_assert_str_eq(take_log(), "abcdefgh");
}
END_TEST

START_TEST(a_cleared_pool_keeps_its_place)
{
    defer(child_of(root), 'c');
    apr_pool_t *const pool = owner_under(root, false);
    apr_allocator_t *const allocator = apr_pool_allocator_get(pool);
    defer(child_of(root), 'a');
    apr_pool_abort_set(note_abort, pool);
    apr_pool_clear(pool);
    ck_assert_ptr_eq(apr_pool_allocator_get(pool), allocator);
    ck_assert_ptr_eq(apr_allocator_owner_get(allocator), pool);
    ck_assert(apr_pool_abort_get(pool) == note_abort);
    defer(pool, 'b');
    apr_pool_destroy(root);
    ck_assert_str_eq(take_log(), "abc");
}
END_TEST

static apr_status_t add_work(void *pool)
{
    defer(child_of(pool), 'c');
    defer(pool, 'r');
    return APR_EGENERAL;
}

START_TEST(a_child_made_by_a_pre_cleanup_dies_in_the_same_teardown)
{
    apr_pool_pre_cleanup_register(root, root, add_work);
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "cr");
}
END_TEST

START_TEST(a_child_made_by_a_cleanup_survives_a_clear)
{
    defer(root, 'z');
    apr_pool_cleanup_register(root, root, add_work, apr_pool_cleanup_null);
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "rz");
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "c");
}
END_TEST

static apr_status_t clear_own_pool(void *pool)
{
    apr_pool_clear(pool);
    defer(pool, 'b');
    return APR_SUCCESS;
}

START_TEST(a_cleanup_may_clear_its_own_pool)
{
    defer(root, 'a');
    pad(root, _i);
    apr_pool_cleanup_kill(root, nullptr, note);
    apr_pool_cleanup_register(root, root, clear_own_pool, apr_pool_cleanup_null);
    apr_pool_destroy(root);
    ck_assert_str_eq(take_log(), "ab");
}
END_TEST

START_TEST(kill_takes_the_newest_match_of_each_list)
{
    for (const char *name = "abaca"; *name; name++) {
        defer(root, *name);
        defer_pre(root, *name);
    }
    pad(root, _i);
    apr_pool_cleanup_kill(root, letter('a'), note);
    apr_pool_cleanup_kill(root, letter('b'), note_capital);
    defer(root, 'b');
    apr_pool_cleanup_kill(root, letter('b'), note);
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "caacaba");
}
END_TEST

START_TEST(run_calls_once_whether_registered_or_not)
{
    defer(root, 'a');
    pad(root, _i);
    ck_assert_int_eq(apr_pool_cleanup_run(root, letter('a'), note), 'a');
    ck_assert_int_eq(apr_pool_cleanup_run(root, letter('b'), note), 'b');
    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "ab");
}
END_TEST

START_TEST(a_null_pool_has_no_cleanups)
{
    defer(nullptr, 'a');
    defer_pre(nullptr, 'a');
    apr_pool_cleanup_kill(nullptr, letter('a'), note);
    apr_pool_child_cleanup_set(nullptr, letter('a'), note, note);
    ck_assert_int_eq(apr_pool_cleanup_run(nullptr, letter('b'), note), 'b');
    apr_terminate();
    ck_assert_str_eq(take_log(), "b");
}
END_TEST

static apr_status_t kill_k(void *pool)
{
    apr_pool_cleanup_kill(pool, letter('k'), note);
    return APR_SUCCESS;
}

START_TEST(before_exec_child_functions_run_parents_first)
{
    apr_pool_t *unmanaged;
    ck_assert_int_eq(apr_pool_create_unmanaged(&unmanaged), APR_SUCCESS);
    defer(unmanaged, 'u');
    defer(child_of(root), 'e');
    apr_pool_t *const newer = child_of(root);
    defer(child_of(newer), 'd');
    apr_pool_userdata_set(letter('c'), "key", note, newer);
    defer(root, 'k');
    defer(root, 'b');
    defer(root, 'b');
    defer_pre(root, 'p');
    pad(root, _i);
    apr_pool_child_cleanup_set(root, letter('b'), note, note);
    apr_pool_cleanup_register(root, root, apr_pool_cleanup_null, kill_k);
    defer(apr_pool_parent_get(root), 'a');

    apr_pool_cleanup_for_exec();
    ck_assert_str_eq(take_log(), "AbBcDE");
    apr_pool_destroy(root);
    apr_pool_destroy(unmanaged);
    ck_assert_str_eq(take_log(), "pu");
}
END_TEST

void add_cleanup_cases(Suite *suite)
{
    TCase *const tests = add_case(suite, "cleanups");
    tcase_add_loop_test(tests, pre_cleanups_then_children_then_cleanups, 0, 2);
    tcase_add_test(tests, a_cleared_pool_keeps_its_place);
    tcase_add_test(tests, a_child_made_by_a_pre_cleanup_dies_in_the_same_teardown);
    tcase_add_test(tests, a_child_made_by_a_cleanup_survives_a_clear);
    tcase_add_loop_test(tests, a_cleanup_may_clear_its_own_pool, 0, 2);
    tcase_add_loop_test(tests, kill_takes_the_newest_match_of_each_list, 0, 2);
    tcase_add_loop_test(tests, run_calls_once_whether_registered_or_not, 0, 2);
    tcase_add_test(tests, a_null_pool_has_no_cleanups);
    tcase_add_loop_test(tests, before_exec_child_functions_run_parents_first, 0, 2);
}
