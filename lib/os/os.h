/* The lowest tier: memory, time and barriers from the kernel. Every function preserves errno, and
 * none is a cancellation point. */
#ifndef TN_OS_OS_H
#define TN_OS_OS_H

#include "os/base.h"

/* The transparent huge page of x86, and of Arm with 4 KiB pages. */
constexpr size_t TN_HUGE_PAGE_BYTES = 2 * TN_MIB;

/* The kernel's page size: the unit of every range below. */
size_t tn_os_page_bytes(void);

/* Maps zeroed memory that uses no huge pages, or returns NULL. `bytes` is rounded up to pages;
 * `alignment` is a power of two. */
void *tn_os_map(size_t bytes, size_t alignment);

/* Fails if the kernel cannot split the mapping. */
bool tn_os_unmap(void *start, size_t bytes);

/* Lengthens a range, in place or by moving its pages, and returns its start. Returns NULL, with
 * nothing changed, if memory is exhausted or the kernel keeps the range as several mappings. */
void *tn_os_remap(void *start, size_t bytes, size_t new_bytes);

/* Whether a mapping that is still untouched was locked as it was made, as after mlockall. */
bool tn_os_is_born_locked(void *start);

/* Gives the kernel the whole pages inside a range, which stay mapped and then read as zero. Before
 * Linux 5.18 it fails on locked memory, perhaps part of the way through. */
bool tn_os_release(void *start, size_t bytes);

/* Releases a range that may hold parts of huge pages, and writes zeroes to what it has of the pages
 * at its ends. */
bool tn_os_zero(void *start, size_t bytes);

/* Lets the kernel take the whole pages inside a range whenever it likes, up to their next write.
 * Fails on locked memory. */
bool tn_os_release_lazily(void *start, size_t bytes);

/* Makes an aligned, unused huge page resident in one call, if the kernel will. For a while after
 * that has proved slow, it fills the range with small pages instead, unless the memory will be in
 * use long enough to repay the wait. */
bool tn_os_fill_huge_page(void *start, bool is_lasting);

/* A cheap monotonic clock that moves in steps of a few milliseconds. */
uint64_t tn_os_now_ms(void);

void tn_os_sleep_us(unsigned microseconds);

/* Tells the processor that the caller is spinning. */
void tn_os_pause(void);

/* Sleeps if `word` holds `value`, until a wake, a signal or the limit. */
void tn_os_wait(atomic_uint *word, unsigned value, unsigned limit_us);
void tn_os_wake_one(atomic_uint *word);

/* One turn of a wait for another thread: it spins, then yields, then sleeps. Start `turns` at 0. */
void tn_os_back_off(unsigned *turns);

/* Prepares tn_os_barrier, and tells whether the kernel has it. */
bool tn_os_barrier_register(void);

/* Makes every running thread of the process pass a full memory barrier. */
bool tn_os_barrier(void);

enum tn_os_call {
    TN_OS_MAP,
    TN_OS_UNMAP,
    TN_OS_REMAP,
    TN_OS_RELEASE,
    TN_OS_RELEASE_LAZILY,
    TN_OS_HUGE_PAGES,
    TN_OS_BARRIER
};

/* Another kernel, for tests. A zero field means the real thing. */
struct tn_os_simulation {
    bool (*should_fail)(enum tn_os_call call);
    uint64_t (*now_ms)(void);
    size_t page_bytes; /* set before the first call into tarn */
};

/* Copies the simulation; NULL ends it. */
void tn_os_simulate(const struct tn_os_simulation *simulation);

#endif
