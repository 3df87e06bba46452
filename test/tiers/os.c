/* The OS tier: mappings, the clock, locks and small tools. */
#include "os/list.h"
#include "os/message.h"
#include "os/site.h"
#include "os/spin_lock.h"
#include "tiers/fixture.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

START_TEST(mappings_are_aligned_zeroed_and_apart)
{
    begin_round(_i);
    struct {
        char *start;
        size_t bytes;
    } maps[24];
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const size_t alignment = (size_t)1 << i;
        const size_t asked_bytes = random_size(256 * KIB);
        maps[i].start = tn_os_map(asked_bytes, alignment);
        maps[i].bytes = tn_round_up(asked_bytes, tn_os_page_bytes());
        REQUIRE(is_aligned(maps[i].start, tn_max(alignment, tn_os_page_bytes())));
        REQUIRE(is_filled(maps[i].start, maps[i].bytes, 0));
        memset(maps[i].start, (int)i + 1, maps[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        REQUIRE(is_filled(maps[i].start, maps[i].bytes, (int)i + 1));
        REQUIRE(tn_os_unmap(maps[i].start, maps[i].bytes));
    }
}
END_TEST

static size_t address_space_pages(void)
{
    char figures[64];
    FILE *const file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(figures, sizeof figures, file));
    fclose(file);
    return strtoul(figures, nullptr, 10);
}

START_TEST(alignment_leaves_no_address_space_behind)
{
    begin_round(_i);
    address_space_pages(); /* the first call grows libc's heap */
    const size_t pages_before = address_space_pages();
    for (size_t bytes = 64 * KIB; bytes <= 4 * MIB; bytes *= 2) {
        char *const start = tn_os_map(bytes, 8 * MIB);
        REQUIRE(address_space_pages() == pages_before + bytes / (size_t)getpagesize());
        REQUIRE(tn_os_unmap(start, bytes) && !is_mapped(start));
    }
}
END_TEST

START_TEST(a_release_zeroes_just_the_whole_pages_inside)
{
    begin_round(_i);
    const size_t page = tn_os_page_bytes();
    char *const start = tn_os_map(4 * page, 1);
    for (int step = 0; step < 200; step++) {
        /* Each end falls on a boundary, or one byte to either side. */
        const size_t from = tn_excess(random_below(4) * page + random_below(3), 1);
        const size_t to =
            tn_min(tn_max(from, (1 + random_below(4)) * page + random_below(3) - 1), 4 * page);
        memset(start, 1, 4 * page);
        REQUIRE(tn_os_release(start + from, to - from));
        for (size_t at = 0; at < 4 * page; at += page)
            REQUIRE(is_filled(start + at, page, !(at >= from && at + page <= to)));

        memset(start, 1, 4 * page);
        REQUIRE(tn_os_zero(start + from, to - from) && is_filled(start + from, to - from, 0));
        REQUIRE(is_filled(start, from, 1) && is_filled(start + to, 4 * page - to, 1));
    }
}
END_TEST

START_TEST(a_refusal_changes_neither_memory_nor_errno)
{
    begin_round(_i);
    char *const start = tn_os_map(TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES);
    *start = 1;
    errno = EDOM;
    REQUIRE(!tn_os_map(IMPOSSIBLE_BYTES, 1) && !tn_os_unmap(start + 1, 1));
    for (enum tn_os_call call = TN_OS_MAP; call <= TN_OS_BARRIER; call++)
        refuse_after(call, 0);
    REQUIRE(!tn_os_map(1, 1) && !tn_os_unmap(start, TN_HUGE_PAGE_BYTES));
    REQUIRE(!tn_os_release(start, TN_HUGE_PAGE_BYTES) && !tn_os_fill_huge_page(start, false));
    REQUIRE(!tn_os_zero(start, TN_HUGE_PAGE_BYTES) && !tn_os_release_lazily(start, MIB));
    REQUIRE(!tn_os_remap(start, TN_HUGE_PAGE_BYTES, 2 * TN_HUGE_PAGE_BYTES));
    REQUIRE(!tn_os_barrier_register() && !tn_os_barrier());
    REQUIRE(*start == 1 && errno == EDOM);
    tn_os_simulate(nullptr);
    REQUIRE(tn_os_page_bytes() == (size_t)getpagesize() && tn_os_unmap(start, TN_HUGE_PAGE_BYTES));
}
END_TEST

