/* The order of a teardown, and what its callbacks may do. Each test runs three times: the pool is
 * cleared, destroyed, or destroyed with its parent. */
#include "api/helpers.h"

enum ending { BY_CLEAR, BY_DESTROY, BY_PARENT, ENDINGS };

static tarn_pool *parent;
static tarn_pool *pool;
static tarn_cleanup *handle;

static void make_pool(void)
{
    parent = new_pool(nullptr);
    pool = new_pool(parent);
}

static void end_pool_expecting(int ending, const char *expected)
{
    if (ending == BY_DESTROY)
        tarn_pool_destroy(pool);
    else
        tarn_pool_clear(ending == BY_CLEAR ? pool : parent);
    ck_assert_str_eq(journal(), expected);
    tarn_pool_destroy(parent);
    ck_assert_str_eq(journal(), expected);
}

START_TEST(pre_cleanups_then_children_then_cleanups)
{
    defer_note(pool, "8");
    defer_pre_note(pool, "2");
    tarn_pool *const older = new_pool(pool);
    defer_note(older, "6");
    defer_note(new_pool(older), "5");
    defer_pre_note(older, "4");
    defer_note(new_pool(pool), "3");
    defer_pre_note(pool, "1");
    defer_note(pool, "7");
    end_pool_expecting(_i, "12345678");
}
END_TEST

static void read_attachments(void *memory)
{
    tarn_pool *const scratch = new_pool(nullptr);
    use_memory(scratch, MIB, KIB);
    tarn_pool_destroy(scratch);
    ck_assert(is_filled(memory, 100 * KIB, 'x'));
    ck_assert_ptr_eq(tarn_pool_data(pool, "key"), memory);
    ck_assert_str_eq(tarn_pool_tag(pool), "tag");
    ck_assert_ptr_eq(tarn_pool_parent(pool), parent);
    note("r");
}

START_TEST(the_pool_is_whole_in_every_callback)
{
    void *const memory = filled(pool, 100 * KIB, 'x');
    tarn_pool_set_data(pool, "key", memory);
    tarn_pool_set_tag(pool, "tag");
    defer(pool, read_attachments, memory);
    defer_pre(pool, read_attachments, memory);
    defer(new_pool(pool), read_attachments, memory);
    end_pool_expecting(_i, "rrr");
}
END_TEST

static void allocate_and_register(void *text)
{
    use_memory(pool, 200 * KIB, 100);
    use_memory(pool, MIB, MIB);
    defer_note(pool, tarn_strdup(pool, text));
}

START_TEST(a_cleanup_added_meanwhile_runs_next)
{
    defer_note(pool, "3");
    defer(pool, allocate_and_register, "2");
    defer_note(pool, "1");
    end_pool_expecting(_i, "123");
}
END_TEST

static void register_pre(void *text)
{
    defer_pre_note(pool, text);
}

START_TEST(a_pre_cleanup_added_in_any_phase_runs)
{
    defer(pool, register_pre, "x");
    defer(new_pool(pool), register_pre, "x");
    defer_pre(pool, register_pre, "1");
    end_pool_expecting(_i, "1xx");
}
END_TEST

static void make_child(void *text)
{
    defer_note(new_pool(pool), text);
}

START_TEST(a_child_made_in_any_phase_is_destroyed)
{
    defer(pool, make_child, "3");
    defer(new_pool(pool), make_child, "2");
    defer_pre(pool, make_child, "1");
    end_pool_expecting(_i, "123");
}
END_TEST

static void make_generation(void *remaining)
{
    if (--*(size_t *)remaining == 0)
        note("last");
    else
        defer(new_pool(pool), make_generation, remaining);
}

START_TEST(callbacks_can_prolong_a_teardown)
{
    size_t remaining = 100000;
    defer(pool, make_generation, &remaining);
    end_pool_expecting(_i, "last");
}
END_TEST

/* Cancels `handle` before and after registering, which is when a record might be used again. */
static void cancel_around_registering(void *text)
{
    tarn_cleanup_cancel(pool, handle);
    for (int i = 0; i < 3; i++) {
        defer_note(pool, text);
        tarn_cleanup_cancel(pool, handle);
    }
}

START_TEST(a_callback_may_cancel_itself)
{
    defer_note(pool, "z");
    handle = defer(pool, cancel_around_registering, "n");
    end_pool_expecting(_i, "nnnz");
}
END_TEST

START_TEST(a_callback_may_cancel_one_that_has_run)
{
    defer(pool, cancel_around_registering, "n");
    handle = defer_note(pool, "a");
    end_pool_expecting(_i, "annn");
}
END_TEST

START_TEST(a_callback_may_cancel_a_pre_cleanup_that_has_run)
{
    handle = defer_pre_note(pool, "a");
    defer(pool, cancel_around_registering, "n");
    end_pool_expecting(_i, "annn");
}
END_TEST

