/* tarn_sprintf gives what snprintf gives. */
#include "support/suite.h"
#include "text/fixture.h"
#include "text/format_case.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <wchar.h>

/* Hides a format from the compiler's checks. */
static const char *unchecked(const char *volatile format)
{
    return format;
}

#define assert_like_snprintf(...)                                                                  \
    do {                                                                                           \
        char expected[KIB];                                                                        \
        const int length = snprintf(expected, sizeof expected, __VA_ARGS__);                       \
        ck_assert(length >= 0 && length < KIB);                                                    \
        ck_assert_mem_eq(tarn_sprintf(pool, __VA_ARGS__), expected, (size_t)length + 1);           \
    } while (0)

START_TEST(random_formats_match_snprintf)
{
    enum { CASES = 20000, CASE_BYTES = 512 };
    unsigned seed = (unsigned)_i;
    for (int i = 0; i < CASES; i++) {
        uint8_t bytes[CASE_BYTES];
        for (size_t k = 0; k < sizeof bytes; k++)
            bytes[k] = (uint8_t)rand_r(&seed);
        const char *const format = format_case_mismatch(pool, bytes, sizeof bytes);
        if (format)
            ck_abort_msg("seed %d, case %d: \"%s\"", _i, i, format);
        if (bytes[CASE_BYTES - 1] == 0)
            tarn_pool_clear(pool);
    }
}
END_TEST

START_TEST(every_small_number_is_right)
{
    for (int number = 0; number <= 10000; number++)
        assert_like_snprintf("%d %d %x", number, -number, (unsigned)number);
}
END_TEST

START_TEST(integers_reach_the_ends_of_their_types)
{
    assert_like_snprintf("%d %i %u %x", INT_MIN, INT_MAX, UINT_MAX, UINT_MAX);
    assert_like_snprintf("%ld %lu %lld %llX", LONG_MIN, ULONG_MAX, LLONG_MIN, ULLONG_MAX);
    assert_like_snprintf("%zd %zu %032lld %01d", -SSIZE_MAX, SIZE_MAX, LLONG_MIN, -1);
}
END_TEST

START_TEST(a_nul_character_does_not_end_the_result)
{
    ck_assert_mem_eq(tarn_sprintf(pool, "a%cb", 0), "a\0b", 4);
    ck_assert_mem_eq(tarn_sprintf(pool, "a%c%.1f", 0, 0.5), "a\0000.5", 6);
}
END_TEST

START_TEST(a_precision_reads_no_further)
{
    char *const unterminated = malloc(3);
    ck_assert_ptr_nonnull(unterminated);
    memset(unterminated, 'a', 3);
    ck_assert_str_eq(tarn_sprintf(pool, "%.3s|%.*s", unterminated, 2, unterminated), "aaa|aa");
    free(unterminated);
}
END_TEST

START_TEST(unusual_formats_match_snprintf)
{
    assert_like_snprintf(unchecked("%2$s %1$d"), 7, "seven");
    assert_like_snprintf(unchecked("%.*2$s"), "seven", 3);
    assert_like_snprintf(unchecked("%*d|%-*s|%.*d"), 5, 1, -4, "a", 3, 2);
    assert_like_snprintf(unchecked("%ls %lc %Lf %jd"), L"wide", (wint_t)'w', 1.5L, INTMAX_MIN);
    assert_like_snprintf(unchecked("%s|%s"), nullptr, "next");
    assert_like_snprintf(unchecked("%.2147483647s"), "all");
    assert_like_snprintf(unchecked(""), 0);
}
END_TEST

START_TEST(any_number_of_conversions_works)
{
#define FOUR "", "a", "bc", "def"
    enum { MOST = 40 };
    char format[KIB];
    char *end = format;
    for (int count = 1; count <= MOST; count++) {
        end = stpcpy(end, "<%2s>");
        for (int repeat = 0; repeat < MOST; repeat++) /* some meet the end of a block */
            assert_like_snprintf(format, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR,
                                 FOUR);
    }
}
END_TEST

START_TEST(results_of_any_length_are_whole)
{
    static const size_t around[] = {2 * KIB, 64 * KIB, 3 * MIB};
    for (size_t length = around[_i] - 3; length < around[_i] + 2; length++) {
        const char *const text = repeated('a', length);
        char *const results[] = {tarn_sprintf(pool, "%s%d", text, 7),
                                 tarn_sprintf(pool, "%s%.0f", text, 7.0)};
        for (size_t i = 0; i < 2; i++) {
            ck_assert_uint_eq(strspn(results[i], "a"), length);
            ck_assert_str_eq(results[i] + length, "7");
            tarn_free(pool, results[i], length + 2);
        }
    }
}
END_TEST

START_TEST(a_long_result_shows_the_callers_errno)
{
    const char *const text = repeated('a', MIB);
    errno = ENOENT;
    const char *const result = tarn_sprintf(pool, unchecked("%s%m"), text);
    ck_assert_str_eq(result + MIB, strerror(ENOENT));
}
END_TEST

START_TEST(errors_of_libc_are_passed_on)
{
    ck_assert_ptr_null(tarn_sprintf(pool, unchecked("%99999999999d"), 1));
    ck_assert_int_eq(errno, EOVERFLOW);
    ck_assert_ptr_null(tarn_sprintf(pool, "%ls", L"\xd800"));
    ck_assert_int_eq(errno, EILSEQ);
    ck_assert_ptr_null(tarn_sprintf(pool, unchecked(nullptr), 0));
    ck_assert_int_eq(errno, EINVAL);
}
END_TEST

START_TEST(a_limit_fails_either_path_cleanly)
{
    const char *const text = repeated('a', MIB);
    tarn_pool *const small = tarn_pool_create(pool);
    ck_assert_int_eq(tarn_pool_set_limit(small, 64 * KIB), 0);
    errno = 0;
    ck_assert_ptr_null(tarn_sprintf(small, "%s", text));
    ck_assert_int_eq(errno, ENOMEM);
    errno = 0;
    ck_assert_ptr_null(tarn_sprintf(small, "%s%f", text, 1.0));
    ck_assert_int_eq(errno, ENOMEM);
    ck_assert_str_eq(tarn_sprintf(small, "%d", 1), "1");
}
END_TEST

Suite *test_suite(void)
{
    enum { SEEDS = 4, LENGTHS = 3 };
    Suite *const suite = suite_create("format");
    TCase *const cases = tcase_create("cases");
    tcase_add_checked_fixture(cases, create_pool, destroy_pool);
    tcase_add_loop_test(cases, random_formats_match_snprintf, 0, SEEDS);
    tcase_add_test(cases, every_small_number_is_right);
    tcase_add_test(cases, integers_reach_the_ends_of_their_types);
    tcase_add_test(cases, a_nul_character_does_not_end_the_result);
    tcase_add_test(cases, a_precision_reads_no_further);
    tcase_add_test(cases, unusual_formats_match_snprintf);
    tcase_add_test(cases, any_number_of_conversions_works);
    tcase_add_loop_test(cases, results_of_any_length_are_whole, 0, LENGTHS);
    tcase_add_test(cases, a_long_result_shows_the_callers_errno);
    tcase_add_test(cases, errors_of_libc_are_passed_on);
    tcase_add_test(cases, a_limit_fails_either_path_cleanly);
    suite_add_tcase(suite, cases);
    return suite;
}
