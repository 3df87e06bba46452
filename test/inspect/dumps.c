/* The dumps. reports.py reads them with a real JSON parser, and with promtool. */
#include "inspect/capture.h"
#include "os/os.h"

#include <stdlib.h>

static const tarn_dump_format formats[] = {TARN_DUMP_TEXT, TARN_DUMP_JSON, TARN_DUMP_FOLDED,
                                           TARN_DUMP_PROMETHEUS};

static size_t line_count(const char *text)
{
    return count_matches(text, "\n");
}

/* Folded stacks account for every byte, however they were cut. */
static void require_folded_total(const tarn_pool *pool)
{
    size_t total = 0;
    const char *const text = dump_of(pool, TARN_DUMP_FOLDED);
    for (const char *end = text; (end = strchr(end, '\n')); end++)
        total += strtoul(memrchr(text, ' ', (size_t)(end - text)), nullptr, 10);
    REQUIRE(total == test_pool_stats(pool).held_bytes);
}

START_TEST(no_pools_make_an_empty_dump)
{
    ck_assert_uint_eq(line_count(dump_of(nullptr, TARN_DUMP_TEXT)), 1);
    ck_assert_str_eq(dump_of(nullptr, TARN_DUMP_JSON), "{\"version\":1,\"pools\":[\n]}\n");
    ck_assert_str_eq(dump_of(nullptr, TARN_DUMP_FOLDED), "");
}
END_TEST

START_TEST(text_folds_by_tag_with_the_largest_first)
{
    tarn_pool *const root = new_tagged(nullptr, "server");
    new_tagged(root, "config");
    tarn_pool *largest = nullptr;
    for (size_t i = 1; i <= 3; i++) {
        largest = new_tagged(root, "connection");
        filled(new_tagged(largest, "request"), i * MIB, 0);
        ck_assert_ptr_nonnull(tarn_pool_uuid(largest));
    }
    ck_assert_int_eq(tarn_pool_set_limit(largest, 8 * MIB), 0);
    filled(new_pool(root), MIB, 0);
    char details[100];
    snprintf(details, sizeof details, " uuid %s limit 8.0 MiB", tarn_pool_uuid(largest));
    const char *const parts[] = {
        "   7.0 MiB    7.0 MiB        9        0        0  \"server\"",
        "   6.0 MiB    6.0 MiB        6        0        0    \"connection\" x3, largest 3.0 MiB",
        details,
        "   6.0 MiB    6.0 MiB        3        0        0      \"request\" x3, largest 3.0 MiB",
        "   1.0 MiB    1.0 MiB        1        0        0    (untagged)",
        " B        0 B        1        0        0    \"config\""};

    const char *text = dump_of(root, TARN_DUMP_TEXT);
    ck_assert_uint_eq(line_count(text), 6);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        ck_assert_msg((text = strstr(text, parts[i])), "missing or out of order: %s", parts[i]);
    ck_assert_ptr_null(strstr(dump_of(largest, TARN_DUMP_TEXT), "server"));
    ck_assert_uint_eq(
        count_matches(dump_of(root, TARN_DUMP_FOLDED), "\nserver;connection;request 6"), 1);
    require_folded_total(root);
    tarn_pool_destroy(root);
}
END_TEST