static void cancel_cleanup(void *cleanup)
{
    tarn_cleanup_cancel(pool, cleanup);
}

static void run_cleanup(void *cleanup)
{
    tarn_cleanup_run(pool, cleanup);
}

START_TEST(a_callback_may_cancel_or_run_one_that_is_waiting)
{
    tarn_cleanup *const early = defer_note(pool, "1");
    tarn_cleanup *const distant = defer_note(pool, "never");
    defer_note(pool, "2");
    defer(pool, cancel_cleanup, defer_note(pool, "never"));
    defer(pool, run_cleanup, early);
    defer(new_pool(pool), cancel_cleanup, distant);
    end_pool_expecting(_i, "12");
}
END_TEST

static void clear_pool(void *other)
{
    tarn_pool_clear(other);
}

START_TEST(a_callback_may_end_its_siblings)
{
    tarn_pool *const cleared = new_pool(pool);
    defer_note(cleared, "2");
    defer_note(new_pool(pool), "4");
    tarn_pool *const next = new_pool(pool);
    defer_note(next, "1");
    tarn_pool *const newest = new_pool(pool);
    defer_note(newest, "3");
    defer(newest, clear_pool, cleared);
    defer(newest, destroy_pool, next);
    end_pool_expecting(_i, "1234");
}
END_TEST

START_TEST(a_pre_cleanup_may_destroy_children_and_strangers)
{
    tarn_pool *const child = new_pool(pool);
    tarn_pool *const stranger = new_pool(nullptr);
    defer_note(child, "2");
    defer_note(stranger, "1");
    defer_note(new_pool(pool), "3");
    defer(child, destroy_pool, stranger);
    defer_pre(pool, destroy_pool, child);
    end_pool_expecting(_i, "123");
}
END_TEST

static void detach(void *child)
{
    ck_assert_int_eq(tarn_pool_reparent(child, nullptr), 0);
}

START_TEST(a_callback_may_rescue_a_child)
{
    tarn_pool *const first = new_pool(pool);
    tarn_pool *const second = new_pool(pool);
    defer_note(first, "1");
    defer_note(second, "2");
    defer_pre(pool, detach, first);
    defer(new_pool(pool), detach, second);
    end_pool_expecting(_i, "");
    tarn_pool_destroy(first);
    tarn_pool_destroy(second);
    ck_assert_str_eq(journal(), "12");
}
END_TEST

static void try_to_escape(void *child)
{
    REQUIRE_FAILS(tarn_pool_reparent(child, nullptr), -1, EBUSY);
    note("stayed");
}

START_TEST(a_dying_child_cannot_escape)
{
    tarn_pool *const child = new_pool(pool);
    defer(child, try_to_escape, child);
    end_pool_expecting(_i, "stayed");
}
END_TEST

static void *use_every_tier(void *unused)
{
    tarn_pool *const sibling = new_pool(parent);
    use_memory(sibling, MIB, KIB);
    tarn_pool_destroy(sibling);
    tarn_heap_trim();
    test_pool_stats(nullptr);
    return unused;
}

static void wait_for_another_thread(void *text)
{
    run_in_thread(use_every_tier, nullptr);
    use_every_tier(nullptr);
    note(text);
}

START_TEST(no_lock_is_held_across_a_callback)
{
    defer_pre(pool, wait_for_another_thread, "1");
    defer(new_pool(pool), wait_for_another_thread, "2");
    defer(pool, wait_for_another_thread, "3");
    end_pool_expecting(_i, "123");
}
END_TEST

Suite *test_suite(void)
{
    const TTest *const tests[] = {
        pre_cleanups_then_children_then_cleanups,
        the_pool_is_whole_in_every_callback,
        a_cleanup_added_meanwhile_runs_next,
        a_pre_cleanup_added_in_any_phase_runs,
        a_child_made_in_any_phase_is_destroyed,
        callbacks_can_prolong_a_teardown,
        a_callback_may_cancel_itself,
        a_callback_may_cancel_one_that_has_run,
        a_callback_may_cancel_a_pre_cleanup_that_has_run,
        a_callback_may_cancel_or_run_one_that_is_waiting,
        a_callback_may_end_its_siblings,
        a_pre_cleanup_may_destroy_children_and_strangers,
        a_callback_may_rescue_a_child,
        a_dying_child_cannot_escape,
        no_lock_is_held_across_a_callback,
    };
    Suite *const suite = suite_create("teardown");
    TCase *const endings = ADD_CASE(suite, "endings", nullptr, nullptr);
    tcase_add_checked_fixture(endings, make_pool, require_nothing_held);
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tcase_add_loop_test(endings, tests[i], 0, ENDINGS);
    return suite;
}
