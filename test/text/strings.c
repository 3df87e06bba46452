/* Copies of memory and strings. */
#include "support/suite.h"
#include "text/fixture.h"

#include <errno.h>
#include <stdlib.h>

static size_t refused_bytes;

static void note_refusal(tarn_pool *refusing, size_t size)
{
    (void)refusing;
    refused_bytes = size;
}

#define assert_fails(call, error)                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        ck_assert_ptr_null(call);                                                                  \
        ck_assert_int_eq(errno, error);                                                            \
    } while (0)

/* Copies are compared at the end, when one that overran another would show. */
START_TEST(copies_of_every_short_length_are_exact)
{
    enum { LONGEST = 90, WAYS = 4 };
    char text[LONGEST + 1] = "";
    const char *copies[LONGEST][WAYS];
    for (size_t length = 0; length < LONGEST; length++) {
        copies[length][0] = tarn_memdup(pool, text, length + 1);
        copies[length][1] = tarn_strdup(pool, text);
        copies[length][2] = tarn_strndup(pool, text, SIZE_MAX);
        copies[length][3] = tarn_strcat(pool, "", text, "", nullptr);
        ck_assert_uint_eq((uintptr_t)copies[length][0] % alignof(max_align_t), 0);
        text[length] = (char)('!' + length);
    }
    for (size_t length = LONGEST; length-- > 0;) {
        text[length] = '\0';
        for (size_t way = 0; way < WAYS; way++)
            ck_assert_str_eq(copies[length][way], text);
    }
}
END_TEST

START_TEST(long_copies_are_exact_and_can_be_freed)
{
    const char *const text = repeated('a', MIB);
    char *const copies[] = {tarn_memdup(pool, text, MIB + 1), tarn_strdup(pool, text),
                            tarn_strndup(pool, text, MIB),
                            tarn_strcat(pool, "a", text + 1, nullptr)};
    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++) {
        ck_assert_int_eq(strcmp(copies[i], text), 0);
        tarn_free(pool, copies[i], MIB + 1);
    }
}
END_TEST

START_TEST(strndup_reads_no_further_than_asked)
{
    char *const unterminated = malloc(3);
    ck_assert_ptr_nonnull(unterminated);
    memset(unterminated, 'a', 3);
    ck_assert_str_eq(tarn_strndup(pool, unterminated, 3), "aaa");
    ck_assert_str_eq(tarn_strndup(pool, unterminated, 0), "");
    free(unterminated);
}
END_TEST

START_TEST(strcat_takes_any_number_of_arguments)
{
#define FOUR(i) words[i], words[(i) + 1], words[(i) + 2], words[(i) + 3]
#define TWENTY(i) FOUR(i), FOUR((i) + 4), FOUR((i) + 8), FOUR((i) + 12), FOUR((i) + 16)
    enum { MOST = 40 };
    const char *words[MOST] = {nullptr};
    char expected[KIB] = "";
    char *end = expected;
    for (int count = 0; count < MOST; count++) {
        ck_assert_str_eq(tarn_strcat(pool, TWENTY(0), TWENTY(20), nullptr), expected);
        words[count] = tarn_sprintf(pool, "%d,", count);
        end = stpcpy(end, words[count]);
    }
}
END_TEST

START_TEST(short_joins_agree_with_the_function)
{
    enum { MOST = 7 };
    const char *w[MOST] = {nullptr};
    for (int count = 0; count <= MOST; count++) {
        ck_assert_str_eq(tarn_strcat(pool, w[0], "-", w[1], nullptr),
                         (tarn_strcat)(pool, w[0], "-", w[1], nullptr));
        ck_assert_str_eq(tarn_strcat(pool, w[0], w[1], w[2], w[3], w[4], w[5], nullptr),
                         (tarn_strcat)(pool, w[0], w[1], w[2], w[3], w[4], w[5], nullptr));
        ck_assert_str_eq(tarn_strcat(pool, w[0], w[1], w[2], w[3], w[4], w[5], w[6], nullptr),
                         (tarn_strcat)(pool, w[0], w[1], w[2], w[3], w[4], w[5], w[6], nullptr));
        if (count < MOST)
            w[count] = tarn_sprintf(pool, "%0*d", count * 9, count);
    }
    ck_assert_str_eq(tarn_strcat(pool, nullptr), "");
}
END_TEST

static const char *counted(const char *text, int *count)
{
    ++*count;
    return text;
}

START_TEST(strcat_evaluates_each_argument_once)
{
    tarn_pool *const pools[] = {pool, nullptr};
    size_t pools_used = 0;
    int count = 0;
    const char *const joined =
        tarn_strcat(pools[pools_used++], counted("a", &count),
                    tarn_strcat(pool, counted("b", &count), "c", nullptr), nullptr);
    ck_assert_str_eq(joined, "abc");
    ck_assert(pools_used == 1 && count == 2);
}
END_TEST

START_TEST(null_is_refused)
{
    assert_fails(tarn_strdup(pool, nullptr), EINVAL);
    assert_fails(tarn_strndup(pool, nullptr, 0), EINVAL);
    assert_fails(tarn_memdup(pool, nullptr, 1), EINVAL);
    ck_assert_ptr_nonnull(tarn_memdup(pool, nullptr, 0));
}
END_TEST

START_TEST(a_limit_fails_each_copy_cleanly)
{
    const char *const text = repeated('a', MIB);
    tarn_pool *const small = tarn_pool_create(pool);
    tarn_pool_set_oom_handler(small, note_refusal);
    ck_assert_int_eq(tarn_pool_set_limit(small, 64 * KIB), 0);
    assert_fails(tarn_memdup(small, text, MIB), ENOMEM);
    assert_fails(tarn_strdup(small, text), ENOMEM);
    assert_fails(tarn_strndup(small, text, MIB), ENOMEM);
    assert_fails(tarn_strcat(small, text, text, nullptr), ENOMEM);
    ck_assert_uint_eq(refused_bytes, 2 * MIB + 1);
    ck_assert_str_eq(tarn_strcat(small, "still ", "usable", nullptr), "still usable");
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("strings");
    TCase *const cases = tcase_create("cases");
    tcase_add_checked_fixture(cases, create_pool, destroy_pool);
    tcase_add_test(cases, copies_of_every_short_length_are_exact);
    tcase_add_test(cases, long_copies_are_exact_and_can_be_freed);
    tcase_add_test(cases, strndup_reads_no_further_than_asked);
    tcase_add_test(cases, strcat_takes_any_number_of_arguments);
    tcase_add_test(cases, short_joins_agree_with_the_function);
    tcase_add_test(cases, strcat_evaluates_each_argument_once);
    tcase_add_test(cases, null_is_refused);
    tcase_add_test(cases, a_limit_fails_each_copy_cleanly);
    suite_add_tcase(suite, cases);
    return suite;
}