static const struct quoting {
    const char *tag;
    const char *quoted[TARN_DUMP_PROMETHEUS];
} quotings[] = {
    {"", {"\"\"", "\"\"", "\"\" "}},
    {"%s%n", {"\"%s%n\"", "\"%s%n\"", "\"%s%n\" "}},
    {"worker 2", {"\"worker 2\"", "\"worker 2\"", "\"worker 2\" "}},
    {"a;b", {"\"a;b\"", "\"a;b\"", "\"a\\x3bb\" "}},
    {"\"\\", {"\"\\\"\\\\\"", "\"\\\"\\\\\"", "\"\\\"\\\\\" "}},
    {"\n\033\177", {"\"\\x0a\\x1b\\x7f\"", "\"\\u000a\\u001b\\u007f\"", "\"\\x0a\\x1b\\x7f\" "}},
    {"é€😀", {"\"é€😀\"", "\"é€😀\"", "\"é€😀\" "}},
    {"\xC2\x9B", {"\"\\xc2\\x9b\"", "\"\\u009b\"", "\"\\xc2\\x9b\" "}},
    {"\xE2\x80\xA8", {"\"\\xe2\\x80\\xa8\"", "\"\\u2028\"", "\"\\xe2\\x80\\xa8\" "}},
    {"\xC0\xA2", {"\"\\xc0\\xa2\"", "\"\\ufffd\\ufffd\"", "\"\\xc0\\xa2\" "}},
    {"\xED\xA0\x80", {"\"\\xed\\xa0\\x80\"", "\"\\ufffd\\ufffd\\ufffd\"", "\"\\xed\\xa0\\x80\" "}},
    {"\xFF\xE2", {"\"\\xff\\xe2\"", "\"\\ufffd\\ufffd\"", "\"\\xff\\xe2\" "}},
    {"(untagged)", {"\"(untagged)\"", "\"(untagged)\"", "\"(untagged)\" "}},
};

START_TEST(tags_stay_text)
{
    for (size_t i = 0; i < COUNT_OF(quotings); i++) {
        tarn_pool *const pool = new_tagged(nullptr, quotings[i].tag);
        for (size_t format = 0; format < COUNT_OF(quotings[i].quoted); format++) {
            const char *const text = dump_of(pool, formats[format]);
            ck_assert_msg(strstr(text, quotings[i].quoted[format]), "case %zu gave %s", i, text);
        }
        tarn_pool_destroy(pool);
    }
}
END_TEST

START_TEST(each_limit_counts_its_refusals)
{
    tarn_pool *const outer = new_tagged(nullptr, "outer");
    tarn_pool *const inner = new_tagged(outer, "inner");
    tarn_pool *const leaf = new_tagged(inner, "leaf");
    REQUIRE(tarn_pool_set_limit(outer, 2 * MIB) == 0 && tarn_pool_set_limit(inner, MIB) == 0);
    REQUIRE(!tarn_alloc(leaf, MIB) && !tarn_alloc(inner, MIB) && !tarn_alloc(outer, 2 * MIB));
    ck_assert_uint_eq(test_pool_stats(leaf).refusals, 0);
    ck_assert_uint_eq(test_pool_stats(inner).refusals, 2);
    ck_assert_uint_eq(test_pool_stats(outer).refusals, 3);
    REQUIRE(strstr(dump_of(outer, TARN_DUMP_TEXT), "\"inner\" limit 1.0 MiB refused 2"));
    REQUIRE(strstr(dump_of(outer, TARN_DUMP_JSON), "\"limit_bytes\":2097152,\"refusals\":1"));
    REQUIRE(strstr(dump_of(outer, TARN_DUMP_PROMETHEUS),
                   "\ntarn_pool_refusals{path=\"outer;inner\"} 2\n"));
    tarn_pool_destroy(outer);
}
END_TEST

START_TEST(metrics_have_a_bounded_number_of_series)
{
    tarn_pool *const root = new_tagged(nullptr, "server");
    for (unsigned i = 0; i < 1000; i++) {
        char tag[32];
        snprintf(tag, sizeof tag, "client %u", i);
        filled(new_tagged(root, tag), i == 500 ? MIB : 16, 0);
    }
    const char *text = dump_of(root, TARN_DUMP_PROMETHEUS);
    ck_assert_uint_eq(count_matches(text, "\ntarn_pools{"), 101);
    REQUIRE(strstr(text, "\ntarn_pools{path=\"(other)\"} 901\n"));
    REQUIRE(strstr(text, "\ntarn_pool_used_bytes{path=\"server;\\\"client 500\\\"\"} 1048576\n"));
    size_t held_bytes = 0;
    for (; (text = strstr(text, "\ntarn_pool_held_bytes{")); text++)
        held_bytes += strtoul(strchr(text, '}') + 1, nullptr, 10);
    ck_assert_uint_eq(held_bytes, test_pool_stats(root).held_bytes);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_dump_takes_nothing_from_the_heap)
{
    tarn_pool *const pool = new_pool(nullptr);
    new_pool(pool);
    const tarn_heap_stats before = test_heap_stats();
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        dump_of(pool, formats[i]);
    const tarn_heap_stats after = test_heap_stats();
    ck_assert_mem_eq(&before, &after, sizeof before);
    tarn_pool_destroy(pool);
}
END_TEST

