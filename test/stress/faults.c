/* Every call into the OS tier fails in turn, once and for good, under every public function. */
#include "os/os.h"
#include "stress/kernel.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* How a trial's process exits if all is well. */
enum { FAULT_WAS_MET = 10, FAULT_WAS_NOT_REACHED };

#define LARGE_BYTES (3 * MIB)

/* Each trial has a process of its own. Its other threads are joined before these are read. */
static atomic_size_t calls_made;
static size_t faulty_call;
static bool fails_for_good;
static atomic_bool was_map_refused;

static tarn_pool *pool;
static size_t cleanups_accepted;
static size_t cleanups_run;
static char long_text[10 * KIB];

static bool meets_fault(enum tn_os_call call)
{
    const size_t number = calls_made++;
    const bool fails = number == faulty_call || (fails_for_good && number > faulty_call);
    if (fails && call == TN_OS_MAP)
        was_map_refused = true;
    return fails;
}

static bool is_map(enum tn_os_call call)
{
    return call == TN_OS_MAP;
}

static bool dirty(void *memory, size_t size)
{
    return memory && memset(memory, 0xFF, size);
}

/* Each attempt returns whether its calls succeeded, and leaves the errno of one that did not. */

static bool try_create(void)
{
    tarn_pool *const root = tarn_pool_create(nullptr);
    if (root && tarn_pool_reparent(root, pool) != 0) {
        REQUIRE(errno == ENOMEM && !tarn_pool_parent(root));
        tarn_pool_destroy(root);
        return false;
    }
    return root && tarn_pool_create(root) && tarn_pool_create(pool);
}

static bool try_alloc(void)
{
    return dirty(tarn_alloc(pool, 100), 100) && dirty(tarn_alloc(pool, LARGE_BYTES), LARGE_BYTES);
}

static bool try_aligned(void)
{
    return dirty(tarn_alloc_aligned(pool, 100, 1), 100) &&
           dirty(tarn_alloc_aligned(pool, 100, 4 * MIB), 100);
}

/* Pages that the kernel did not take back are not zero. */
static bool try_calloc(void)
{
    void *const memory = tarn_calloc(pool, 1, LARGE_BYTES);
    REQUIRE(!memory || is_filled(memory, LARGE_BYTES, 0));
    if (!dirty(memory, LARGE_BYTES))
        return false;
    tarn_free(pool, memory, LARGE_BYTES);
    tarn_heap_set_max_free(0);
    return true;
}

static bool try_realloc(void)
{
    static const size_t sizes[] = {100, 10 * KIB, 100 * KIB, LARGE_BYTES, 70 * KIB, 100};
    void *memory = nullptr;
    for (size_t i = 0, size = 0; i < COUNT_OF(sizes); size = sizes[i++]) {
        void *const resized = tarn_realloc(pool, memory, size, sizes[i]);
        if (!resized) {
            REQUIRE(is_filled(memory, size, 0xFF));
            return false;
        }
        REQUIRE(is_filled(resized, tn_min(size, sizes[i]), 0xFF));
        memory = memset(resized, 0xFF, sizes[i]);
    }
    return true;
}

static bool is_long_text(const char *copy)
{
    REQUIRE(!copy || strcmp(copy, long_text) == 0);
    return copy != nullptr;
}

static bool try_memdup(void)
{
    return is_long_text(tarn_memdup(pool, long_text, sizeof long_text));
}

static bool try_strdup(void)
{
    return is_long_text(tarn_strdup(pool, long_text));
}

static bool try_strndup(void)
{
    return is_long_text(tarn_strndup(pool, long_text, SIZE_MAX));
}

static bool try_strcat(void)
{
    return is_long_text(tarn_strcat(pool, "", long_text, nullptr));
}

/* The first format takes the fast path, and the second goes to libc. */
static bool try_sprintf(void)
{
    return is_long_text(tarn_sprintf(pool, "%s", long_text)) && tarn_sprintf(pool, "%9000g", 0.5);
}

