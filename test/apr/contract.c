/* What APR's pools do. The same tests run on libapr's own pools and on the drop-in. This file has
 * the tree, initialisation, user data and threads. */
#include "apr/fixture.h"

#include <apr_thread_proc.h>
#include <stdatomic.h>

START_TEST(the_global_pool_is_the_parent_of_roots)
{
    apr_pool_t *const global = apr_pool_parent_get(root);
    apr_pool_t *const child = child_of(root);
    ck_assert_ptr_nonnull(global);
    ck_assert_ptr_null(apr_pool_parent_get(global));
    ck_assert_ptr_eq(apr_allocator_owner_get(apr_pool_allocator_get(child)), global);
    ck_assert_ptr_nonnull(apr_allocator_mutex_get(apr_pool_allocator_get(global)));
    ck_assert(apr_pool_is_ancestor(global, child) && apr_pool_is_ancestor(child, child));
    ck_assert(apr_pool_is_ancestor(nullptr, child));
    ck_assert(!apr_pool_is_ancestor(child, root) && !apr_pool_is_ancestor(child, nullptr));
}
END_TEST

START_TEST(initialisation_is_counted_and_can_start_again)
{
    defer(root, 'a');
    ck_assert_int_eq(apr_pool_initialize(), APR_SUCCESS);
    apr_pool_terminate();
    ck_assert_str_eq(take_log(), "");
    apr_pool_terminate();
    ck_assert_str_eq(take_log(), "a");
    apr_pool_terminate();

    apr_pool_t *pool;
    apr_allocator_t *allocator;
    ck_assert_int_eq(apr_pool_create_unmanaged(&pool), APR_ENOPOOL);
    ck_assert_int_eq(apr_allocator_create(&allocator), APR_SUCCESS);
    apr_allocator_destroy(allocator);

    ck_assert_int_eq(apr_pool_initialize(), APR_SUCCESS);
    defer(child_of(nullptr), 'b');
    apr_pool_terminate();
    ck_assert_str_eq(take_log(), "b");
}
END_TEST

START_TEST(an_unmanaged_pool_inherits_nothing_and_outlives_termination)
{
    apr_pool_abort_set(note_abort, apr_pool_parent_get(root));
    apr_pool_t *pool;
    ck_assert_int_eq(apr_pool_create_unmanaged(&pool), APR_SUCCESS);
    ck_assert_ptr_null(apr_pool_parent_get(pool));
    ck_assert(!apr_pool_abort_get(pool));
    ck_assert_ptr_eq(apr_allocator_owner_get(apr_pool_allocator_get(pool)), pool);
    defer(pool, 'a');
    apr_terminate();
    defer(child_of(pool), 'b');
    apr_pool_destroy(pool);
    ck_assert_str_eq(take_log(), "ba");
}
END_TEST

START_TEST(the_abort_function_is_copied_at_creation)
{
    apr_pool_t *const earlier = child_of(root);
    apr_pool_abort_set(note_abort, root);
    ck_assert(!apr_pool_abort_get(earlier));
    ck_assert(apr_pool_abort_get(child_of(root)) == note_abort);
}
END_TEST

START_TEST(the_old_and_debug_names_work)
{
    apr_pool_t *pools[4];
    ck_assert(!apr_pool_create_ex_debug(&pools[0], root, note_abort, nullptr, "here"));
    ck_assert(!apr_pool_create_unmanaged_ex_debug(&pools[1], note_abort, nullptr, "here"));
    ck_assert(!apr_pool_create_core_ex_debug(&pools[2], note_abort, nullptr, "here"));
    ck_assert(!apr_pool_create_core_ex(&pools[3], note_abort, nullptr));
    for (size_t i = 0; i < 4; i++) {
        ck_assert_ptr_eq(apr_pool_parent_get(pools[i]), i == 0 ? root : nullptr);
        ck_assert(apr_pool_abort_get(pools[i]) == note_abort);
        memset(apr_palloc_debug(pools[i], 8, "here"), 1, 8);
        defer(pools[i], 'a');
        apr_pool_clear_debug(pools[i], "here");
        ck_assert_mem_eq(apr_pcalloc_debug(pools[i], 8, "here"), "\0\0\0\0\0\0\0", 8);
        defer(pools[i], 'b');
        apr_pool_destroy_debug(pools[i], "here");
        ck_assert_str_eq(take_log(), "ab");
    }
}
END_TEST

static void *data_of(apr_pool_t *pool, const char *key)
{
    void *data = &data;
    ck_assert_int_eq(apr_pool_userdata_get(&data, key, pool), APR_SUCCESS);
    return data;
}

START_TEST(user_data_is_per_pool_and_goes_at_a_clear)
{
    char key[] = "one";
    apr_pool_userdata_set(letter('a'), key, note, root);
    key[0] = 'x';
    apr_pool_userdata_setn(letter('b'), "two", nullptr, root);
    ck_assert_ptr_eq(data_of(root, "one"), letter('a'));
    ck_assert_ptr_null(data_of(child_of(root), "one"));

    apr_pool_userdata_setn(letter('c'), "one", note, root);
    apr_pool_userdata_set(nullptr, "two", nullptr, root);
    ck_assert_ptr_eq(data_of(root, "one"), letter('c'));
    ck_assert_ptr_null(data_of(root, "two"));

    apr_pool_clear(root);
    ck_assert_str_eq(take_log(), "ca");
    ck_assert_ptr_null(data_of(root, "one"));
}
END_TEST