static unsigned maps_left;

static bool refuse_late_maps(enum tn_os_call call)
{
    return call == TN_OS_MAP && maps_left-- == 0;
}

START_TEST(failures_are_reported)
{
    tarn_pool *const pool = new_pool(nullptr);
    FILE *const full = fopen("/dev/full", "w");
    FILE *const read_only = fopen("/dev/null", "r");
    ck_assert(full && read_only);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): it is under test */
    REQUIRE_FAILS(tarn_pool_dump(pool, full, (tarn_dump_format)COUNT_OF(formats)), -1, EINVAL);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        REQUIRE_FAILS(tarn_pool_dump(pool, nullptr, formats[i]), -1, EINVAL);
        /* musl's streams give no cause for this failure. */
        REQUIRE(tarn_pool_dump(pool, read_only, formats[i]) == -1);
        REQUIRE(errno == EBADF || errno == EIO);
        tn_os_simulate(&(struct tn_os_simulation){.should_fail = refuse_late_maps});
        unsigned granted = 0;
        do {
            maps_left = granted++;
            REQUIRE(tarn_pool_dump(pool, full, formats[i]) == -1);
        } while (errno == ENOMEM);
        REQUIRE(errno == ENOSPC && granted > 1);
        tn_os_simulate(nullptr);
    }
    fclose(full);
    fclose(read_only);
    tarn_pool_destroy(pool);
}
END_TEST

static void *use_and_trim(void *parent)
{
    tarn_pool_destroy(new_tagged(parent, "meanwhile"));
    tarn_heap_trim();
    return nullptr;
}

/* A stream so slow that it waits for another thread's work. */
static ssize_t write_after_other_thread(void *parent, const char *text, size_t length)
{
    (void)text;
    run_in_thread(use_and_trim, parent);
    tarn_pool_clear(parent);
    return (ssize_t)length;
}

START_TEST(a_slow_stream_holds_nobody_up)
{
    tarn_pool *const root = new_pool(nullptr);
    FILE *const out =
        fopencookie(root, "w", (cookie_io_functions_t){.write = write_after_other_thread});
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (unsigned child = 0; child < 100; child++)
            new_tagged(root, "child");
        ck_assert_int_eq(tarn_pool_dump(root, out, formats[i]), 0);
        ck_assert_uint_eq(test_pool_stats(root).pools, 1);
    }
    fclose(out);
    tarn_pool_destroy(root);
}
END_TEST

static atomic_bool should_stop;
static tarn_pool *_Atomic handed_over;

static void *serve_until_stopped(void *root)
{
    while (!should_stop) {
        tarn_pool *const connection = new_tagged(root, "connection");
        tarn_pool *const request = new_tagged(connection, "request");
        REQUIRE(tarn_pool_uuid(connection));
        use_memory(request, 8 * KIB, 100);
        tarn_pool_clear(request);
        tarn_pool_destroy(atomic_exchange(&handed_over, connection));
    }
    return nullptr;
}

