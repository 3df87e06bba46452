/* The tree: creation, ancestry, clearing and reparenting. */
#include "api/helpers.h"

static tarn_pool *noted_pool(tarn_pool *parent, const char *name)
{
    tarn_pool *const pool = new_pool(parent);
    defer_note(pool, name);
    return pool;
}

START_TEST(parents_and_ancestors)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const child = new_pool(root);
    tarn_pool *const sibling = new_pool(root);
    tarn_pool *const grandchild = new_pool(child);

    ck_assert_ptr_null(tarn_pool_parent(root));
    ck_assert_ptr_eq(tarn_pool_parent(sibling), root);
    ck_assert_ptr_eq(tarn_pool_parent(grandchild), child);
    ck_assert(tarn_pool_is_ancestor(root, grandchild));
    ck_assert(tarn_pool_is_ancestor(child, child));
    ck_assert(tarn_pool_is_ancestor(nullptr, root));
    ck_assert(!tarn_pool_is_ancestor(grandchild, root));
    ck_assert(!tarn_pool_is_ancestor(sibling, grandchild));
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(destroying_null_does_nothing)
{
    tarn_pool *const pool = noted_pool(nullptr, "a");
    tarn_pool_destroy(nullptr);
    ck_assert_str_eq(journal(), "");
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(any_sibling_can_leave_first)
{
    static const char *const names[] = {"a", "b", "c"};
    static const char *const expected[] = {"acb", "bca", "cba"};
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *children[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        children[i] = noted_pool(root, names[i]);
    tarn_pool_destroy(children[_i]);
    tarn_pool_destroy(root);
    ck_assert_str_eq(journal(), expected[_i]);
}
END_TEST

/* A search for each sibling would take some 10^11 steps. */
START_TEST(unlinking_takes_constant_time)
{
    enum { CHILDREN = 500000 };
    static tarn_pool *children[CHILDREN];
    tarn_pool *const root = new_pool(nullptr);
    for (size_t i = 0; i < CHILDREN; i++)
        children[i] = new_pool(root);
    for (size_t i = 0; i < CHILDREN / 2; i++) {
        tarn_pool_destroy(children[CHILDREN / 2 + i]);
        tarn_pool_destroy(children[i]);
    }
    ck_assert_uint_eq(test_pool_stats(root).pools, 1);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_cleared_pool_keeps_its_identity)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const pool = new_pool_with(root, allocator);
    use_memory(pool, 100 * KIB, 100);
    ck_assert_int_eq(tarn_pool_set_tag(pool, "kept"), 0);
    ck_assert_int_eq(tarn_pool_set_oom_handler(pool, record_oom), 0);
    ck_assert_int_eq(tarn_pool_set_limit(pool, 4 * MIB), 0);
    ck_assert_int_eq(tarn_pool_set_data(pool, "dropped", pool), 0);
    const char *const uuid = tarn_strdup(root, tarn_pool_uuid(pool));

    tarn_pool_clear(pool);
    use_memory(pool, 100 * KIB, 100);
    ck_assert_ptr_eq(tarn_pool_parent(pool), root);
    ck_assert_str_eq(tarn_pool_tag(pool), "kept");
    ck_assert_str_eq(tarn_pool_uuid(pool), uuid);
    ck_assert_ptr_eq(tarn_pool_allocator(pool), allocator);
    ck_assert_ptr_null(tarn_pool_data(pool, "dropped"));
    REQUIRE_FAILS(tarn_alloc(pool, 4 * MIB), nullptr, ENOMEM);
    ck_assert_uint_eq(oom_record.calls, 1);
    tarn_pool_destroy(root);
    tarn_allocator_destroy(allocator);
}
END_TEST

START_TEST(a_cleared_pool_keeps_its_place_among_siblings)
{
    tarn_pool *const root = new_pool(nullptr);
    noted_pool(root, "a");
    tarn_pool *const middle = new_pool(root);
    noted_pool(root, "c");
    tarn_pool_clear(middle);
    defer_note(middle, "b");
    tarn_pool_destroy(root);
    ck_assert_str_eq(journal(), "cba");
}
END_TEST

START_TEST(clearing_ends_each_life_once)
{
    tarn_pool *const root = noted_pool(nullptr, "r");
    noted_pool(noted_pool(root, "c"), "g");
    tarn_pool_clear(root);
    tarn_pool_clear(root);
    noted_pool(root, "n");
    tarn_pool_destroy(root);
    ck_assert_str_eq(journal(), "gcrn");
}
END_TEST

START_TEST(a_moved_subtree_lives_as_long_as_its_new_parent)
{
    tarn_pool *const from = noted_pool(nullptr, "f");
    tarn_pool *const to = noted_pool(nullptr, "t");
    tarn_pool *const moved = noted_pool(from, "m");
    const void *const memory = filled(noted_pool(moved, "c"), 10 * KIB, 'x');
    noted_pool(to, "s");

    ck_assert_int_eq(tarn_pool_reparent(moved, to), 0);
    ck_assert_ptr_eq(tarn_pool_parent(moved), to);
    tarn_pool_destroy(from);
    use_memory(to, 100 * KIB, KIB);
    ck_assert(is_filled(memory, 10 * KIB, 'x'));
    tarn_pool_destroy(to);
    ck_assert_str_eq(journal(), "fcmst");
}
END_TEST

START_TEST(a_pool_can_become_a_root_and_a_child_again)
{
    tarn_pool *const first = noted_pool(nullptr, "1");
    tarn_pool *const pool = noted_pool(first, "p");
    ck_assert_int_eq(tarn_pool_reparent(pool, nullptr), 0);
    ck_assert_int_eq(tarn_pool_reparent(pool, nullptr), 0);
    ck_assert_ptr_null(tarn_pool_parent(pool));
    tarn_pool_destroy(first);

    tarn_pool *const second = noted_pool(nullptr, "2");
    ck_assert_int_eq(tarn_pool_reparent(pool, second), 0);
    tarn_pool_destroy(second);
    ck_assert_str_eq(journal(), "1p2");
}
END_TEST

START_TEST(moving_to_the_same_parent_makes_the_newest_child)
{
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const oldest = noted_pool(root, "a");
    noted_pool(root, "b");
    ck_assert_int_eq(tarn_pool_reparent(oldest, root), 0);
    tarn_pool_destroy(root);
    ck_assert_str_eq(journal(), "ab");
}
END_TEST

START_TEST(a_cycle_is_refused)
{
    tarn_pool *const root = noted_pool(nullptr, "r");
    tarn_pool *const pool = noted_pool(root, "p");
    tarn_pool *const child = noted_pool(pool, "c");
    tarn_pool *const grandchild = noted_pool(child, "g");
    noted_pool(root, "s");
    REQUIRE_FAILS(tarn_pool_reparent(pool, pool), -1, EINVAL);
    REQUIRE_FAILS(tarn_pool_reparent(pool, child), -1, EINVAL);
    REQUIRE_FAILS(tarn_pool_reparent(root, grandchild), -1, EINVAL);
    ck_assert_ptr_eq(tarn_pool_parent(pool), root);
    tarn_pool_destroy(root);
    ck_assert_str_eq(journal(), "sgcpr");
}
END_TEST

START_TEST(a_moved_pool_keeps_its_allocator_and_handler)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const from = new_pool_with(nullptr, allocator);
    tarn_allocator_set_owner(allocator, from);
    tarn_pool_set_oom_handler(from, record_oom);
    tarn_pool *const moved = new_pool(from);
    tarn_pool *const to = new_pool(nullptr);
    ck_assert_int_eq(tarn_pool_reparent(moved, to), 0);
    tarn_pool_destroy(from);

    ck_assert_ptr_eq(tarn_pool_allocator(moved), allocator);
    use_memory(moved, 100 * KIB, KIB);
    REQUIRE_FAILS(tarn_alloc(moved, SIZE_MAX), nullptr, ENOMEM);
    ck_assert_uint_eq(oom_record.calls, 1);
    tarn_pool_destroy(to);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("tree");
    TCase *const shape =
        ADD_CASE(suite, "shape", nullptr, parents_and_ancestors, destroying_null_does_nothing);
    tcase_add_loop_test(shape, any_sibling_can_leave_first, 0, 3);
    ADD_CASE(suite, "wide", TAG_SLOW, unlinking_takes_constant_time);
    ADD_CASE(suite, "clear", nullptr, a_cleared_pool_keeps_its_identity,
             a_cleared_pool_keeps_its_place_among_siblings, clearing_ends_each_life_once);
    ADD_CASE(suite, "reparent", nullptr, a_moved_subtree_lives_as_long_as_its_new_parent,
             a_pool_can_become_a_root_and_a_child_again,
             moving_to_the_same_parent_makes_the_newest_child, a_cycle_is_refused,
             a_moved_pool_keeps_its_allocator_and_handler);
    return suite;
}
