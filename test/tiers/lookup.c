/* Reading the page heap with no lock, while other threads and signal handlers change it. */
#include "os/lock.h"
#include "tiers/runs.h"

#include <signal.h>
#include <sys/time.h>

START_TEST(pins_put_off_unmapping)
{
    begin_round(_i);
    const struct run run = take(PAGES_IN(48 * MIB));
    const char *const late_page = run.start + 32 * MIB;
    tn_pages_pin();
    tn_pages_pin();
    give(run);
    tn_pages_unpin();
    tn_pages_release_all();
    REQUIRE(tn_pages_totals().free_bytes == 0 && is_filled(late_page, TN_PAGE_BYTES, 0));
    tn_pages_unpin();
    tn_pages_settle();
    ck_assert_uint_eq(tn_pages_totals().mapped_bytes, 0);
}
END_TEST

static void *pin(void *unused)
{
    tn_pages_pin();
    return unused;
}

START_TEST(a_child_keeps_only_its_own_pins)
{
    run_in_thread(pin, nullptr);
    tn_pages_pin();
    tn_pages_after_fork_in_child();
    REQUIRE(tn_pages_are_pinned());
    tn_pages_unpin();
    REQUIRE(!tn_pages_are_pinned());
}
END_TEST

enum { WRITERS = 2, TURNS = 1500 };

/* Any thread. The addresses are stale more often than not. */
static char *_Atomic published[WRITERS];
static atomic_size_t started_writers;
static atomic_size_t finished_writers;

static void *take_resize_and_give(void *unused)
{
    const size_t writer = started_writers++;
    uint64_t seed = writer;
    for (size_t turn = 0; turn < TURNS; turn++) {
        struct run run = take_untouched(1 + (size_t)(test_random(&seed) % 1000));
        published[writer] = run.start + run.bytes / 2;
        if (turn % 4 == 0) {
            char *const start = tn_pages_resize(run.start, 2 * PAGES_IN(run.bytes));
            run.start = start ? start : run.start;
        }
        give(run);
        if (turn % 8 == 0)
            tn_pages_release_all();
    }
    finished_writers++;
    return unused;
}

/* It asks the kernel about the pages, since reading them would race with their next holder. */
START_TEST(what_a_pinned_reader_finds_stays_mapped)
{
    begin_round(0);
    tn_budget_fix_ceiling(0);
    pthread_t writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        writers[i] = start_thread(take_resize_and_give, nullptr);
    for (size_t turn = 0; finished_writers < WRITERS; turn++) {
        const char *const address = published[turn % WRITERS];
        tn_pages_pin();
        const char *const block = (const char *)tn_pages_block_of(address);
        for (size_t i = 0; block && i < 4; i++)
            REQUIRE(block <= address &&
                    is_mapped((void *)tn_round_down((uintptr_t)block, tn_os_page_bytes())));
        tn_pages_unpin();
        tn_os_sleep_us(1);
    }
    for (size_t i = 0; i < WRITERS; i++)
        join_thread(writers[i]);
    require_settled(0);
}
END_TEST

static atomic_size_t handler_takes;

static void take_in_handler(int signal_number)
{
    (void)signal_number;
    if (tn_lock_is_any_held())
        return;
    give(take(1 + handler_takes++ % 100));
}

START_TEST(a_handler_may_use_the_heap_unless_its_thread_holds_a_lock)
{
    begin_round(_i);
    tn_budget_fix_ceiling(256 * KIB);
    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_in_handler}, nullptr) == 0);
    /* The timer is set anew after each signal, so that a slow handler cannot starve this loop. */
    for (size_t takes = 0; takes < 200; takes = handler_takes) {
        REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, nullptr) == 0);
        for (size_t turn = 0; turn < 8; turn++) {
            const struct run run = take(random_size(100));
            give(take_untouched(random_size(1000)));
            REQUIRE(is_filled(run.start, run.bytes, 1));
            give(run);
        }
    }
    REQUIRE(signal(SIGALRM, SIG_IGN) != SIG_ERR);
    require_settled(0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("lookup");
    ADD_ROUNDS(suite, "pins", nullptr, PAGE_SIZES, pins_put_off_unmapping);
    ADD_CASE(suite, "fork", nullptr, a_child_keeps_only_its_own_pins);
    ADD_CASE(suite, "threads", TAG_SLOW, what_a_pinned_reader_finds_stays_mapped);
    ADD_ROUNDS(suite, "handlers", TAG_NATIVE, PAGE_SIZES,
               a_handler_may_use_the_heap_unless_its_thread_holds_a_lock);
    return suite;
}