/* Whether the kernel lists the mapping at `start` with "nh", for no huge pages. */
static bool shuns_huge_pages(const void *start)
{
    FILE *const file = fopen("/proc/self/smaps", "r");
    REQUIRE(file != nullptr);
    char line[512];
    bool is_inside = false;
    while (fgets(line, sizeof line, file) && !(is_inside && strstr(line, "VmFlags:"))) {
        char *dash;
        const uintptr_t first = strtoul(line, &dash, 16);
        if (*dash == '-')
            is_inside =
                first <= (uintptr_t)start && (uintptr_t)start < strtoul(dash + 1, nullptr, 16);
    }
    fclose(file);
    return strstr(line, " nh");
}

/* Only a huge fault reads the clock, twice. */
static uint64_t clock_readings;
static uint64_t clock_step_ms;

static uint64_t read_stepping_clock(void)
{
    return ++clock_readings * clock_step_ms;
}

static uint64_t huge_faults_in(size_t fills, bool is_lasting)
{
    char *const start = tn_os_map(TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES);
    clock_readings = 0;
    for (size_t i = 0; i < fills; i++)
        tn_os_fill_huge_page(start, is_lasting);
    return clock_readings / 2;
}

START_TEST(slow_huge_faults_bring_ever_longer_pauses)
{
    if (madvise(nullptr, 0, MADV_NOHUGEPAGE) != 0)
        return;
    tn_os_simulate(&(struct tn_os_simulation){.now_ms = read_stepping_clock});
    clock_step_ms = 1;
    ck_assert_uint_eq(huge_faults_in(10, false), 10);
    clock_step_ms = 2;
    ck_assert_uint_eq(huge_faults_in(1 + 16 + 1 + 128, false), 2);
    ck_assert_uint_eq(huge_faults_in(10, true), 10);
    clock_step_ms = 1;
    ck_assert_uint_eq(huge_faults_in(512 + 10, false), 10);
}
END_TEST

START_TEST(huge_pages_come_only_on_request)
{
    /* A kernel without them knows no such advice. /sys may not be mounted. */
    const bool has_huge_pages = madvise(nullptr, 0, MADV_NOHUGEPAGE) == 0;
    char *const start = tn_os_map(2 * TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES);
    REQUIRE(shuns_huge_pages(start) == has_huge_pages);
    REQUIRE(tn_os_fill_huge_page(start, false) == has_huge_pages);
    REQUIRE(shuns_huge_pages(start) == has_huge_pages);
    REQUIRE((resident_bytes_in(start, TN_HUGE_PAGE_BYTES) > 0) == has_huge_pages);
    REQUIRE(resident_bytes_in(start + TN_HUGE_PAGE_BYTES, TN_HUGE_PAGE_BYTES) == 0);
    REQUIRE(is_filled(start, TN_HUGE_PAGE_BYTES, 0));
}
END_TEST

static uint64_t monotonic_ms(clockid_t clock)
{
    struct timespec now;
    REQUIRE(clock_gettime(clock, &now) == 0);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

START_TEST(the_clock_counts_milliseconds_and_signals_shorten_no_sleep)
{
    const uint64_t earliest_ms = monotonic_ms(CLOCK_MONOTONIC_COARSE);
    const uint64_t now_ms = tn_os_now_ms();
    const uint64_t start_ms = monotonic_ms(CLOCK_MONOTONIC);
    REQUIRE(earliest_ms <= now_ms && now_ms <= start_ms);

    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, nullptr) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, nullptr) == 0);
    tn_os_sleep_us(30000);
    REQUIRE(monotonic_ms(CLOCK_MONOTONIC) >= start_ms + 30);
}
END_TEST

START_TEST(arithmetic_is_right_at_every_power_of_two)
{
    for (unsigned bit = 1; bit < 8 * sizeof(uintptr_t) - 1; bit++) {
        const uintptr_t unit = (uintptr_t)1 << bit;
        REQUIRE(tn_log2(unit - 1) == bit - 1 && tn_log2(unit) == bit);
        REQUIRE(tn_round_up(0, unit) == 0 && tn_round_up(1, unit) == unit);
        REQUIRE(tn_round_up(unit, unit) == unit && tn_round_up(unit + 1, unit) == 2 * unit);
        REQUIRE(tn_round_down(unit - 1, unit) == 0 && tn_round_down(2 * unit - 1, unit) == unit);
        REQUIRE(tn_excess(unit, unit + 1) == 0 && tn_excess(unit + 1, unit) == 1);
    }
}
END_TEST