START_TEST(dumps_are_whole_while_threads_work)
{
    pthread_t threads[3];
    tarn_pool *const root = new_tagged(nullptr, "server");
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(serve_until_stopped, root);
    for (unsigned busy_dumps = 0; busy_dumps < 200;) {
        const char *const text = dump_of(nullptr, TARN_DUMP_JSON);
        const size_t connections = count_matches(text, "\"parent\":1,");
        REQUIRE(count_matches(text, "\"id\"") <= 1 + 2 * connections);
        REQUIRE(count_matches(text, "\"parent\":null") == 1);
        busy_dumps += connections > 0;
        REQUIRE(line_count(dump_of(root, TARN_DUMP_FOLDED)) <= 5);
        REQUIRE(strstr(dump_of(root, TARN_DUMP_TEXT), "\"server\""));
        const tarn_pool_stats stats = test_pool_stats(root);
        REQUIRE(stats.used_bytes <= stats.held_bytes);
        const tarn_heap_stats heap = test_heap_stats();
        REQUIRE(heap.held_bytes <= heap.mapped_bytes);
        REQUIRE(!tarn_pool_covers(root, &root));
    }
    should_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(many_distinct_tags_stay_readable)
{
    enum { SIBLINGS = 100000 };
    tarn_pool *const root = new_tagged(nullptr, "server");
    for (unsigned i = 0; i < SIBLINGS; i++) {
        char tag[32];
        snprintf(tag, sizeof tag, "client-%u", i);
        tarn_pool *const pool = new_tagged(root, tag);
        if (i == SIBLINGS / 2)
            filled(pool, MIB, 0);
    }
    const char *const text = dump_of(root, TARN_DUMP_TEXT);
    ck_assert_uint_eq(line_count(text), 53);
    ck_assert_ptr_eq(strstr(text, "\"client-"), strstr(text, "\"client-50000\""));
    ck_assert_ptr_nonnull(strstr(text, " 99950        0        0    (99950 more tags)\n"));
    ck_assert_uint_eq(line_count(dump_of(root, TARN_DUMP_FOLDED)), SIBLINGS + 1);
    require_folded_total(root);
    tarn_pool_destroy(root);
}
END_TEST

START_TEST(a_bushy_tree_stays_readable)
{
    enum { FAN_OUT = 10, POOLS = 11111 };
    static tarn_pool *pools[POOLS];
    for (size_t i = 0; i < POOLS; i++)
        pools[i] = new_tagged(i > 0 ? pools[(i - 1) / FAN_OUT] : nullptr,
                              (char[]){(char)('a' + i % FAN_OUT), '\0'});
    const char *const text = dump_of(nullptr, TARN_DUMP_TEXT);
    ck_assert_uint_eq(line_count(text) - count_matches(text, " more tag"), 1 + 500);
    tarn_pool_destroy(pools[0]);
}
END_TEST

enum { CHAIN_POOLS = 1000000 };

static void *dump_chain(void *top)
{
    const char *const text = dump_of(top, TARN_DUMP_TEXT);
    REQUIRE(line_count(text) == 34 && strstr(text, " 999968 ") && strstr(text, "(deeper)\n"));
    REQUIRE(line_count(dump_of(top, TARN_DUMP_FOLDED)) == 33);
    require_folded_total(top);
    REQUIRE(strstr(dump_of(top, TARN_DUMP_JSON), "{\"id\":1000000,\"parent\":999999,"));
    return nullptr;
}

START_TEST(a_deep_chain_needs_little_stack)
{
    tarn_pool *const top = new_pool(nullptr);
    tarn_pool *pool = top;
    for (size_t i = 1; i < CHAIN_POOLS; i++)
        pool = new_pool(pool);
    ck_assert(tarn_pool_covers(top, pool));
    pthread_attr_t small_stack;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&small_stack) == 0 &&
            pthread_attr_setstacksize(&small_stack, 128 * KIB) == 0 &&
            pthread_create(&thread, &small_stack, dump_chain, top) == 0 &&
            pthread_join(thread, nullptr) == 0);
    tarn_pool_destroy(top);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("dumps");
    ADD_CASE(suite, "formats", nullptr, no_pools_make_an_empty_dump,
             text_folds_by_tag_with_the_largest_first, tags_stay_text,
             a_dump_takes_nothing_from_the_heap, failures_are_reported, a_bushy_tree_stays_readable,
             each_limit_counts_its_refusals, metrics_have_a_bounded_number_of_series);
    ADD_CASE(suite, "threads", nullptr, a_slow_stream_holds_nobody_up,
             dumps_are_whole_while_threads_work);
    ADD_CASE(suite, "wide", TAG_SLOW, many_distinct_tags_stay_readable);
    ADD_CASE(suite, "deep", TAG_SLOW " " TAG_NATIVE, a_deep_chain_needs_little_stack);
    return suite;
}
