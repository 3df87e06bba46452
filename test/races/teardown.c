/* A parent's teardown that meets its dead children in another thread's backlog. */
#include "os/os.h"
#include "pool/record.h"
#include "pool/siblings.h"
#include "stress/kernel.h"

#include <semaphore.h>

/* Too few to fill a backlog. */
enum { CHILDREN = 5 };

/* Time for the other thread to do its worst. A correct tarn passes however long this is. */
enum { PAUSE_US = 20000 };

static tarn_pool *children[CHILDREN];
static size_t cleanups_run;
static sem_t has_destroyed, may_go_on;

static tarn_pool *make_family(void)
{
    sem_init(&has_destroyed, 0, 0);
    sem_init(&may_go_on, 0, 0);
    tarn_pool *const parent = new_pool(nullptr);
    for (size_t i = 0; i < CHILDREN; i++)
        defer(children[i] = new_pool(parent), count_call, &cleanups_run);
    return parent;
}

/* Destroys the children whose bits are set. Its exit drains its backlog. */
static void *destroy_children_and_wait(void *bits)
{
    for (size_t i = 0; i < CHILDREN; i++)
        if ((uintptr_t)bits >> i & 1)
            tarn_pool_destroy(children[i]);
    REQUIRE(tn_pool_record_of(tn_own_thread)->backlog || !bits);
    sem_post(&has_destroyed);
    sem_wait(&may_go_on);
    return nullptr;
}

static pthread_t start_destroyer(uintptr_t bits)
{
    const pthread_t thread = start_thread(destroy_children_and_wait, (void *)bits);
    sem_wait(&has_destroyed);
    return thread;
}

/* The parent's memory is used again before the backlog is drained. */
START_TEST(a_teardown_detaches_any_set_of_dead_children)
{
    for (uintptr_t bits = 0; bits < 1U << CHILDREN; bits++) {
        cleanups_run = 0;
        tarn_pool *const parent = make_family();
        const pthread_t destroyer = start_destroyer(bits);
        test_verify();
        REQUIRE(test_pool_stats(parent).pools == 1 + CHILDREN - cleanups_run);
        (_i ? tarn_pool_clear : tarn_pool_destroy)(parent);
        REQUIRE(cleanups_run == CHILDREN);
        tarn_pool *const heir = _i ? parent : new_pool(nullptr);
        for (size_t i = 0; i < CHILDREN; i++)
            new_pool(heir);
        sem_post(&may_go_on);
        join_thread(destroyer);
        test_verify();
        REQUIRE(test_pool_stats(heir).pools == 1 + CHILDREN);
        tarn_pool_destroy(heir);
    }
    require_nothing_held();
}
END_TEST

/* The last of them sits in the slot, from which its maker's next child pushes it. */
START_TEST(the_living_come_and_go_among_the_dead)
{
    tarn_pool *const parent = make_family();
    const pthread_t destroyer = start_destroyer(1U << 0 | 1U << 2 | 1U << 4);
    tarn_pool *const newcomer = new_pool(parent);
    tarn_pool_destroy(children[3]);
    REQUIRE(tarn_pool_reparent(children[1], newcomer) == 0);
    REQUIRE(tarn_pool_set_limit(parent, MIB) == 0);
    test_verify();
    tarn_heap_trim(); /* visits the destroyer */
    test_verify();
    ck_assert_uint_eq(test_heap_stats().held_bytes, test_pool_stats(parent).held_bytes);
    sem_post(&may_go_on);
    join_thread(destroyer);
    tarn_pool_destroy(parent);
    require_nothing_held();
}
END_TEST

static atomic_bool has_torn_down;

static void *tear_down(void *parent)
{
    tarn_pool_destroy(parent);
    has_torn_down = true;
    return nullptr;
}

/* The test does by hand what a drain does after its claim. The child is on the list, or in the
 * slot. */
START_TEST(a_teardown_waits_for_a_child_that_is_claimed)
{
    tarn_pool *const parent = make_family();
    const size_t index = _i ? CHILDREN - 1 : 1;
    const pthread_t destroyer = start_destroyer(1U << index);
    children[index]->state = TN_POOL_CLAIMED;
    const pthread_t thread = start_thread(tear_down, parent);
    tn_os_sleep_us(PAUSE_US);
    ck_assert(!has_torn_down);

    struct tn_thread *const self = tn_thread_enter();
    tn_siblings_remove(self, children[index]);
    tn_thread_leave(self);
    join_thread(thread);
    sem_post(&may_go_on);
    join_thread(destroyer);
    test_verify();
    require_nothing_held();
}
END_TEST

static void *create_child(void *parent)
{
    tarn_pool *const child = new_pool(parent);
    defer(child, count_call, &cleanups_run);
    return child;
}

/* The create ends while the list is still locked. */
START_TEST(a_create_that_finds_the_list_locked_opens_lanes)
{
    tarn_pool *const parent = make_family();
    REQUIRE(tarn_pool_set_limit(parent, 8 * MIB) == 0);
    tarn_pool *newest;
    REQUIRE(tn_list_try_lock(&parent->head.children, &newest));
    tarn_pool *const stranger = run_in_thread(create_child, parent);
    tn_list_unlock(&parent->head.children, newest);
    REQUIRE(tn_lanes_of(parent) && tarn_pool_parent(stranger) == parent);
    create_child(parent);
    tarn_pool_destroy(children[CHILDREN - 1]);
    test_verify();
    ck_assert_uint_eq(test_pool_stats(parent).pools, CHILDREN + 2);
    tarn_heap_trim();
    ck_assert_uint_eq(test_pool_stats(parent).held_bytes, test_heap_stats().held_bytes);

    tarn_pool_clear(parent);
    REQUIRE(cleanups_run == CHILDREN + 2 && !tn_lanes_of(parent));
    test_verify();
    tarn_pool_destroy(parent);
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("teardown races");
    /* A checked pool never waits in a backlog. */
    TCase *const backlog =
        ADD_CASE(suite, "backlog", TAG_NATIVE, the_living_come_and_go_among_the_dead);
    tcase_add_loop_test(backlog, a_teardown_detaches_any_set_of_dead_children, 0, 2);
    tcase_add_loop_test(backlog, a_teardown_waits_for_a_child_that_is_claimed, 0, 2);
    ADD_CASE(suite, "lanes", nullptr, a_create_that_finds_the_list_locked_opens_lanes);
    return suite;
}
