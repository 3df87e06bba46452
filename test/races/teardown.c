/* A teardown that meets a visitor. */
#include "os/os.h"
#include "stress/kernel.h"

#include <semaphore.h>

/* Several pages of headers, yet too few for whoever destroys them to visit their list's owner. */
enum { CHILDREN = 200 };

/* Time for the other thread to do its worst. A correct tarn passes however long this is. */
enum { PAUSE_US = 50000 };

static tarn_pool *children[CHILDREN];
static sem_t is_paused;

static bool pause_at_first_release(enum tn_os_call call)
{
    if (call == TN_OS_RELEASE) {
        tn_os_simulate(NULL);
        sem_post(&is_paused);
        tn_os_sleep_us(PAUSE_US);
    }
    return false;
}

/* The trim unlinks the newest child last, and pauses once it has freed a page of the others. */
static void *destroy_children_and_trim(void *unused)
{
    for (size_t i = CHILDREN; i-- > 0;)
        tarn_pool_destroy(children[i]);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = pause_at_first_release});
    tarn_heap_trim();
    sem_post(&is_paused); /* in checked mode there may have been nothing to release */
    return unused;
}

/* The queue is then empty, while dead children are still linked. */
START_TEST(a_teardown_skips_the_dead_that_a_trim_is_unlinking)
{
    sem_init(&is_paused, 0, 0);
    tarn_heap_set_max_free(0);
    tarn_pool *const parent = new_pool(NULL);
    for (size_t i = 0; i < CHILDREN; i++)
        children[i] = new_pool(parent);
    const pthread_t trimmer = start_thread(destroy_children_and_trim, NULL);
    sem_wait(&is_paused);
    if (_i)
        tarn_pool_clear(parent);
    tarn_pool_destroy(parent);
    join_thread(trimmer);
    test_verify();
    require_nothing_held();
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("teardown races");
    tcase_add_loop_test(ADD_CASE(suite, "trim", NULL, NULL),
                        a_teardown_skips_the_dead_that_a_trim_is_unlinking, 0, 2);
    return suite;
}
