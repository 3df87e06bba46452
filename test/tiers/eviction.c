/* How the page heap gives memory and address space to the kernel, by the kernel's figures. */
#include "heap/shelves.h"
#include "support/resident.h"
#include "tiers/runs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BURST_BYTES (96 * MIB)
#define NODE_BYTES (64 * KIB)

/* The program itself, and the heap's records. */
#define OVERHEAD_BYTES (4 * MIB)

static size_t rollup_bytes(const char *field)
{
    return proc_bytes("/proc/self/smaps_rollup", field);
}

/* Takes and writes `bytes` in nodes, and returns them as a chain. */
static struct tn_block *take_chain(size_t bytes, size_t node_bytes, struct tn_page_request request)
{
    struct tn_block *chain = nullptr;
    for (size_t taken = 0; taken < bytes; taken += node_bytes) {
        struct tn_block *const block = (void *)try_take(PAGES_IN(node_bytes), request).start;
        REQUIRE(block != nullptr);
        memset(block, 1, node_bytes);
        block->next = chain;
        chain = block;
    }
    return chain;
}

static void burst(size_t node_bytes)
{
    tn_pages_give(take_chain(BURST_BYTES, node_bytes, PLAIN));
}

/* The memory that a burst has the kernel supply anew. */
static size_t faulted_bytes_of_burst(size_t node_bytes)
{
    const size_t start_bytes = faulted_bytes();
    burst(node_bytes);
    return faulted_bytes() - start_bytes;
}

static const size_t node_sizes[] = {NODE_BYTES, 6 * MIB, BURST_BYTES};

