/* Walks of a tree that changes meanwhile: at chosen reads, and under real threads. */
#include "inspect/capture.h"
#include "inspect/walker.h"
#include "os/os.h"
#include "pool/siblings.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

enum { LASTING = 40, PASSING = 6, MAX_VISITS = 4096 };

static tarn_pool *lasting[LASTING];

/* Requires that each lasting pool is visited, and no address twice. */
static struct tn_omissions require_whole_walk(struct tn_source *source)
{
    static uintptr_t visited[MAX_VISITS];
    size_t count = 0;
    size_t lasting_count = 0;
    struct tn_walker walker;
    tn_pages_pin();
    REQUIRE(tn_walker_begin(&walker, source, (uintptr_t)lasting[0]));
    do {
        for (size_t i = 0; i < count; i++)
            REQUIRE(visited[i] != walker.seen.address);
        REQUIRE(count < MAX_VISITS);
        visited[count++] = walker.seen.address;
        for (size_t i = 0; i < LASTING; i++)
            lasting_count += walker.seen.address == (uintptr_t)lasting[i];
    } while (tn_walker_step(&walker));
    tn_pages_unpin();
    tn_walker_end(&walker);
    REQUIRE(lasting_count == LASTING);
    return walker.omissions;
}

/* Pools that come and go under the first few lasting ones. */
struct churn {
    uint64_t seed;
    tarn_pool *pools[PASSING];
};

static tarn_pool *some_parent(uint64_t *seed)
{
    return lasting[test_random(seed) % 3];
}

static void churn_once(struct churn *churn)
{
    const uint64_t bits = test_random(&churn->seed);
    tarn_pool **const pool = &churn->pools[(bits >> 8) % PASSING];
    tarn_pool_destroy(*pool);
    *pool = bits % 4 == 0 ? nullptr : new_pool(some_parent(&churn->seed));
    if (*pool && bits & 4)
        REQUIRE(tarn_pool_set_tag(*pool, "passing") == 0);
    if (*pool && bits & 8)
        new_pool(*pool);
}

/* The passing pools start out between the lasting ones. */
static void plant(struct churn *churn)
{
    for (size_t i = 0; i < LASTING; i++) {
        lasting[i] = new_pool(i == 0 ? nullptr : i < 3 ? lasting[0] : some_parent(&churn->seed));
        if (i >= 3 && i % 4 == 0)
            churn_once(churn);
    }
}

static struct churn between_reads;

static bool read_after_churn(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    for (uint64_t turns = test_random(&between_reads.seed) % 16; turns > 11; turns--)
        churn_once(&between_reads);
    return tn_own_source.read(source, address, to, bytes);
}

START_TEST(lasting_pools_are_visited_once_whatever_happens_between_reads)
{
    struct tn_source source = {.read = read_after_churn};
    size_t skipped_pools = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        between_reads = (struct churn){.seed = seed};
        plant(&between_reads);
        const struct tn_omissions omissions = require_whole_walk(&source);
        REQUIRE(omissions.cut_lists == 0);
        skipped_pools += omissions.skipped_pools;
        tarn_pool_destroy(lasting[0]);
    }
    /* The quarantine of checked mode keeps headers from being used again. */
    ck_assert(skipped_pools > 0 || tn_pool_has(&tn_world, TN_POOL_CHECKED));
}
END_TEST

enum { MAX_RING = 50 };

static struct {
    uint64_t seed;
    size_t size;
    size_t oldest;
    tarn_pool *pools[MAX_RING];
} ring;

static bool read_after_turns(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    for (uint64_t turns = 1 + test_random(&ring.seed) % (2 * ring.size); turns > 0; turns--) {
        tarn_pool **const pool = &ring.pools[ring.oldest++ % ring.size];
        tarn_pool_destroy(*pool);
        *pool = new_tagged(lasting[0], "passing");
    }
    return tn_own_source.read(source, address, to, bytes);
}

/* The oldest of a ring of pools is replaced over and over, so no link in it lasts from one read to
 * the next. */
START_TEST(lasting_pools_are_reached_behind_a_fast_ring)
{
    struct tn_source source = {.read = read_after_turns};
    const size_t sizes[] = {2, 3, MAX_RING};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        for (size_t i = 0; i < LASTING; i++)
            lasting[i] = new_pool(i > 0 ? lasting[0] : nullptr);
        memset(&ring, 0, sizeof ring);
        ring.size = sizes[size];
        for (size_t walks = 0; walks < 20000 / (ring.size * ring.size); walks++)
            REQUIRE(require_whole_walk(&source).cut_lists == 0);
        tarn_pool_destroy(lasting[0]);
    }
}
END_TEST

static atomic_bool should_stop;
static atomic_uint churn_turns;
static tarn_pool *_Atomic handed_over;