static bool is_accepted(const tarn_cleanup *cleanup)
{
    cleanups_accepted += cleanup != nullptr;
    return cleanup != nullptr;
}

static bool try_register(void)
{
    return is_accepted(tarn_cleanup_register(pool, count_call, &cleanups_run));
}

static bool try_register_pre(void)
{
    tarn_cleanup *const cleanup = tarn_cleanup_register_pre(pool, count_call, &cleanups_run);
    if (cleanups_accepted == 0)
        tarn_cleanup_run(pool, cleanup);
    return is_accepted(cleanup);
}

static bool try_tag(void)
{
    const bool is_set = tarn_pool_set_tag(pool, "tag") == 0;
    REQUIRE(!is_set || strcmp(tarn_pool_tag(pool), "tag") == 0);
    return is_set;
}

static bool try_data(void)
{
    const bool is_set = tarn_pool_set_data(pool, long_text, pool) == 0;
    REQUIRE(!is_set || tarn_pool_data(pool, long_text) == pool);
    return is_set;
}

static bool try_limit(void)
{
    return tarn_pool_set_limit(pool, 100 * MIB) == 0 && try_alloc();
}

static bool try_uuid(void)
{
    return tarn_pool_uuid(pool) != nullptr;
}

static bool try_adopt(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    if (tarn_pool_adopt_process(pool, child, TARN_PROCESS_WAIT) == 0)
        return true;
    REQUIRE(errno == ENOMEM && wait_for(child) == 0);
    return false;
}

static bool try_teardown(void)
{
    tarn_pool *const child = tarn_pool_create(pool);
    bool is_granted = child != nullptr;
    for (size_t life = 0; life < 2 && is_granted; life++) {
        tarn_pool_clear(child);
        is_granted = is_accepted(tarn_cleanup_register(child, count_call, &cleanups_run));
        /* Enough small pieces to ask for huge pages, and to exceed the default ceiling. */
        for (size_t i = 0; i < 20 * KIB && is_granted; i++)
            is_granted = tarn_alloc(child, KIB) != nullptr;
    }
    tarn_pool_destroy(child);
    return is_granted;
}

static bool try_allocator(void)
{
    tarn_allocator *const allocator = tarn_allocator_create();
    if (!allocator)
        return false;
    tarn_allocator_set_owner(allocator, pool);
    tarn_memnode *const node = tarn_allocator_alloc(allocator, LARGE_BYTES);
    const bool is_granted = node && tarn_pool_create_with(pool, allocator);
    tarn_allocator_free(allocator, node);
    tarn_allocator_set_max_free(allocator, 0);
    return is_granted;
}

static pthread_barrier_t meeting;

/* Returns its errno if a call failed. */
static void *work_and_wait(void *unused)
{
    (void)unused;
    tarn_pool *const child = tarn_pool_create(pool);
    const int error = child && tarn_alloc(child, 100 * KIB) ? 0 : errno;
    if (child)
        tarn_pool_clear(child);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return (void *)(intptr_t)error;
}

static bool try_visiting_a_new_thread(void)
{
    pthread_barrier_init(&meeting, nullptr, 2);
    const pthread_t thread = start_thread(work_and_wait, nullptr);
    pthread_barrier_wait(&meeting);
    tarn_heap_trim();
    tarn_allocator_set_max_free(tarn_allocator_default(), 10 * KIB);
    pthread_barrier_wait(&meeting);
    const int error = (int)(intptr_t)join_thread(thread);
    pthread_barrier_destroy(&meeting);
    errno = error;
    return error == 0;
}

static FILE *sink;

static bool try_inspect(void)
{
    REQUIRE(test_pool_stats(pool).pools == 1 && test_heap_stats().held_bytes > 0);
    REQUIRE(tarn_pool_find(pool) == pool);
    return tarn_pool_dump(nullptr, sink, TARN_DUMP_TEXT) == 0 &&
           tarn_pool_dump(pool, sink, TARN_DUMP_JSON) == 0 &&
           tarn_pool_dump(pool, sink, TARN_DUMP_FOLDED) == 0;
}

