/* The set of free spans, on records that describe no memory. */
#include "heap/span_set.h"
#include "tiers/fixture.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static struct tn_span_set set;

static const char *accept_span(const struct tn_span *span)
{
    return span->state == TN_SPAN_FREE ? nullptr : "a member is not free";
}

static const char *verify(void)
{
    return tn_span_set_verify(&set, accept_span);
}

static void add(struct tn_span *span, uintptr_t first_page, size_t pages)
{
    *span = (struct tn_span){.first_page = first_page, .pages = pages, .state = TN_SPAN_FREE};
    tn_span_set_add(&set, span);
}

static size_t pages_of(const struct tn_span *span)
{
    REQUIRE(!span || span->state == TN_SPAN_FREE);
    return span ? span->pages : 0;
}

START_TEST(the_set_agrees_with_a_linear_search)
{
    begin_round(_i);
    static struct tn_span spans[200];
    const size_t count = _i % 2 ? COUNT_OF(spans) : 6; /* a small set is often without a fit */
    const size_t most_pages = 3 * TN_LISTED_SPAN_PAGES;
    for (size_t step = 0; step < 5000; step++) {
        const size_t chosen = random_below(count);
        if (spans[chosen].state == TN_SPAN_FREE) {
            tn_span_set_remove(&set, &spans[chosen]);
            spans[chosen].state = TN_SPAN_UNUSED;
        } else {
            add(&spans[chosen], random_below(1000) * count + chosen, 1 + random_below(most_pages));
        }
        const size_t wanted = 1 + random_below(most_pages + 1);
        size_t best = 0, longest = 0, total = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t pages = spans[i].state == TN_SPAN_FREE ? spans[i].pages : 0;
            if (pages >= wanted && (best == 0 || pages < best))
                best = pages;
            longest = tn_max(longest, pages);
            total += pages;
        }
        REQUIRE(pages_of(tn_span_set_best_fit(&set, wanted)) == best);
        REQUIRE(pages_of(tn_span_set_longest(&set)) == longest);
        REQUIRE(set.bytes == total * TN_PAGE_BYTES);
        REQUIRE_SOUND(verify());
    }
}
END_TEST

START_TEST(the_checker_notices_damage)
{
    struct tn_span listed, large[20];
    add(&listed, 1, 3);
    for (size_t i = 0; i < COUNT_OF(large); i++)
        add(&large[i], 1000 * (i + 1), TN_LISTED_SPAN_PAGES + i);
    REQUIRE_NOTICED(verify(), set.bytes, set.bytes + TN_PAGE_BYTES, "total is wrong");
    REQUIRE_NOTICED(verify(), set.lengths_present, 0, "mark is wrong");
    REQUIRE_NOTICED(verify(), listed.pages, 4, "wrong list");
    REQUIRE_NOTICED(verify(), listed.state, TN_SPAN_WHOLE, "not free");
    REQUIRE_NOTICED(verify(), large[7].state, TN_SPAN_WHOLE, "not free");
    REQUIRE_NOTICED(verify(), large[0].pages, 1000, "total is wrong");

    /* A rotation at the root keeps the order, and spoils the ranks. */
    struct tn_span *const root = set.tree;
    const size_t side = root->branch[1] != nullptr;
    set.tree = root->branch[side];
    root->branch[side] = set.tree->branch[!side];
    set.tree->branch[!side] = root;
    REQUIRE_BROKEN(verify(), "outranks");
}
END_TEST

/* Steps are counted from outside: each record has a page to itself, which is locked before an
 * operation, and unlocked and counted when that touches it. */
enum { MANY = 10000, LOG2_OF_MANY = 14, PROBES = 100 };

static char *records;
static size_t record_bytes;
static volatile size_t records_touched;

static struct tn_span *record(size_t i)
{
    return (struct tn_span *)(records + i * record_bytes);
}