START_TEST(a_cycle_keeps_its_memory_in_a_form_that_the_kernel_can_take)
{
    begin_round(0);
    burst(node_sizes[_i]);
    ck_assert_uint_le(rollup_bytes("Rss:"), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    for (size_t cycle = 0; cycle < 3; cycle++)
        burst(node_sizes[_i]);
    /* How well long nodes pack depends on where the kernel has put the mappings. */
    const size_t unpacked_bytes = node_sizes[_i] == 6 * MIB ? BURST_BYTES / 4 : 0;
    ck_assert_uint_le(faulted_bytes_of_burst(node_sizes[_i]), unpacked_bytes + MIB);
    ck_assert_uint_ge(tn_pages_totals().free_bytes, BURST_BYTES);
    ck_assert_uint_le(rollup_bytes("Private_Dirty:"), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    require_settled(0);

    tn_pages_end_epoch();
    tn_pages_end_epoch();
    ck_assert_uint_le(rollup_bytes("Rss:"), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    ck_assert_uint_le(tn_pages_totals().mapped_bytes, TN_RESERVE_BYTES + 2 * MIB);
    require_settled(0);
}
END_TEST

/* Leaves gaps of up to 32 MiB at the top of the free address space, as a program's other mappings
 * would. */
static void scatter_address_space(void)
{
    struct run gaps[16];
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        gaps[i].bytes = (1 + random_below(32)) * MIB;
        gaps[i].start = tn_os_map(gaps[i].bytes + 64 * KIB, 1);
        REQUIRE(gaps[i].start != nullptr);
    }
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        REQUIRE(tn_os_unmap(gaps[i].start, gaps[i].bytes));
}

static const size_t awkward_sizes[] = {3004 * KIB, 5004 * KIB, 10004 * KIB};

START_TEST(a_cycle_of_long_nodes_settles_among_scattered_mappings)
{
    enum { LEARNING_CYCLES = 6, MEASURED_CYCLES = 4 };
    begin_round(_i * PAGE_SIZES);
    scatter_address_space();
    /* A busy thread's cache has most of the reserve. */
    tn_budget_grant(1, TN_RESERVE_BYTES / 4 * 3);
    for (size_t cycle = 0; cycle < LEARNING_CYCLES; cycle++)
        burst(awkward_sizes[_i]);
    size_t total_bytes = 0;
    for (size_t cycle = 0; cycle < MEASURED_CYCLES; cycle++)
        total_bytes += faulted_bytes_of_burst(awkward_sizes[_i]);
    ck_assert_uint_le(total_bytes / MEASURED_CYCLES, BURST_BYTES / 6);
    ck_assert_uint_le(rollup_bytes("Private_Dirty:"), TN_RESERVE_BYTES + OVERHEAD_BYTES);
    require_settled(0);
}
END_TEST

START_TEST(short_pieces_do_not_keep_a_long_node_from_staying)
{
    enum { PIECES = 24, LEARNING_CYCLES = 4 };
    const size_t node_bytes = (2 + 4 * (size_t)_i) * MIB;
    begin_round(0);
    tn_budget_grant(1, TN_RESERVE_BYTES / 2);
    /* A survivor after each piece keeps them from joining. */
    for (size_t cycle = 0; cycle < 2; cycle++) {
        struct run pieces[PIECES];
        for (size_t i = 0; i < PIECES; i++) {
            pieces[i] = take(PAGES_IN(MIB) - 1);
            if (cycle == 0)
                take_untouched(1);
        }
        for (size_t i = 0; i < PIECES; i++)
            give(pieces[i]);
    }
    REQUIRE(tn_shelf_bytes(TN_SPAN_LAZY) > 0);
    for (size_t cycle = 0; cycle < LEARNING_CYCLES; cycle++)
        give(take(PAGES_IN(node_bytes)));
    const size_t start_bytes = faulted_bytes();
    give(take(PAGES_IN(node_bytes)));
    ck_assert_uint_le(faulted_bytes() - start_bytes, node_bytes / 8);
}
END_TEST

START_TEST(a_fixed_ceiling_keeps_its_memory_dirty)
{
    begin_round(0);
    tn_budget_fix_ceiling(64 * MIB);
    for (size_t cycle = 0; cycle < 2; cycle++)
        burst(node_sizes[_i]);
    ck_assert_uint_ge(tn_pages_totals().free_bytes, 56 * MIB);
    ck_assert_uint_eq(kernel.calls[TN_OS_RELEASE_LAZILY], 0);
    require_settled(0);
}
END_TEST

START_TEST(address_space_goes_back_with_no_further_call)
{
    begin_round(0);
    const size_t start_bytes = proc_bytes("/proc/self/status", "VmSize:");
    burst(node_sizes[_i]);
    ck_assert_uint_le(proc_bytes("/proc/self/status", "VmSize:"), start_bytes + 40 * MIB);
}
END_TEST

/* With all credit granted the page heap has no room in which nodes could join. */
START_TEST(a_cycle_leaves_its_huge_pages_whole)
{
    begin_round(0);
    tn_pages_give(take_chain(BURST_BYTES, NODE_BYTES, DENSE));
    struct tn_block *const chain = take_chain(BURST_BYTES, NODE_BYTES, DENSE);
    const size_t huge_bytes = rollup_bytes("AnonHugePages:");
    tn_budget_grant(1, TN_RESERVE_BYTES);
    tn_pages_give(chain);
    ck_assert_uint_ge(rollup_bytes("AnonHugePages:") + TN_RESERVE_BYTES + 8 * MIB, huge_bytes);
}
END_TEST

/* Whether the page is part of a huge one. Only a privileged process is told so. */
static bool is_in_huge_page(const void *page)
{
    const uint64_t frame_mask = (UINT64_C(1) << 55) - 1;
    const uint64_t huge_flag = UINT64_C(1) << 22;
    const int map = open("/proc/self/pagemap", O_RDONLY);
    const int frames = open("/proc/kpageflags", O_RDONLY);
    uint64_t entry;
    uint64_t flags;
    const bool is_huge =
        pread(map, &entry, 8, (off_t)((uintptr_t)page / (size_t)getpagesize() * 8)) == 8 &&
        (entry & frame_mask) != 0 &&
        pread(frames, &flags, 8, (off_t)((entry & frame_mask) * 8)) == 8 && (flags & huge_flag);
    close(map);
    close(frames);
    return is_huge;
}

/* The kernel may decline to split one now and then. */
START_TEST(a_huge_page_that_is_released_in_part_is_split)
{
    begin_round(0);
    struct run survivors[16];
    struct run others[COUNT_OF(survivors)];
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        survivors[i] = try_take(1, DENSE);
        others[i] = try_take(TN_HUGE_PAGE_PAGES - 1, DENSE);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++)
        give(others[i]);
    tn_pages_release_all();
    size_t still_huge = 0;
    for (size_t i = 0; i < COUNT_OF(survivors); i++)
        still_huge += is_in_huge_page(survivors[i].start);
    ck_assert_uint_le(still_huge, COUNT_OF(survivors) / 4);
}
END_TEST

START_TEST(one_locked_page_holds_nothing_back)
{
    begin_round(0);
    const struct run run = take(PAGES_IN(8 * MIB));
    /* The sanitizers make libc's mlock do nothing. */
    REQUIRE(syscall(SYS_mlock, run.start + MIB, 1) == 0);
    give(run);
    ck_assert_uint_eq(tn_pages_release_all(), run.bytes);
    ck_assert_uint_eq(resident_bytes_in(run.start, run.bytes), 0);
}
END_TEST

/* The second round has a kernel that cannot release locked pages. */
START_TEST(memory_goes_back_under_mlockall)
{
    begin_round(0);
    if (_i)
        refuse_after(TN_OS_RELEASE, 0);
    if (geteuid() != 0 || mlockall(MCL_FUTURE) != 0)
        return; /* the usual limit on locked memory is too low */
    void *const room = tn_os_map(2 * BURST_BYTES, 1);
    if (!room || !tn_os_unmap(room, 2 * BURST_BYTES))
        return;
    for (size_t cycle = 0; cycle < 3; cycle++) {
        struct tn_block *const chain = take_chain(BURST_BYTES, NODE_BYTES, DENSE);
        ck_assert_uint_le(rollup_bytes("Rss:"), BURST_BYTES + 2 * OVERHEAD_BYTES);
        tn_pages_give(chain);
        ck_assert_uint_le(rollup_bytes("Rss:"), tn_pages_totals().free_bytes + OVERHEAD_BYTES);
        ck_assert_uint_le(tn_pages_totals().free_bytes, TN_RESERVE_BYTES);
    }
}
END_TEST

START_TEST(what_the_kernel_refuses_stays_free_until_it_relents)
{
    begin_round(_i);
    tn_budget_fix_ceiling(0);
    const struct run run = take(64);
    take(1);
    refuse_after(TN_OS_RELEASE, 0);
    refuse_after(TN_OS_UNMAP, 0);
    give(run);
    REQUIRE(tn_pages_release_all() == 0 && tn_pages_totals().free_bytes == run.bytes);

    const size_t releases = kernel.calls[TN_OS_RELEASE];
    tn_pages_settle();
    const struct run again = try_take(64, ZEROED);
    REQUIRE(kernel.calls[TN_OS_RELEASE] == releases);
    REQUIRE(again.start == run.start && is_filled(again.start, again.bytes, 0));
    give(again);

    stop_refusing(TN_OS_RELEASE);
    tn_pages_end_epoch();
    REQUIRE(tn_pages_totals().free_bytes == 0 && resident_bytes_in(run.start, run.bytes) == 0);
    const struct run later = try_take(PAGES_IN(32 * MIB), ZEROED);
    REQUIRE(later.start && resident_bytes_in(later.start, later.bytes) == 0);
}
END_TEST

START_TEST(a_steady_server_makes_few_system_calls)
{
    enum { CONNECTIONS = 500, STEPS = 40000 };
    begin_round(0);
    tn_budget_grant(1, TN_RESERVE_BYTES / 2);
    static struct tn_block *requests[CONNECTIONS];
    for (size_t step = 0; step < STEPS; step++) {
        struct tn_block **const request = &requests[random_below(CONNECTIONS)];
        tn_pages_give(*request);
        *request = nullptr;
        for (size_t nodes = random_below(8); nodes > 0; nodes--) {
            struct tn_block *const block = (void *)take_untouched(1 + random_below(16)).start;
            block->next = *request;
            *request = block;
        }
    }
    ck_assert_uint_le(kernel.calls[TN_OS_RELEASE] + kernel.calls[TN_OS_RELEASE_LAZILY] +
                          kernel.calls[TN_OS_MAP] + kernel.calls[TN_OS_UNMAP],
                      STEPS / 20);
}
END_TEST

static size_t most_left_bytes;

/* Runs at each system call, when another thread could come by and find work left for it. */
static bool note_what_is_left(enum tn_os_call call)
{
    (void)call;
    REQUIRE(!tn_lock_is_any_held());
    most_left_bytes = tn_max(most_left_bytes, tn_shelves_dirty_bytes());
    return false;
}

START_TEST(a_huge_give_leaves_little_to_other_threads)
{
    struct tn_block *const chain = take_chain(BURST_BYTES, node_sizes[_i], PLAIN);
    tn_os_simulate(&(struct tn_os_simulation){.should_fail = note_what_is_left});
    tn_pages_give(chain);
    ck_assert_uint_gt(most_left_bytes, 0);
    ck_assert_uint_le(most_left_bytes, TN_RESERVE_BYTES + 8 * MIB);
}
END_TEST

static size_t count_mappings(void)
{
    FILE *const file = fopen("/proc/self/maps", "r");
    REQUIRE(file != nullptr);
    size_t lines = 0;
    for (int letter; (letter = getc(file)) != EOF;)
        lines += letter == '\n';
    fclose(file);
    return lines;
}

START_TEST(holes_do_not_use_up_the_kernels_mappings)
{
    begin_round(0);
    static struct run holes[2500];
    if (sizeof(size_t) < sizeof(uint64_t))
        return;
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        holes[i] = take_untouched(PAGES_IN(MIB + 8 * KIB));
        take_untouched(PAGES_IN(MIB - 8 * KIB));
    }
    for (size_t i = 0; i < COUNT_OF(holes); i++)
        give(holes[i]);
    tn_pages_release_all();
    ck_assert_uint_ge(tn_shelves.islands, 2000);
    ck_assert_uint_le(tn_shelves.islands, 2048);
    ck_assert_uint_le(count_mappings(), 2048 + 200);
}
END_TEST