static bool try_profile(void)
{
    if (tarn_profile_start(KIB) != 0)
        return false;
    const bool is_granted = try_alloc() && tarn_profile_write(sink) == 0;
    tarn_profile_stop();
    return is_granted;
}

static bool (*const attempts[])(void) = {
    try_create,  try_alloc,        try_aligned,  try_calloc,    try_realloc,
    try_memdup,  try_strdup,       try_strndup,  try_strcat,    try_sprintf,
    try_tag,     try_register_pre, try_register, try_data,      try_limit,
    try_uuid,    try_adopt,        try_teardown, try_allocator, try_visiting_a_new_thread,
    try_inspect, try_profile,
};

/* Takes all the memory that tarn has mapped, so that the next request must ask the kernel. */
static tarn_pool *hoard_everything(void)
{
    tarn_pool *const hoard = new_pool(nullptr);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = is_map});
    use_until_refused(hoard, 64 * KIB);
    use_until_refused(pool, 1);
    while (tarn_pool_create(hoard))
        continue;
    return hoard;
}

static void judge(bool has_succeeded)
{
    REQUIRE(has_succeeded || (errno == ENOMEM && was_map_refused));
    test_verify();
}

/* Starts with tarn untouched, or with its memory used up. */
[[noreturn]] static void run_trial(bool (*attempt)(void), bool is_starved)
{
    pool = is_starved ? new_pool(nullptr) : nullptr;
    const void *const witness = is_starved ? filled(pool, 50, 'w') : nullptr;
    tarn_pool *const hoard = is_starved ? hoard_everything() : nullptr;

    tn_os_simulate(&(struct tn_os_simulation){.should_fail = meets_fault});
    if (!pool)
        judge((pool = tarn_pool_create(nullptr)) != nullptr);
    for (size_t i = 0; pool && i < 2; i++) {
        errno = 0;
        judge(attempt());
    }
    if (pool) {
        REQUIRE(!witness || is_filled(witness, 50, 'w'));
        tarn_pool_clear(pool);
        REQUIRE(cleanups_run == cleanups_accepted);
    }

    tn_os_simulate(nullptr);
    pool = pool ? pool : new_pool(nullptr);
    REQUIRE(attempt());
    tarn_pool_destroy(pool);
    tarn_pool_destroy(hoard);
    REQUIRE(cleanups_run == cleanups_accepted && waitpid(-1, nullptr, WNOHANG) == -1);
    require_nothing_held();
    test_verify();
    _exit(calls_made > faulty_call ? FAULT_WAS_MET : FAULT_WAS_NOT_REACHED);
}

static void fail_each_call(bool (*attempt)(void), bool is_starved)
{
    int outcome = FAULT_WAS_MET;
    for (faulty_call = 0; outcome == FAULT_WAS_MET; faulty_call++) {
        const pid_t trial = fork();
        if (trial == 0)
            run_trial(attempt, is_starved);
        outcome = wait_for(trial);
    }
    ck_assert_msg(outcome == FAULT_WAS_NOT_REACHED, "status %d; call %zu failed %s, heap %s",
                  outcome, faulty_call - 1, fails_for_good ? "for good" : "once",
                  is_starved ? "starved" : "fresh");
    ck_assert_msg(is_starved || faulty_call > 1, "no call reached the OS tier");
}

START_TEST(each_failure_is_clean)
{
    memset(long_text, 't', sizeof long_text - 1);
    sink = fopen("/dev/null", "w");
    ck_assert_ptr_nonnull(sink);
    for (int variant = 0; variant < 4; variant++) {
        fails_for_good = variant % 2;
        fail_each_call(attempts[_i], variant / 2);
    }
    fclose(sink);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("faults");
    tcase_add_loop_test(ADD_CASE(suite, "kernel", TAG_SLOW, nullptr), each_failure_is_clean, 0,
                        COUNT_OF(attempts));
    return suite;
}
