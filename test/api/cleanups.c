/* Registering, cancelling and running cleanups outside a teardown. */
#include "api/helpers.h"

/* Most tests run once with each. */
static tarn_cleanup *(*const register_note[])(tarn_pool *pool, const char *text) = {defer_note,
                                                                                    defer_pre_note};

START_TEST(any_subset_can_be_cancelled_in_either_order)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    enum { COUNT = COUNT_OF(names), OLDEST_FIRST = 1 << COUNT };
    tarn_pool *const pool = new_pool(nullptr);
    for (unsigned choice = 0; choice < 2 * OLDEST_FIRST; choice++) {
        tarn_cleanup *handles[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            handles[i] = register_note[_i](pool, names[i]);
        for (size_t turn = 0; turn < COUNT; turn++) {
            const size_t i = choice & OLDEST_FIRST ? turn : COUNT - 1 - turn;
            if (choice & 1U << i)
                tarn_cleanup_cancel(pool, handles[i]);
        }
        register_note[_i](pool, "+");

        const char *event = journal() + strlen(journal());
        tarn_pool_clear(pool);
        ck_assert_int_eq(*event++, '+');
        for (size_t i = COUNT; i-- > 0;)
            if (!(choice & 1U << i))
                ck_assert_int_eq(*event++, *names[i]);
        ck_assert_str_eq(event, "");
    }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_cleanup_that_was_run_does_not_run_again)
{
    tarn_pool *const pool = new_pool(nullptr);
    register_note[_i](pool, "a");
    tarn_cleanup *const middle = register_note[_i](pool, "b");
    register_note[_i](pool, "c");
    tarn_cleanup_run(pool, register_note[_i](pool, "d"));
    tarn_cleanup_run(pool, middle);
    ck_assert_str_eq(journal(), "db");
    tarn_pool_destroy(pool);
    ck_assert_str_eq(journal(), "dbca");
}
END_TEST

START_TEST(equal_cleanups_have_handles_of_their_own)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_cleanup *const first = register_note[_i](pool, "x");
    register_note[_i](pool, "-");
    register_note[_i](pool, "x");
    tarn_cleanup_cancel(pool, first);
    tarn_pool_destroy(pool);
    ck_assert_str_eq(journal(), "x-");
}
END_TEST

/* Long enough for cancelled records to be collected and used again many times. */
START_TEST(survivors_keep_their_order_among_reused_records)
{
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    tarn_pool *const pool = new_pool(nullptr);
    tarn_cleanup *previous = nullptr;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t turn = 0; turn < 1000; turn++) {
            tarn_cleanup *const next = register_note[turn % 2](pool, "cancelled");
            tarn_cleanup_cancel(pool, previous);
            previous = next;
        }
        register_note[_i](pool, names[i]);
    }
    tarn_cleanup_cancel(pool, previous);
    ck_assert_uint_eq(test_pool_stats(pool).cleanups, COUNT_OF(names));
    tarn_pool_destroy(pool);
    ck_assert_str_eq(journal(), "edcba");
}
END_TEST

START_TEST(null_handles_are_ignored)
{
    tarn_pool *const pool = new_pool(nullptr);
    defer_note(pool, "a");
    tarn_cleanup_cancel(pool, nullptr);
    tarn_cleanup_run(pool, nullptr);
    ck_assert_str_eq(journal(), "");
    tarn_pool_destroy(pool);
    ck_assert_str_eq(journal(), "a");
}
END_TEST

struct own_cleanup {
    tarn_pool *pool;
    tarn_cleanup *handle;
};

static void register_then_cancel_self(void *data)
{
    const struct own_cleanup *const own = data;
    defer_note(own->pool, "new");
    tarn_cleanup_cancel(own->pool, own->handle);
}

START_TEST(a_cleanup_that_is_run_early_may_cancel_itself)
{
    struct own_cleanup own = {.pool = new_pool(nullptr)};
    own.handle = defer(own.pool, register_then_cancel_self, &own);
    tarn_cleanup_run(own.pool, own.handle);
    defer_note(own.pool, "newer ");
    tarn_pool_destroy(own.pool);
    ck_assert_str_eq(journal(), "newer new");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("cleanups");
    TCase *const handles = ADD_CASE(suite, "handles", nullptr, null_handles_are_ignored,
                                    a_cleanup_that_is_run_early_may_cancel_itself);
    const int kinds = COUNT_OF(register_note);
    tcase_add_loop_test(handles, any_subset_can_be_cancelled_in_either_order, 0, kinds);
    tcase_add_loop_test(handles, a_cleanup_that_was_run_does_not_run_again, 0, kinds);
    tcase_add_loop_test(handles, equal_cleanups_have_handles_of_their_own, 0, kinds);
    tcase_add_loop_test(handles, survivors_keep_their_order_among_reused_records, 0, kinds);
    return suite;
}