START_TEST(a_survivors_mapping_goes_with_it)
{
    begin_round(_i);
    give(take_untouched(PAGES_IN(12 * MIB)));
    const struct run before = take_untouched(PAGES_IN(4 * MIB));
    const struct run survivor = take(3);
    give(before);
    tn_pages_release_all();
    REQUIRE(tn_shelves.islands == 1 && tn_pages_totals().mapped_bytes < MIB);
    give(survivor);
    tn_pages_release_all();
    REQUIRE(tn_shelves.islands == 0 && !is_mapped(survivor.start));
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("eviction");
    ADD_ROUNDS(suite, "bursts", TAG_NATIVE, COUNT_OF(node_sizes),
               a_cycle_keeps_its_memory_in_a_form_that_the_kernel_can_take,
               a_fixed_ceiling_keeps_its_memory_dirty, address_space_goes_back_with_no_further_call,
               a_huge_give_leaves_little_to_other_threads);
    ADD_ROUNDS(suite, "long nodes", TAG_NATIVE, COUNT_OF(awkward_sizes),
               a_cycle_of_long_nodes_settles_among_scattered_mappings);
    ADD_ROUNDS(suite, "pieces", TAG_NATIVE, 4, short_pieces_do_not_keep_a_long_node_from_staying);
    ADD_CASE(suite, "kernel", TAG_NATIVE, a_cycle_leaves_its_huge_pages_whole,
             a_huge_page_that_is_released_in_part_is_split, one_locked_page_holds_nothing_back,
             a_steady_server_makes_few_system_calls, holes_do_not_use_up_the_kernels_mappings);
    ADD_ROUNDS(suite, "mlockall", TAG_NATIVE, 2, memory_goes_back_under_mlockall);
    ADD_ROUNDS(suite, "page sizes", TAG_NATIVE, PAGE_SIZES, a_survivors_mapping_goes_with_it,
               what_the_kernel_refuses_stays_free_until_it_relents);
    return suite;
}