static void count_touch(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    const size_t i = ((uintptr_t)info->si_addr - (uintptr_t)records) / record_bytes;
    if (i >= MANY || mprotect(record(i), record_bytes, PROT_READ | PROT_WRITE) != 0)
        signal(signal_number, SIG_DFL);
    records_touched++;
}

/* Returns the records touched since the last call. */
static size_t count_steps(void)
{
    const size_t steps = records_touched;
    REQUIRE(mprotect(records, MANY * record_bytes, PROT_NONE) == 0);
    records_touched = 0;
    return steps;
}

/* Orders of arrival that would turn a plain search tree into a list, and a random one. */
enum { EQUAL, EQUAL_AT_HUGE_PAGES, RISING, FALLING, RANDOM, PATTERNS };

static void add_in_pattern(int pattern)
{
    uintptr_t page = 1 << 16;
    for (size_t i = 0; i < MANY; i++) {
        const size_t further_pages[PATTERNS] = {
            [RISING] = i, [FALLING] = MANY - i, [RANDOM] = random_below(MANY)};
        add(record(i), page, TN_LISTED_SPAN_PAGES + further_pages[pattern]);
        page += pattern == EQUAL_AT_HUGE_PAGES ? TN_HUGE_PAGE_BYTES / TN_PAGE_BYTES
                                               : record(i)->pages + 1;
    }
}

START_TEST(an_operation_among_ten_thousand_spans_takes_logarithmic_steps)
{
    begin_round(0);
    record_bytes = (size_t)getpagesize();
    records = tn_os_map(MANY * record_bytes, 1);
    add_in_pattern(_i);
    const struct sigaction action = {.sa_sigaction = count_touch, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, nullptr) == 0);

    size_t most_steps = 0, steps_to_find = 0;
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct tn_span *const span = record(random_below(MANY));
        const size_t pages = span->pages;
        count_steps();
        REQUIRE(tn_span_set_best_fit(&set, pages)->pages == pages);
        const size_t steps = count_steps();
        steps_to_find += steps;
        tn_span_set_remove(&set, span);
        most_steps = tn_max(most_steps, tn_max(steps, count_steps()));
        tn_span_set_add(&set, span);
        most_steps = tn_max(most_steps, count_steps());
        REQUIRE(tn_span_set_longest(&set)->pages >= pages);
        most_steps = tn_max(most_steps, count_steps());
    }
    ck_assert_uint_ge(steps_to_find, 2 * PROBES);
    ck_assert_uint_le(steps_to_find, 2 * LOG2_OF_MANY * PROBES);
    ck_assert_uint_le(most_steps, 3 * LOG2_OF_MANY);
}
END_TEST

static size_t depth_of(const struct tn_span *span)
{
    return span ? 1 + tn_max(depth_of(span->branch[0]), depth_of(span->branch[1])) : 0;
}

START_TEST(the_deepest_of_ten_thousand_spans_is_logarithmic)
{
    begin_round(0);
    record_bytes = sizeof(struct tn_span);
    records = tn_os_map(MANY * record_bytes, 1);
    add_in_pattern(_i);
    ck_assert_uint_le(depth_of(set.tree), 3 * LOG2_OF_MANY);
    for (size_t i = 0; i < MANY; i += 2)
        tn_span_set_remove(&set, record(i));
    ck_assert_uint_le(depth_of(set.tree), 3 * LOG2_OF_MANY);
    REQUIRE_SOUND(verify());
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("span set");
    ADD_ROUNDS(suite, "model", nullptr, 4, the_set_agrees_with_a_linear_search);
    ADD_CASE(suite, "checker", nullptr, the_checker_notices_damage);
    ADD_ROUNDS(suite, "depth", nullptr, PATTERNS, the_deepest_of_ten_thousand_spans_is_logarithmic);
    ADD_ROUNDS(suite, "steps", TAG_NATIVE, PATTERNS,
               an_operation_among_ten_thousand_spans_takes_logarithmic_steps);
    return suite;
}
