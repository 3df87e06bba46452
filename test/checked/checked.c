/* Checked mode, as a program sees it. Each test runs in a process that has made no pool yet. */
#include "allocator/memnode.h"
#include "checked/misuses.h"
#include "checked/workout.h"
#include "support/suite.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KIB = 1024, MIB = 1024 * KIB, OUTPUT_BYTES = 16 * KIB, WORKOUT_ROUNDS = 500 };

struct outcome {
    bool has_aborted;
    char output[OUTPUT_BYTES];
};

static void turn_on(void)
{
    setenv("TARN_CHECK", "1", 1);
}

static struct outcome outcome_of(const struct misuse *misuse)
{
    FILE *const errors = tmpfile();
    ck_assert_ptr_nonnull(errors);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){});
        dup2(fileno(errors), STDERR_FILENO);
        run_misuse(misuse);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    struct outcome outcome = {.has_aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT};
    ck_assert_int_ge(pread(fileno(errors), outcome.output, sizeof outcome.output - 1, 0), 0);
    fclose(errors);
    return outcome;
}

static void assert_says(const struct outcome *outcome, const char *text)
{
    ck_assert_msg(strstr(outcome->output, text), "no '%s' in: %.300s", text, outcome->output);
}

START_TEST(a_misuse_aborts_and_names_the_pool)
{
    const struct misuse *const misuse = &misuses[_i];
    const struct outcome outcome = outcome_of(misuse);
    ck_assert_msg(outcome.has_aborted == (misuse->report != nullptr), "%s: %.300s", misuse->name,
                  outcome.output);
    if (misuse->report) {
        assert_says(&outcome, misuse->report);
        assert_says(&outcome, "\n  in pool \"" VICTIM_TAG "\", created at ");
    }
}
END_TEST

static void hold_child(tarn_pool *pool)
{
    tarn_pool *const child = tarn_pool_create(pool);
    tarn_pool_set_tag(child, "a\"\n\033[2J%n");
    tarn_check_lifetime(pool, child);
}

static const struct misuse holding = {.commit = hold_child};

START_TEST(a_report_names_both_pools_and_escapes_tags)
{
    const struct outcome outcome = outcome_of(&holding);
    assert_says(&outcome, "in pool \"a\\\"\\x0a\\x1b[2J%n\", created at ");
    assert_says(&outcome, "held by pool \"" VICTIM_TAG "\", created at ");
}
END_TEST

static const struct {
    const char *value;
    bool is_on;
} settings[] = {{"on", true}, {"TRUE", true}, {" yes ", true}, {"0", false}, {"Off", false}};

START_TEST(the_setting_is_read_as_people_type_it)
{
    setenv("TARN_CHECK", settings[_i].value, 1);
    const struct outcome outcome = outcome_of(&holding);
    ck_assert(outcome.has_aborted == settings[_i].is_on);
    ck_assert((outcome.output[0] != '\0') == settings[_i].is_on);
}
END_TEST

START_TEST(a_bad_setting_is_explained)
{
    setenv("TARN_CHECK", "maybe", 1);
    const struct outcome outcome = outcome_of(&holding);
    assert_says(&outcome, "tarn: ignoring TARN_CHECK=\"maybe\"");
}
END_TEST

START_TEST(a_correct_program_runs)
{
    ck_assert(work_out(WORKOUT_ROUNDS));
}
END_TEST

START_TEST(lifetimes_that_nest_are_accepted)
{
    tarn_pool *const root = tarn_pool_create(nullptr);
    tarn_pool *const leaf = tarn_pool_create(tarn_pool_create(root));
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    const void *const addresses[] = {
        root, leaf, tarn_alloc(root, MIB), tarn_memnode_data(node), &root, "", nullptr};
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        tarn_check_lifetime(leaf, addresses[i]);
    ck_assert(tarn_pool_covers(root, leaf));
}
END_TEST

/* APR's memnodes give the program the word in which a pool's nodes name their owner. */
START_TEST(a_raw_node_belongs_to_no_pool_whatever_it_holds)
{
    tarn_pool *const root = tarn_pool_create(nullptr);
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    void *const words[] = {tarn_pool_create(root), tarn_memnode_data(node), (void *)&root};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        node->block.owner = words[i];
        tarn_check_lifetime(root, tarn_memnode_data(node));
    }
    ck_assert_ptr_eq(tarn_pool_parent(words[0]), root);
}
END_TEST

static tarn_pool_stats stats_of(const tarn_pool *pool)
{
    tarn_pool_stats stats;
    tarn_pool_get_stats(pool, &stats, sizeof stats);
    return stats;
}

START_TEST(allocations_are_counted_until_a_clear)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    tarn_alloc(pool, KIB);
    tarn_calloc(pool, 2, KIB);
    tarn_alloc(tarn_pool_create(pool), MIB);
    ck_assert_uint_eq(stats_of(pool).allocations, 3);
    ck_assert_uint_eq(stats_of(pool).used_bytes, 3 * KIB + MIB);
    tarn_pool_clear(pool);
    ck_assert_uint_eq(stats_of(pool).allocations, 0);
}
END_TEST

