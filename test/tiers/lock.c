/* The lock of the shared heap. */
#include "os/lock.h"
#include "tiers/fixture.h"

enum { THREADS = 6, TURNS = 10000 };

static struct tn_lock lock;
static size_t passes; /* under the lock */

static void *take_turns(void *unused)
{
    for (size_t turn = 0; turn < TURNS; turn++) {
        tn_lock(&lock);
        const size_t before = passes;
        if (before % 1024 == 0)
            tn_os_sleep_us(100); /* long enough for the others to fall asleep */
        passes = before + 1;
        tn_unlock(&lock);
    }
    return unused;
}

START_TEST(it_admits_one_thread)
{
    run_in_threads(THREADS, take_turns, nullptr);
    ck_assert_uint_eq(passes, THREADS * TURNS);
}
END_TEST

static void *pass_once(void *unused)
{
    REQUIRE(!tn_lock_is_any_held());
    errno = EDOM;
    tn_lock(&lock);
    tn_unlock(&lock);
    REQUIRE(errno == EDOM);
    return unused;
}

START_TEST(a_sleeper_survives_a_missed_wake)
{
    tn_lock(&lock);
    const pthread_t sleeper = start_thread(pass_once, nullptr);
    while (!atomic_exchange(&lock.has_sleepers, false))
        tn_os_sleep_us(100);
    tn_unlock(&lock);
    join_thread(sleeper);
}
END_TEST

START_TEST(a_thread_knows_whether_it_holds_any)
{
    struct tn_lock other = {};
    REQUIRE(!tn_lock_is_any_held());
    tn_lock(&lock);
    tn_lock(&other);
    tn_unlock(&lock);
    REQUIRE(tn_lock_is_any_held());
    tn_unlock(&other);
    REQUIRE(!tn_lock_is_any_held());
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("lock");
    ADD_CASE(suite, "lock", nullptr, it_admits_one_thread, a_sleeper_survives_a_missed_wake,
             a_thread_knows_whether_it_holds_any);
    return suite;
}
