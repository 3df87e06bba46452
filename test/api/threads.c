/* The promises about threads. */
#include "api/helpers.h"

#include <dirent.h>
#include <unistd.h>

enum { THREADS = 6, ROUNDS = 20000, SLOTS = 61 };

static tarn_pool *parent;
static size_t cleanups_run;
static atomic_bool is_stopping;
static _Atomic(tarn_pool *) slots[SLOTS]; /* connections on their way to another thread */

static void make_parent(void)
{
    parent = new_pool(nullptr);
}

static void end_parent(void)
{
    tarn_pool_destroy(parent);
    require_nothing_held();
}

static tarn_pool *open_connection(tarn_pool *server)
{
    tarn_pool *const connection = new_pool(server);
    defer(connection, count_call, &cleanups_run);
    REQUIRE(tarn_pool_set_data(connection, "state", filled(connection, 300, 's')) == 0);
    return connection;
}

static void serve_and_close(tarn_pool *connection)
{
    use_memory(new_pool(connection), 5 * KIB, 500);
    REQUIRE(is_filled(tarn_pool_data(connection, "state"), 300, 's'));
    tarn_pool_destroy(connection);
}

/* Leaves every hundredth connection to the server's teardown. */
static void *serve_connections(void *server)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        tarn_pool *const connection = open_connection(server);
        if (i % 100 != 0)
            serve_and_close(connection);
    }
    return nullptr;
}

static void *allocate_in_parent(void *unused)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        const void *const memory = filled(parent, i % 500, 'p');
        tarn_cleanup_cancel(parent, defer_note(parent, "cancelled"));
        REQUIRE(tarn_pool_set_data(parent, "key", parent) == 0);
        REQUIRE(is_filled(memory, i % 500, 'p'));
    }
    return unused;
}

START_TEST(threads_share_a_parent_while_another_allocates_in_it)
{
    const pthread_t user = start_thread(allocate_in_parent, nullptr);
    run_in_threads(THREADS, serve_connections, parent);
    join_thread(user);
    ck_assert_uint_eq(test_pool_stats(parent).pools, 1 + THREADS * ROUNDS / 100);
    tarn_pool_clear(parent);
    ck_assert_uint_eq(cleanups_run, THREADS * ROUNDS);
}
END_TEST

START_TEST(threads_share_an_allocator)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const server = new_pool_with(parent, allocator);
    tarn_allocator_set_owner(allocator, server);
    tarn_allocator_set_max_free(allocator, 64 * KIB);
    run_in_threads(THREADS, serve_connections, server);
    ck_assert_uint_le(tarn_allocator_free_bytes(allocator), 64 * KIB);
    tarn_pool_destroy(server);
    ck_assert_uint_eq(cleanups_run, THREADS * ROUNDS);
}
END_TEST

/* Every thread closes connections that others opened, while those go on opening more. */
static void *swap_connections(void *server)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        tarn_pool *const theirs = atomic_exchange(&slots[i % SLOTS], open_connection(server));
        if (theirs)
            serve_and_close(theirs);
    }
    return nullptr;
}

START_TEST(pools_are_handed_between_running_threads)
{
    run_in_threads(THREADS, swap_connections, _i ? parent : nullptr);
    for (size_t i = 0; i < SLOTS; i++)
        serve_and_close(slots[i]);
    ck_assert_uint_eq(cleanups_run, THREADS * ROUNDS);
}
END_TEST

static void *make_family(void *server)
{
    tarn_pool *const pool = new_pool(server);
    defer_note(pool, "p");
    defer_note(new_pool(pool), "1");
    tarn_pool *const middle = new_pool(pool);
    defer_note(middle, "2");
    defer_note(new_pool(pool), "3");
    return middle;
}

START_TEST(a_pool_outlives_the_thread_that_made_it)
{
    tarn_pool *const middle = run_in_thread(make_family, _i ? parent : nullptr);
    tarn_pool *const pool = tarn_pool_parent(middle);
    use_memory(pool, MIB, 100);
    ck_assert_int_eq(tarn_pool_reparent(middle, parent), 0);
    tarn_pool_destroy(pool);
    tarn_pool_destroy(middle);
    ck_assert_str_eq(journal(), "31p2");
}
END_TEST

struct maker {
    size_t made;
    size_t alive; /* children that have not died; the next to die must be the newest of them */
};

struct birth {
    struct maker *maker;
    size_t number;
};

static void require_newest(void *data)
{
    const struct birth *const birth = data;
    REQUIRE(birth->number == birth->maker->alive--);
    cleanups_run++;
}