static tarn_heap_stats heap_stats(void)
{
    tarn_heap_stats stats;
    tarn_heap_get_stats(&stats, sizeof stats);
    return stats;
}

START_TEST(the_quarantine_is_bounded_and_a_trim_empties_it)
{
    for (int i = 0; i < 30000; i++) {
        tarn_pool *const pool = tarn_pool_create(nullptr);
        tarn_alloc(pool, KIB);
        tarn_pool_destroy(pool);
    }
    ck_assert_uint_gt(heap_stats().quarantine_bytes, 19 * MIB);
    ck_assert_uint_le(heap_stats().quarantine_bytes, 20 * MIB);
    ck_assert_uint_eq(heap_stats().held_bytes, 0);
    tarn_heap_trim();
    ck_assert_uint_eq(heap_stats().quarantine_bytes, 0);
    ck_assert_uint_eq(heap_stats().returned_bytes, heap_stats().mapped_bytes);
}
END_TEST

START_TEST(quarantined_memory_counts_against_no_limit)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    ck_assert_int_eq(tarn_pool_set_limit(pool, MIB), 0);
    for (int i = 0; i < 10; i++) {
        ck_assert_ptr_nonnull(tarn_alloc(tarn_pool_create(pool), MIB / 2));
        ck_assert_ptr_null(tarn_alloc(pool, MIB / 2));
        tarn_pool_clear(pool);
    }
}
END_TEST

static void count_call(void *count)
{
    ++*(int *)count;
}

START_TEST(cleanup_records_are_used_again)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    int calls = 0;
    for (int i = 0; i < 100000; i++)
        tarn_cleanup_run(pool, tarn_cleanup_register(pool, count_call, &calls));
    ck_assert_uint_lt(stats_of(pool).held_bytes, 16 * KIB);
    tarn_pool_destroy(pool);
    ck_assert_int_eq(calls, 100000);
}
END_TEST

static atomic_bool is_user_done;

/* Returns the pool if an inline call could have used it at any moment, and otherwise NULL. */
static void *look_for_an_opening(void *pool)
{
    const struct tarn_pool_head *const head = TARN_HEAD(pool);
    while (!is_user_done)
        if (TARN_LOAD(head->spare_cleanups) || TARN_LOAD(head->cursor) != TARN_LOAD(head->end))
            return pool;
    return nullptr;
}

/* Otherwise a second thread gets in without the library's knowledge, and is never reported. */
START_TEST(the_inline_paths_stay_shut_during_a_call)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, nullptr, look_for_an_opening, pool), 0);
    int calls = 0;
    for (int life = 0; life < 1000; life++) {
        for (int i = 0; i < 200; i++)
            tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, count_call, &calls));
        tarn_free(pool, tarn_realloc(pool, tarn_alloc(pool, KIB), KIB, 8 * KIB), 8 * KIB);
        tarn_object_free(tarn_object_alloc(pool, KIB));
        tarn_pool_clear(pool);
    }
    is_user_done = true;
    void *opening;
    pthread_join(thread, &opening);
    ck_assert_ptr_null(opening);
}
END_TEST

START_TEST(a_growing_buffer_seldom_moves)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    void *buffer = nullptr;
    int moves = 0;
    for (size_t size = 0; size < MIB; size += 64) {
        void *const grown = tarn_realloc(pool, buffer, size, size + 64);
        moves += grown != buffer;
        buffer = grown;
    }
    ck_assert_int_lt(moves, 40);
    ck_assert_uint_lt(stats_of(pool).held_bytes, 2 * MIB);
}
END_TEST

static void add_case(Suite *suite, TCase *tests, const char *tags)
{
    tcase_set_tags(tests, tags);
    tcase_add_checked_fixture(tests, turn_on, nullptr);
    suite_add_tcase(suite, tests);
}

Suite *test_suite(void)
{
    Suite *const suite = suite_create("checked");

    /* A tool would report these first. */
    TCase *const faults = tcase_create("faults");
    tcase_add_loop_test(faults, a_misuse_aborts_and_names_the_pool, 0, misuse_count);
    tcase_add_test(faults, the_inline_paths_stay_shut_during_a_call);
    add_case(suite, faults, TAG_NATIVE);

    TCase *const mode = tcase_create("mode");
    tcase_add_test(mode, a_report_names_both_pools_and_escapes_tags);
    tcase_add_loop_test(mode, the_setting_is_read_as_people_type_it, 0,
                        sizeof settings / sizeof *settings);
    tcase_add_test(mode, a_bad_setting_is_explained);
    tcase_add_test(mode, a_correct_program_runs);
    tcase_add_test(mode, lifetimes_that_nest_are_accepted);
    tcase_add_test(mode, a_raw_node_belongs_to_no_pool_whatever_it_holds);
    tcase_add_test(mode, allocations_are_counted_until_a_clear);
    tcase_add_test(mode, the_quarantine_is_bounded_and_a_trim_empties_it);
    tcase_add_test(mode, quarantined_memory_counts_against_no_limit);
    tcase_add_test(mode, cleanup_records_are_used_again);
    tcase_add_test(mode, a_growing_buffer_seldom_moves);
    add_case(suite, mode, nullptr);
    return suite;
}
