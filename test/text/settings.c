/* Settings as people type them. */
#include "os/settings.h"
#include "support/suite.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define NAME "TARN_TEST_SETTING"
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

enum { UNTOUCHED = 12345, OUTPUT_BYTES = 1024 };

/* Those that exceed size_t must be refused. */
static const struct good_size {
    const char *text;
    uint64_t bytes;
} good_sizes[] = {
    {"0", 0},
    {"65536", 65536},
    {"010", 10},
    {"+7", 7},
    {"512B", 512},
    {"512 bytes", 512},
    {"4k", 4 * KIB},
    {"64M", 64 * MIB},
    {"64 MiB", 64 * MIB},
    {"64mb", 64 * MIB},
    {"64Mi", 64 * MIB},
    {" \t64 M\r\n", 64 * MIB},
    {"1.5G", 3 * GIB / 2},
    {".5k", KIB / 2},
    {"2.K", 2 * KIB},
    {"0.1K", 102},
    {"0.99999999999999999999999999999G", GIB - 1},
    {"4G", 4 * GIB},
    {"2TB", 2 * KIB * GIB},
    {"1p", MIB * GIB},
    {"15.5E", 31 * (GIB * GIB / 2)},
    {"18446744073709551615", UINT64_MAX},
    {"unlimited", SIZE_MAX},
    {" UNLIMITED ", SIZE_MAX},
};

static const struct bad_size {
    const char *text;
    const char *cause;
} bad_sizes[] = {
    {" ", "expected a size"},
    {"M", "expected a size"},
    {".", "expected a size"},
    {"lots", "expected a size"},
    {"unlimitedx", "expected a size"},
    {"-1", "negative"},
    {" -64M", "negative"},
    {"64X", "a unit"},
    {"64 M B", "a unit"},
    {"64MiBs", "a unit"},
    {"0x10", "a unit"},
    {"1,5G", "a unit"},
    {"1e6", "a unit"},
    {"1.2.3M", "a unit"},
    {"6 4", "a unit"},
    {"64.000", "fraction"},
    {"16E", "too large"},
    {"18446744073709551616", "too large"},
    {"99999999999999999999999K", "too large"},
};

static const char *const on_words[] = {"1", "on", "ON", "true", "TRUE", "Yes", " yes\n"};
static const char *const off_words[] = {"0", "off", "Off", "false", "FALSE", "no", "\tNO "};
static const char *const bad_words[] = {" ", "2", "o", "onn", "10", "yes please", "-1"};

/* What a reader of the variable did. */
struct outcome {
    bool is_set;
    size_t bytes;
    bool on;
    char output[OUTPUT_BYTES];
};

enum kind { SIZE, SWITCH };

static struct outcome read_setting(enum kind kind, const char *value)
{
    struct outcome outcome = {.bytes = UNTOUCHED};
    ck_assert_int_eq(value ? setenv(NAME, value, 1) : unsetenv(NAME), 0);
    FILE *const capture = tmpfile();
    ck_assert_ptr_nonnull(capture);
    const int saved_stderr = dup(STDERR_FILENO);
    ck_assert_int_ge(saved_stderr, 0);
    dup2(fileno(capture), STDERR_FILENO);
    outcome.is_set =
        kind == SIZE ? tn_setting_size(NAME, &outcome.bytes) : tn_setting_switch(NAME, &outcome.on);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    ck_assert_int_ge(pread(fileno(capture), outcome.output, OUTPUT_BYTES - 1, 0), 0);
    fclose(capture);
    return outcome;
}

static void assert_refused(enum kind kind, const char *value, const char *expected)
{
    const struct outcome outcome = read_setting(kind, value);
    ck_assert(!outcome.is_set);
    ck_assert_uint_eq(outcome.bytes, UNTOUCHED);
    ck_assert_msg(strstr(outcome.output, NAME) && strstr(outcome.output, expected), "%s",
                  outcome.output);
    ck_assert_pstr_eq(strchr(outcome.output, '\n'), "\n");
}

START_TEST(good_sizes_are_read)
{
    const struct good_size size = good_sizes[_i];
    if (size.bytes != (size_t)size.bytes) {
        assert_refused(SIZE, size.text, "too large");
        return;
    }
    size_t bytes = UNTOUCHED;
    ck_assert_ptr_null(tn_parse_size(size.text, &bytes));
    ck_assert_uint_eq(bytes, size.bytes);
    const struct outcome outcome = read_setting(SIZE, size.text);
    ck_assert(outcome.is_set);
    ck_assert_uint_eq(outcome.bytes, size.bytes);
    ck_assert_str_eq(outcome.output, "");
}
END_TEST

START_TEST(bad_sizes_are_explained)
{
    size_t bytes;
    ck_assert_ptr_nonnull(tn_parse_size(bad_sizes[_i].text, &bytes));
    assert_refused(SIZE, bad_sizes[_i].text, bad_sizes[_i].cause);
}
END_TEST

START_TEST(switches_are_read)
{
    const struct outcome on = read_setting(SWITCH, on_words[_i]);
    ck_assert(on.is_set && on.on);
    ck_assert_str_eq(on.output, "");
    bool is_on = true;
    ck_assert(tn_parse_switch(off_words[_i], &is_on));
    ck_assert(!is_on);
    assert_refused(SWITCH, bad_words[_i], "on or off");
}
END_TEST

START_TEST(unset_and_empty_are_silent)
{
    for (enum kind kind = SIZE; kind <= SWITCH; kind++) {
        const struct outcome outcome = read_setting(kind, _i ? "" : nullptr);
        ck_assert(!outcome.is_set);
        ck_assert_str_eq(outcome.output, "");
    }
    ck_assert_ptr_null(tn_setting_text(NAME));
}
END_TEST

START_TEST(a_value_stays_text_on_one_line)
{
    assert_refused(SIZE, "a\n\x1b\"\\\xff%s", NAME "=\"a\\x0a\\x1b\\\"\\\\\\xff%s\": ");
    char long_value[OUTPUT_BYTES] = "";
    memset(long_value, '\a', sizeof long_value - 1);
    assert_refused(SIZE, long_value, "\\x07\"...: expected a size");
    ck_assert_str_eq(tn_setting_text(NAME), long_value);
}
END_TEST

START_TEST(errno_survives_a_closed_stderr)
{
    setenv(NAME, "bad", 1);
    const int saved_stderr = dup(STDERR_FILENO);
    ck_assert_int_ge(saved_stderr, 0);
    close(STDERR_FILENO);
    size_t bytes;
    errno = EDOM;
    const bool is_set = tn_setting_size(NAME, &bytes);
    const int errno_after = errno;
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    ck_assert(!is_set);
    ck_assert_int_eq(errno_after, EDOM);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("settings");
    TCase *const cases = tcase_create("cases");
    tcase_add_loop_test(cases, good_sizes_are_read, 0, COUNT(good_sizes));
    tcase_add_loop_test(cases, bad_sizes_are_explained, 0, COUNT(bad_sizes));
    tcase_add_loop_test(cases, switches_are_read, 0, COUNT(on_words));
    tcase_add_loop_test(cases, unset_and_empty_are_silent, 0, 2);
    tcase_add_test(cases, a_value_stays_text_on_one_line);
    tcase_add_test(cases, errno_survives_a_closed_stderr);
    suite_add_tcase(suite, cases);
    return suite;
}