static void *make_children(void *unused)
{
    static struct maker makers[THREADS];
    static atomic_size_t maker_count;
    struct maker *const maker = &makers[maker_count++];
    while (maker->made < 1000) {
        tarn_pool *const child = new_pool(parent);
        const struct birth birth = {.maker = maker, .number = maker->alive = ++maker->made};
        defer(child, require_newest, tarn_memdup(child, &birth, sizeof birth));
    }
    return unused;
}

START_TEST(each_threads_children_die_newest_first)
{
    run_in_threads(THREADS - 1, make_children, nullptr);
    make_children(nullptr);
    tarn_pool_clear(parent);
    ck_assert_uint_eq(cleanups_run, THREADS * 1000);
}
END_TEST

static void *serve_until_stopped(void *server)
{
    size_t opened = 1;
    for (open_connection(server); !is_stopping; opened++)
        serve_and_close(open_connection(server));
    return (void *)opened;
}

static size_t connections_opened;

static void stop_worker(void *thread)
{
    is_stopping = true;
    connections_opened += (size_t)join_thread(*(pthread_t *)thread);
}

START_TEST(children_may_be_busy_until_the_pre_cleanups_have_run)
{
    for (size_t round = 0; round < 50; round++) {
        tarn_pool *const server = new_pool(parent);
        pthread_t workers[3];
        is_stopping = false;
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            workers[i] = start_thread(serve_until_stopped, server);
            defer_pre(server, stop_worker, &workers[i]);
        }
        usleep(1000);
        if (round % 2)
            tarn_pool_destroy(server);
        else
            tarn_pool_clear(parent);
        ck_assert_uint_eq(cleanups_run, connections_opened);
    }
}
END_TEST

static void *tune_until_stopped(void *allocator)
{
    for (size_t i = 0; !is_stopping; i++) {
        tarn_heap_trim();
        tarn_heap_set_max_free((i % 5 + 1) * MIB);
        tarn_allocator_set_max_free(tarn_allocator_default(), i % 3 * 100 * KIB);
        tarn_allocator_set_max_free(allocator, i % 4 * 100 * KIB);
        tarn_allocator_free(allocator, tarn_allocator_alloc(allocator, i % 100 * KIB));
        REQUIRE(test_pool_stats(parent).pools >= 2 && test_heap_stats().held_bytes > 0);
        usleep(200);
    }
    return nullptr;
}

START_TEST(the_heap_can_be_tuned_while_threads_run)
{
    tarn_allocator *const allocator = new_allocator();
    tarn_pool *const server = new_pool_with(parent, allocator);
    const pthread_t tuners[] = {start_thread(tune_until_stopped, allocator),
                                start_thread(tune_until_stopped, allocator)};
    run_in_threads(3, serve_connections, server);
    run_in_threads(3, swap_connections, parent);
    is_stopping = true;
    join_thread(tuners[0]);
    join_thread(tuners[1]);
    tarn_allocator_destroy(allocator);
    tarn_pool_clear(parent);
    ck_assert_uint_eq(cleanups_run, 6 * ROUNDS);
}
END_TEST

static size_t count_threads(void)
{
    DIR *const tasks = opendir("/proc/self/task");
    REQUIRE(tasks != nullptr);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

START_TEST(tarn_starts_no_thread)
{
    use_memory(parent, 64 * MIB, KIB);
    tarn_pool_clear(parent);
    serve_connections(parent);
    tarn_heap_trim();
    ck_assert_uint_eq(count_threads(), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("threads");
    TCase *const moving =
        ADD_CASE(suite, "moving", nullptr, each_threads_children_die_newest_first);
    tcase_add_loop_test(moving, a_pool_outlives_the_thread_that_made_it, 0, 2);
    TCase *const sharing =
        ADD_CASE(suite, "sharing", TAG_SLOW, threads_share_a_parent_while_another_allocates_in_it,
                 threads_share_an_allocator, children_may_be_busy_until_the_pre_cleanups_have_run,
                 the_heap_can_be_tuned_while_threads_run);
    tcase_add_loop_test(sharing, pools_are_handed_between_running_threads, 0, 2);
    TCase *const alone = ADD_CASE(suite, "alone", TAG_NATIVE, tarn_starts_no_thread);
    tcase_add_checked_fixture(moving, make_parent, end_parent);
    tcase_add_checked_fixture(sharing, make_parent, end_parent);
    tcase_add_checked_fixture(alone, make_parent, end_parent);
    return suite;
}
