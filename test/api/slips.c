/* A second destroy, in each form. The program must stop there, with one line on stderr. */
#include "api/helpers.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static tarn_pool *parent;
static tarn_pool *victim;

static void *destroy_victim(void *unused)
{
    tarn_pool_destroy(victim);
    return unused;
}

static void twice_in_a_row(void)
{
    tarn_pool_destroy(victim);
    tarn_pool_destroy(victim);
}

static void with_others_between(void)
{
    tarn_pool *const others[] = {new_pool(parent), new_pool(nullptr)};
    tarn_pool_destroy(victim);
    tarn_pool_destroy(others[0]);
    tarn_pool_destroy(others[1]);
    tarn_pool_destroy(victim);
}

static void here_and_then_on_another_thread(void)
{
    tarn_pool_destroy(victim);
    run_in_thread(destroy_victim, nullptr);
}

static void on_a_thread_that_exits_and_then_here(void)
{
    run_in_thread(destroy_victim, nullptr);
    tarn_pool_destroy(victim);
}

static void *destroy_victim_twice(void *unused)
{
    twice_in_a_row();
    return unused;
}

static void twice_on_another_thread(void)
{
    run_in_thread(destroy_victim_twice, nullptr);
}

static void *destroy_victim_and_stay(void *meeting)
{
    tarn_pool_destroy(victim);
    pthread_barrier_wait(meeting);
    pause();
    return nullptr;
}

static void while_it_waits_in_a_backlog(void)
{
    static pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, nullptr, 2);
    start_thread(destroy_victim_and_stay, &meeting);
    pthread_barrier_wait(&meeting);
    tarn_pool_destroy(victim);
}

static void after_its_parents_clear(void)
{
    tarn_pool_clear(parent);
    tarn_pool_destroy(victim);
}

static void after_its_parents_destroy(void)
{
    tarn_pool_destroy(parent);
    tarn_pool_destroy(victim);
}

static void *clear_parent(void *unused)
{
    tarn_pool_clear(parent);
    return unused;
}

static void after_its_parents_clear_on_another_thread(void)
{
    run_in_thread(clear_parent, nullptr);
    tarn_pool_destroy(victim);
}

static void in_its_own_cleanup(void)
{
    defer(victim, destroy_pool, victim);
    tarn_pool_destroy(victim);
}

static void in_its_own_pre_cleanup(void)
{
    defer_pre(victim, destroy_pool, victim);
    tarn_pool_destroy(victim);
}

static void in_its_own_cleanup_as_its_parent_dies(void)
{
    defer(victim, destroy_pool, victim);
    tarn_pool_destroy(parent);
}

static void in_a_childs_cleanup(void)
{
    defer(new_pool(victim), destroy_pool, victim);
    tarn_pool_destroy(victim);
}

static void in_its_parents_cleanup(void)
{
    defer(parent, destroy_pool, victim);
    tarn_pool_destroy(parent);
}

/* A trim unmaps long stretches of free memory, where any call faults. This keeps them short. */
static void after_a_trim(void)
{
    filled(parent, 100 * KIB, 1);
    tarn_pool_destroy(victim);
    tarn_heap_trim();
    tarn_pool_destroy(victim);
}

static void with_nothing_cached(void)
{
    tarn_heap_set_max_free(0);
    twice_in_a_row();
}

static void (*const slips[])(void) = {
    twice_in_a_row,
    with_others_between,
    here_and_then_on_another_thread,
    on_a_thread_that_exits_and_then_here,
    twice_on_another_thread,
    while_it_waits_in_a_backlog,
    after_its_parents_clear,
    after_its_parents_destroy,
    after_its_parents_clear_on_another_thread,
    in_its_own_cleanup,
    in_its_own_pre_cleanup,
    in_its_own_cleanup_as_its_parent_dies,
    in_a_childs_cleanup,
    in_its_parents_cleanup,
    after_a_trim,
    with_nothing_cached,
};

enum build { BARE, ON_LOAN, WITH_EVERYTHING, BUILDS };

static void make_victim(enum build build)
{
    parent = new_pool(nullptr);
    for (size_t life = 0; life < (build == ON_LOAN ? 3U : 1U); life++) {
        tarn_pool_destroy(victim);
        victim = new_pool_with(parent, build == WITH_EVERYTHING ? new_allocator() : nullptr);
        use_memory(victim, build == BARE ? 0 : 20 * KIB, 100);
    }
    if (build == WITH_EVERYTHING) {
        tarn_allocator_set_owner(tarn_pool_allocator(victim), victim);
        REQUIRE(tarn_pool_set_limit(victim, MIB) == 0 && tarn_pool_uuid(victim));
        REQUIRE(tarn_pool_set_tag(victim, "a tag that is too long for the header") == 0);
        new_pool(victim);
    }
}

START_TEST(a_second_destroy_stops_the_program)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){});
        dup2(ends[1], STDERR_FILENO);
        make_victim((enum build)(_i % BUILDS));
        slips[_i / BUILDS]();
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    ck_assert_int_eq(wait_for(child), -SIGABRT);
    char text[1024] = "";
    REQUIRE(read(ends[0], text, sizeof text - 1) > 0);
    close(ends[0]);
    ck_assert_msg(strncmp(text, "tarn: ", strlen("tarn: ")) == 0 && strstr(text, "destroy") &&
                      strchr(text, '\n') == text + strlen(text) - 1,
                  "the report is: %s", text);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("slips");
    /* Checked mode and the tools write reports of their own. */
    tcase_add_loop_test(ADD_CASE(suite, "second destroy", TAG_NATIVE, nullptr),
                        a_second_destroy_stops_the_program, 0, BUILDS * COUNT_OF(slips));
    return suite;
}