static void *churn_until_stopped(void *seed)
{
    for (struct churn churn = {.seed = (uintptr_t)seed}; !should_stop; churn_turns++) {
        churn_once(&churn);
        tarn_pool_destroy(atomic_exchange(&handed_over, churn.pools[0]));
        churn.pools[0] = nullptr;
    }
    return nullptr;
}

START_TEST(lasting_pools_are_visited_once_while_threads_work)
{
    plant(&(struct churn){});
    const void *const memory = filled(lasting[LASTING - 1], 100 * KIB, 0);
    const pthread_t threads[] = {start_thread(churn_until_stopped, (void *)1),
                                 start_thread(churn_until_stopped, (void *)2)};
    for (unsigned walks = 0; walks < 2000 || churn_turns < 100000; walks++) {
        require_whole_walk(&tn_own_source);
        REQUIRE(tarn_pool_covers(lasting[0], memory));
    }
    should_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    tarn_pool_destroy(lasting[0]);
}
END_TEST

static size_t read_count;

static bool read_and_count(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    read_count++;
    return tn_own_source.read(source, address, to, bytes);
}

START_TEST(the_cost_follows_the_subtree)
{
    struct tn_source source = {.read = read_and_count};
    plant(&(struct churn){});
    require_whole_walk(&source);
    const size_t reads_alone = read_count;
    tarn_pool *const stranger = new_pool(nullptr);
    for (unsigned i = 0; i < 1000; i++)
        new_pool(stranger);
    require_whole_walk(&source);
    ck_assert_uint_eq(read_count, 2 * reads_alone);
    tarn_pool_destroy(stranger);
    tarn_pool_destroy(lasting[0]);
}
END_TEST

START_TEST(a_damaged_list_is_given_up_and_told_of)
{
    tarn_pool *const parent = new_pool(nullptr);
    tarn_pool *children[5];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = new_pool(parent);
    tarn_pool *const wrong_links[] = {children[3], children[2], parent, (tarn_pool *)64};
    for (size_t i = 0; i < COUNT_OF(wrong_links); i++) {
        children[2]->older = wrong_links[i];
        const char *const text = dump_of(parent, TARN_DUMP_JSON);
        REQUIRE(strstr(text, "\"cut_lists\":1,") && count_matches(text, "\"id\"") == 4);
    }
    REQUIRE(strstr(dump_of(parent, TARN_DUMP_TEXT), "could not be reached"));
    children[2]->older = children[1];
    tarn_pool_destroy(parent);
}
END_TEST

/* As when the next child has its header from an earlier life, and is not linked yet. */
START_TEST(a_pool_in_the_slot_does_not_end_the_list)
{
    tarn_pool *const parent = new_pool(nullptr);
    tarn_pool *const half_made = new_pool(parent);
    tarn_pool *const in_slot = new_tagged(parent, "in the slot");
    const struct tn_list_name list = {.parent = (uintptr_t)parent};
    REQUIRE(tn_slot_of(&parent->head.children) == in_slot);
    half_made->older = in_slot;
    in_slot->newer = half_made;
    struct tn_sighting seen;
    tn_pages_pin();
    REQUIRE(tn_sight_on_list(&tn_own_source, &list, (uintptr_t)in_slot, &seen));
    REQUIRE(tn_link_to_older(&tn_own_source, &list, &seen) != 0);
    tn_pages_unpin();
    half_made->older = nullptr;
    tarn_pool_destroy(parent);
}
END_TEST

static bool refuse_maps(enum tn_os_call call)
{
    return call == TN_OS_MAP;
}

static void *destroy_on_this_thread(void *pool)
{
    tarn_pool_destroy(pool);
    return nullptr;
}

START_TEST(statistics_are_exact_with_no_memory)
{
    enum { DEPTH = 300, WIDTH = 70 };
    tarn_pool *const top = new_pool(nullptr);
    tarn_pool *parent = top;
    for (size_t depth = 0; depth < DEPTH; depth++) {
        tarn_pool *children[WIDTH];
        for (size_t i = 0; i < WIDTH; i++) {
            children[i] = new_pool(parent);
            if (i == WIDTH / 2 && depth % 8 == 0) {
                struct tn_thread *self = tn_thread_enter();
                tn_extra_add_lanes(&self, parent);
                tn_thread_leave(self);
            }
        }
        tarn_pool_destroy(children[(depth + 1) % WIDTH]);
        if (depth % 50 == 0)
            run_in_thread(destroy_on_this_thread, children[(depth + 2) % WIDTH]);
        parent = children[depth % WIDTH];
    }
    const tarn_pool_stats with_memory = test_pool_stats(top);
    ck_assert_uint_eq(with_memory.pools, 1 + DEPTH * (WIDTH - 1) - DEPTH / 50);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = refuse_maps});
    const tarn_pool_stats without = test_pool_stats(top);
    tn_os_simulate(nullptr);
    ck_assert_mem_eq(&with_memory, &without, sizeof without);
    tarn_pool_destroy(top);
}
END_TEST

