/* Tags and user data. */
#include "api/helpers.h"

enum { MAX_TAG_LENGTH = 63 };

START_TEST(a_tag_is_copied_replaced_and_removed)
{
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_ptr_null(tarn_pool_tag(pool));
    char tag[] = "first";
    ck_assert_int_eq(tarn_pool_set_tag(pool, tag), 0);
    tag[0] = 'F';
    ck_assert_str_eq(tarn_pool_tag(pool), "first");
    ck_assert_ptr_null(tarn_pool_tag(new_pool(pool)));
    ck_assert_int_eq(tarn_pool_set_tag(pool, ""), 0);
    ck_assert_str_eq(tarn_pool_tag(pool), "");
    ck_assert_int_eq(tarn_pool_set_tag(pool, nullptr), 0);
    ck_assert_ptr_null(tarn_pool_tag(pool));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_tag_may_come_from_the_old_one)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool_set_tag(pool, "old request");
    ck_assert_int_eq(tarn_pool_set_tag(pool, tarn_pool_tag(pool)), 0);
    ck_assert_int_eq(tarn_pool_set_tag(pool, tarn_pool_tag(pool) + 4), 0);
    ck_assert_str_eq(tarn_pool_tag(pool), "request");
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_long_tag_is_cut_between_characters)
{
    static const char *const characters[] = {"x", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x8C\x8A"};
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t i = 0; i < COUNT_OF(characters); i++)
        for (int padding = 0; padding < 2 * MAX_TAG_LENGTH; padding++) {
            const char *const tag = tarn_sprintf(pool, "%*s%s", padding, "", characters[i]);
            size_t expected = strlen(tag);
            if (expected > MAX_TAG_LENGTH)
                expected = padding < MAX_TAG_LENGTH ? (size_t)padding : MAX_TAG_LENGTH;
            ck_assert_int_eq(tarn_pool_set_tag(pool, tag), 0);
            ck_assert_uint_eq(strlen(tarn_pool_tag(pool)), expected);
            ck_assert_mem_eq(tarn_pool_tag(pool), tag, expected);
        }
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_tag_stays_at_its_address_through_a_clear)
{
    tarn_pool *const pool = new_pool(nullptr);
    use_memory(pool, MIB, 100);
    tarn_pool_set_tag(pool, "connection");
    const char *const tag = tarn_pool_tag(pool);
    tarn_pool_clear(pool);
    use_memory(pool, MIB, 100);
    ck_assert_str_eq(tag, "connection");
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(a_new_pool_has_nothing_of_a_dead_one)
{
    tarn_pool *const root = new_pool(nullptr);
    for (size_t life = 0; life < 100; life++) {
        tarn_pool *const pool = new_pool(root);
        ck_assert_ptr_null(tarn_pool_tag(pool));
        ck_assert_ptr_null(tarn_pool_data(pool, "key"));
        ck_assert_ptr_null(tarn_alloc(pool, SIZE_MAX));
        filled(pool, 100 * KIB, 1);
        tarn_pool_set_tag(pool, "tag");
        tarn_pool_set_data(pool, "key", pool);
        tarn_pool_set_oom_handler(pool, record_oom);
        tarn_pool_set_limit(pool, 0);
        tarn_pool_destroy(pool);
    }
    ck_assert_uint_eq(oom_record.calls, 0);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(data_is_stored_under_a_copy_of_its_key)
{
    int values[3];
    tarn_pool *const pool = new_pool(nullptr);
    char key[] = "key";
    ck_assert_ptr_null(tarn_pool_data(pool, key));
    ck_assert_int_eq(tarn_pool_set_data(pool, key, &values[0]), 0);
    ck_assert_int_eq(tarn_pool_set_data(pool, "", &values[1]), 0);
    key[0] = 'K';
    ck_assert_ptr_eq(tarn_pool_data(pool, "key"), &values[0]);
    ck_assert_ptr_eq(tarn_pool_data(pool, ""), &values[1]);
    ck_assert_ptr_null(tarn_pool_data(pool, key));
    ck_assert_ptr_null(tarn_pool_data(pool, "ke"));
    ck_assert_ptr_null(tarn_pool_data(pool, "keys"));
    ck_assert_ptr_null(tarn_pool_data(new_pool(pool), "key"));

    ck_assert_int_eq(tarn_pool_set_data(pool, "key", &values[2]), 0);
    ck_assert_ptr_eq(tarn_pool_data(pool, "key"), &values[2]);
    ck_assert_int_eq(tarn_pool_set_data(pool, "key", nullptr), 0);
    ck_assert_ptr_null(tarn_pool_data(pool, "key"));
    tarn_pool_destroy(pool);
}
END_TEST

START_TEST(many_keys_are_kept_apart_until_a_clear)
{
    enum { KEYS = 2000 };
    static char *keys[KEYS];
    tarn_pool *const root = new_pool(nullptr);
    tarn_pool *const pool = new_pool(root);
    for (int i = 0; i < KEYS; i++) {
        keys[i] = tarn_sprintf(root, "%0*d", i % 300, i);
        REQUIRE(tarn_pool_set_data(pool, keys[i], keys[i]) == 0);
    }
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE(tarn_pool_data(pool, keys[i]) == keys[i]);
    tarn_pool_clear(pool);
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE(tarn_pool_data(pool, keys[i]) == nullptr);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(setting_again_takes_no_more_memory)
{
    tarn_pool *const pool = new_pool(nullptr);
    for (size_t i = 0; i < 100000; i++) {
        REQUIRE(tarn_pool_set_data(pool, "state", pool) == 0);
        REQUIRE(tarn_pool_set_tag(pool, i % 2 ? "reading" : "writing the response") == 0);
    }
    ck_assert_uint_lt(test_pool_stats(pool).held_bytes, 16 * KIB);
    tarn_pool_destroy(pool);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("attachments");
    ADD_CASE(suite, "tags", nullptr, a_tag_is_copied_replaced_and_removed,
             a_tag_may_come_from_the_old_one, a_long_tag_is_cut_between_characters,
             a_tag_stays_at_its_address_through_a_clear, a_new_pool_has_nothing_of_a_dead_one);
    ADD_CASE(suite, "data", nullptr, data_is_stored_under_a_copy_of_its_key,
             many_keys_are_kept_apart_until_a_clear, setting_again_takes_no_more_memory);
    return suite;
}