enum { THREAD_COUNT = 4, CHILDREN_PER_THREAD = 5000 };

static apr_pool_t *shared_parent;
static atomic_int cleanups_run;

static apr_status_t count(void *data)
{
    (void)data;
    cleanups_run++;
    return APR_SUCCESS;
}

/* Leaves every other child to the parent's teardown. */
static void *make_children(apr_thread_t *thread, void *data)
{
    (void)data;
    for (int i = 0; i < CHILDREN_PER_THREAD; i++) {
        apr_pool_t *const pool = i % 3 ? child_of(shared_parent) : owner_under(shared_parent, 0);
        apr_pool_cleanup_register(pool, nullptr, count, apr_pool_cleanup_null);
        if (i % 2)
            apr_pool_destroy(pool);
    }
    apr_thread_exit(thread, APR_SUCCESS);
    return nullptr;
}

START_TEST(threads_share_a_parent_whose_allocator_has_a_mutex)
{
    shared_parent = _i ? owner_under(root, true) : apr_pool_parent_get(root);
    cleanups_run = 0;
    apr_thread_t *threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert(!apr_thread_create(&threads[i], nullptr, make_children, nullptr, root));
    for (int i = 0; i < CHILDREN_PER_THREAD; i++)
        memset(apr_palloc(shared_parent, 100), 1, 100);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert(!apr_thread_join(&(apr_status_t){}, threads[i]));
    ck_assert_int_eq(cleanups_run, THREAD_COUNT * CHILDREN_PER_THREAD / 2);
    apr_terminate();
    ck_assert_int_eq(cleanups_run, THREAD_COUNT * CHILDREN_PER_THREAD);
}
END_TEST

/* Leaves a pool for another thread, and destroys the one that it finds. */
static void *swap_roots(apr_thread_t *thread, void *place)
{
    (void)thread;
    for (int i = 0; i < CHILDREN_PER_THREAD; i++) {
        apr_allocator_t *const allocator = apr_pool_allocator_get(root);
        apr_pool_t *pool;
        if (apr_pool_create_unmanaged_ex(&pool, nullptr, i % 2 ? allocator : nullptr) !=
            APR_SUCCESS)
            ck_abort_msg("no pool");
        apr_pool_cleanup_register(pool, nullptr, count, apr_pool_cleanup_null);
        apr_pool_destroy(atomic_exchange((apr_pool_t * _Atomic *)place, pool));
    }
    return nullptr;
}

START_TEST(any_thread_may_destroy_an_unmanaged_pool)
{
    apr_pool_t *_Atomic place = child_of(root);
    cleanups_run = 0;
    apr_thread_t *threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert(!apr_thread_create(&threads[i], nullptr, swap_roots, (void *)&place, root));
    for (size_t i = 0; i < THREAD_COUNT; i++)
        ck_assert(!apr_thread_join(&(apr_status_t){}, threads[i]));
    apr_pool_destroy(place);
    ck_assert_int_eq(cleanups_run, THREAD_COUNT * CHILDREN_PER_THREAD);
}
END_TEST

static void *make_one_child(apr_thread_t *thread, void *name)
{
    (void)thread;
    defer(child_of(shared_parent), (char)(uintptr_t)name);
    return nullptr;
}

START_TEST(children_of_different_threads_die_newest_first)
{
    shared_parent = child_of(root);
    for (const char *name = "ace"; *name; name++) {
        apr_thread_t *thread;
        ck_assert(!apr_thread_create(&thread, nullptr, make_one_child, letter(*name), root));
        ck_assert(!apr_thread_join(&(apr_status_t){}, thread));
        defer(child_of(shared_parent), (char)(*name + 1));
    }
    apr_pool_destroy(shared_parent);
    ck_assert_str_eq(take_log(), "fedcba");
}
END_TEST

Suite *test_suite(void)
{
    skip_if_libapr_is_refused();
    Suite *const suite = suite_create("APR's contract");
    TCase *const tree = add_case(suite, "tree");
    tcase_add_test(tree, the_global_pool_is_the_parent_of_roots);
    tcase_add_test(tree, initialisation_is_counted_and_can_start_again);
    tcase_add_test(tree, an_unmanaged_pool_inherits_nothing_and_outlives_termination);
    tcase_add_test(tree, the_abort_function_is_copied_at_creation);
    tcase_add_test(tree, the_old_and_debug_names_work);
    tcase_add_test(tree, user_data_is_per_pool_and_goes_at_a_clear);
    TCase *const threads = add_case(suite, "threads");
    tcase_add_loop_test(threads, threads_share_a_parent_whose_allocator_has_a_mutex, 0, 2);
    tcase_add_test(threads, any_thread_may_destroy_an_unmanaged_pool);
    tcase_add_test(threads, children_of_different_threads_die_newest_first);
    add_cleanup_cases(suite);
    add_memory_cases(suite);
    add_process_cases(suite);
    return suite;
}