static sem_t is_inside, may_leave;

static void *stay_inside_with_the_list_locked(void *parent)
{
    struct tn_thread *const self = tn_thread_enter();
    struct tarn_children *const list = tn_children_of(parent, 0);
    tarn_pool *newest;
    REQUIRE(tn_list_lock(self, list, &newest));
    REQUIRE(sem_post(&is_inside) == 0 && sem_wait(&may_leave) == 0);
    tn_list_unlock(list, newest);
    tn_thread_leave(self);
    return nullptr;
}

/* A call that stopped the threads, or took the lock, would never return. */
START_TEST(nothing_waits_for_a_thread_that_is_inside)
{
    tarn_pool *const parent = new_pool(nullptr);
    tarn_pool *const child = new_pool(parent);
    new_pool(parent);
    REQUIRE(sem_init(&is_inside, 0, 0) == 0 && sem_init(&may_leave, 0, 0) == 0);
    const pthread_t thread = start_thread(stay_inside_with_the_list_locked, parent);
    REQUIRE(sem_wait(&is_inside) == 0);
    REQUIRE(test_pool_stats(nullptr).pools == 3 && test_heap_stats().held_bytes > 0);
    REQUIRE(tarn_pool_find(child) == child && tarn_pool_covers(parent, child));
    for (tarn_dump_format format = TARN_DUMP_TEXT; format <= TARN_DUMP_PROMETHEUS; format++)
        REQUIRE(*dump_of(nullptr, format));
    REQUIRE(sem_post(&may_leave) == 0);
    join_thread(thread);
    tarn_pool_destroy(parent);
}
END_TEST

static bool (*read_unstaged)(struct tn_source *source, uintptr_t address, void *to, size_t bytes);

static void *work_and_trim(void *parent)
{
    tarn_pool *const pool = new_pool(parent);
    filled(pool, 100 * KIB, 0);
    tarn_pool_destroy(pool);
    tarn_heap_trim();
    return nullptr;
}

static bool read_after_other_thread(struct tn_source *source, uintptr_t address, void *to,
                                    size_t bytes)
{
    run_in_thread(work_and_trim, lasting[0]);
    read_count++;
    return read_unstaged(source, address, to, bytes);
}

/* Before every read, another thread works on the same list from start to end. */
START_TEST(no_thread_waits_for_a_reader)
{
    lasting[0] = new_pool(nullptr);
    tarn_pool *const child = new_pool(lasting[0]);
    new_pool(lasting[0]);
    read_unstaged = tn_own_source.read;
    tn_own_source.read = read_after_other_thread;
    REQUIRE(test_pool_stats(lasting[0]).pools == 3 && read_count > 0);
    read_count = 0;
    REQUIRE(count_matches(dump_of(lasting[0], TARN_DUMP_JSON), "\"id\"") == 3 && read_count > 0);
    read_count = 0;
    REQUIRE(tarn_pool_find(child) == child && tarn_pool_covers(lasting[0], child) &&
            read_count > 0);
    tn_own_source.read = read_unstaged;
    tarn_pool_destroy(lasting[0]);
}
END_TEST

/* apr_memnode_t.ref lies where a pool's block names its owner. */
START_TEST(find_does_not_believe_a_raw_node)
{
    tarn_pool *const pool = new_pool(nullptr);
    const void *const memory = filled(pool, 100 * KIB, 0);
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    REQUIRE(node && tarn_pool_uuid(pool));
    const tarn_memnode header = *node;
    void *const claims[] = {pool, node, &node->block.next, &tn_world, (void *)1, (void *)&header};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        node->block.owner = claims[i];
        node->back = claims[i];
        REQUIRE(!tarn_pool_find(tarn_memnode_data(node)) && !tarn_pool_covers(pool, node) &&
                !tarn_pool_covers(nullptr, node));
    }
    *node = header;
    REQUIRE(tarn_pool_find(memory) == pool && tarn_pool_find(tarn_pool_uuid(pool)) == pool);
    tarn_allocator_free(tarn_allocator_default(), node);
    tarn_pool_destroy(pool);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("walks");
    ADD_CASE(suite, "staged", nullptr, the_cost_follows_the_subtree,
             a_pool_in_the_slot_does_not_end_the_list, nothing_waits_for_a_thread_that_is_inside,
             no_thread_waits_for_a_reader, find_does_not_believe_a_raw_node);
    ADD_CASE(suite, "hardship", TAG_SLOW, a_damaged_list_is_given_up_and_told_of,
             statistics_are_exact_with_no_memory);
    ADD_CASE(suite, "churn", TAG_SLOW,
             lasting_pools_are_visited_once_whatever_happens_between_reads,
             lasting_pools_are_reached_behind_a_fast_ring,
             lasting_pools_are_visited_once_while_threads_work);
    return suite;
}