START_TEST(lists_agree_with_a_model)
{
    begin_round(_i);
    enum { LINKS = 12, LISTS = 2, NOWHERE = 0 };
    struct tn_link *heads[1 + LISTS] = {nullptr};
    struct tn_link links[LINKS];
    size_t list_of[LINKS] = {NOWHERE};
    size_t pushed_at[LINKS] = {};
    for (size_t step = 1; step < 2000; step++) {
        const size_t i = random_below(LINKS);
        const size_t target = random_below(1 + LISTS);
        if (list_of[i] != NOWHERE && target != NOWHERE)
            tn_list_move(&heads[target], &links[i]);
        else if (target != NOWHERE)
            tn_list_push(&heads[target], &links[i]);
        else if (list_of[i] != NOWHERE)
            tn_list_remove(&links[i]);
        list_of[i] = target;
        pushed_at[i] = step;

        size_t unseen = 0;
        for (size_t j = 0; j < LINKS; j++)
            unseen += list_of[j] != NOWHERE;
        for (size_t list = 1; list <= LISTS; list++) {
            size_t newer = SIZE_MAX;
            for (const struct tn_link *link = heads[list]; link; link = link->next, unseen--) {
                REQUIRE(list_of[link - links] == list && pushed_at[link - links] < newer);
                newer = pushed_at[link - links];
            }
        }
        REQUIRE(unseen == 0);
    }
}
END_TEST

START_TEST(a_long_message_is_cut_and_stays_one_line)
{
    struct tn_message message = {.length = 0};
    tn_message_escape(&message, "a\x7f~ unseen", 4);
    for (size_t i = 0; i < TN_MESSAGE_BYTES; i++)
        tn_message_format(&message, "%s", "xyz");

    int ends[2];
    const int saved_stderr = dup(STDERR_FILENO);
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    tn_message_send(&message);
    dup2(saved_stderr, STDERR_FILENO);
    char line[2 * TN_MESSAGE_BYTES] = "";
    REQUIRE(read(ends[0], line, sizeof line) == TN_MESSAGE_BYTES);
    REQUIRE(strstr(line, "a\\x7f~ xyzxyz") == line);
    REQUIRE(strchr(line, '\n') == line + TN_MESSAGE_BYTES - 1);
}
END_TEST

START_TEST(a_site_is_named_as_well_as_it_can_be)
{
    char text[TN_SITE_TEXT_BYTES];
    tn_site_describe((const char *)(uintptr_t)suite_create + 1, text);
    REQUIRE(strstr(text, "+0x") != nullptr);
    tn_site_describe((void *)0x10, text);
    ck_assert_str_eq(text, "0x10");
}
END_TEST

enum { TURNS = 20000 };

/* Equal except inside a critical section. */
static volatile size_t entries, exits;

static void pass_critical_section(void)
{
    REQUIRE(entries == exits);
    entries++;
    if (entries % 1024 == 0)
        tn_os_sleep_us(1); /* so that the other thread gets its chance on one core too */
    exits++;
}

static void *take_turns(void *lock)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        tn_spin_lock(lock);
        pass_critical_section();
        tn_spin_unlock(lock);
    }
    return nullptr;
}

START_TEST(a_spin_lock_admits_one_thread)
{
    struct tn_spin_lock lock = {};
    REQUIRE(tn_spin_try_lock(&lock) && !tn_spin_try_lock(&lock));
    tn_spin_unlock(&lock);
    run_in_threads(3, take_turns, &lock);
    REQUIRE(exits == 3 * TURNS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("os");
    ADD_ROUNDS(suite, "mappings", nullptr, PAGE_SIZES, mappings_are_aligned_zeroed_and_apart,
               a_release_zeroes_just_the_whole_pages_inside,
               a_refusal_changes_neither_memory_nor_errno);
    ADD_ROUNDS(suite, "address space", TAG_NATIVE, PAGE_SIZES,
               alignment_leaves_no_address_space_behind);
    ADD_CASE(suite, "huge pages", TAG_NATIVE, huge_pages_come_only_on_request,
             slow_huge_faults_bring_ever_longer_pauses);
    ADD_CASE(suite, "tools", nullptr, the_clock_counts_milliseconds_and_signals_shorten_no_sleep,
             arithmetic_is_right_at_every_power_of_two, lists_agree_with_a_model,
             a_long_message_is_cut_and_stays_one_line, a_site_is_named_as_well_as_it_can_be);
    ADD_CASE(suite, "locks", nullptr, a_spin_lock_admits_one_thread);
    return suite;
}
