#include "os/os.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Older C libraries lack these. An older kernel refuses them, which every caller allows for. */
#ifndef MADV_COLD
#define MADV_COLD 20
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

/* Advice holds off other threads' calls of mmap. On this much it takes a millisecond or two. */
static constexpr size_t ADVICE_PIECE_BYTES = 16 * TN_MIB;

enum {
    /* Most waits are for a few dozen instructions on another core. */
    SPIN_TURNS = 64,
    /* Yielding never helps a real-time thread that outranks the one it waits for. */
    YIELD_TURNS = SPIN_TURNS + 16,
    /* About the kernel's timer slack: a shorter sleep would last as long. */
    BACK_OFF_US = 50,
    /* A huge fault usually takes a tenth of this, and 512 small ones rather less than this. It
     * takes longer where the kernel must compact memory, or a hypervisor has taken the free pages
     * away. */
    SLOW_HUGE_FAULT_US = 1500,
    /* After each slow one in a row, so many fills use small pages: from 32 MiB to 1 GiB. */
    FIRST_PAUSE_FILLS = 16,
    PAUSE_GROWTH = 8,
    LAST_PAUSE_FILLS = 512,
    US_PER_MS = 1000,
    US_PER_SECOND = 1000000,
    NS_PER_US = 1000
};

/* Any thread; a lost update does no harm. */
static _Atomic size_t pause_fills;
static _Atomic size_t pause_fills_left;

static atomic_bool has_asked_for_huge_pages; /* any thread sets it */

/* Written by tests, read by any thread. */
static bool (*_Atomic simulated_failure)(enum tn_os_call call);
static uint64_t (*_Atomic simulated_clock)(void);
static _Atomic size_t simulated_page_bytes;

void tn_os_simulate(const struct tn_os_simulation *simulation)
{
    simulated_failure = simulation ? simulation->should_fail : nullptr;
    simulated_clock = simulation ? simulation->now_ms : nullptr;
    simulated_page_bytes = simulation ? simulation->page_bytes : 0;
}

static bool is_refused(enum tn_os_call call)
{
    bool (*const should_fail)(enum tn_os_call) = simulated_failure;
    return should_fail && should_fail(call);
}

size_t tn_os_page_bytes(void)
{
    const size_t simulated = simulated_page_bytes;
    return simulated ? simulated : (size_t)getpagesize();
}

static bool advise(void *start, size_t bytes, int advice)
{
    const int saved_errno = errno;
    const bool done = madvise(start, bytes, advice) == 0;
    errno = saved_errno;
    return done;
}

static bool unmap(void *start, size_t bytes)
{
    const int saved_errno = errno;
    const bool done = bytes == 0 || munmap(start, bytes) == 0;
    errno = saved_errno;
    return done;
}

void *tn_os_map(size_t bytes, size_t alignment)
{
    if (is_refused(TN_OS_MAP))
        return nullptr;
    bytes = tn_round_up(bytes, tn_os_page_bytes());
    alignment = tn_max(alignment, tn_os_page_bytes());
    const size_t slack = alignment - (size_t)getpagesize();
    const int saved_errno = errno;
    char *const mapping =
        mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    if (mapping == MAP_FAILED)
        return nullptr;
    const size_t lead = tn_round_up((uintptr_t)mapping, alignment) - (uintptr_t)mapping;
    unmap(mapping, lead);
    unmap(mapping + lead + bytes, slack - lead);
    /* Where huge pages are always on, one touched byte would otherwise cost 2 MiB. */
    advise(mapping + lead, bytes, MADV_NOHUGEPAGE);
    return mapping + lead;
}

bool tn_os_unmap(void *start, size_t bytes)
{
    return !is_refused(TN_OS_UNMAP) && unmap(start, bytes);
}

void *tn_os_remap(void *start, size_t bytes, size_t new_bytes)
{
    /* The real kernel would not align the result to a simulated page. */
    if (is_refused(TN_OS_REMAP) || tn_os_page_bytes() != (size_t)getpagesize())
        return nullptr;
    const int saved_errno = errno;
    void *const mapping = mremap(start, bytes, new_bytes, MREMAP_MAYMOVE);
    errno = saved_errno;
    return mapping == MAP_FAILED ? nullptr : mapping;
}

bool tn_os_is_born_locked(void *start)
{
    const int saved_errno = errno;
    const bool is_locked =
        madvise(start, tn_os_page_bytes(), MADV_DONTNEED) != 0 && errno == EINVAL;
    errno = saved_errno;
    return is_locked;
}

struct range {
    uintptr_t start;
    uintptr_t end;
};

/* The whole pages inside a range. If there are none, the result is empty and lies at its end. */
static struct range pages_inside(const void *start, size_t bytes)
{
    const uintptr_t end = (uintptr_t)start + bytes;
    const struct range pages = {tn_round_up((uintptr_t)start, tn_os_page_bytes()),
                                tn_round_down(end, tn_os_page_bytes())};
    return pages.start < pages.end ? pages : (struct range){end, end};
}

static bool advise_in_pieces(struct range range, int advice)
{
    for (uintptr_t at = range.start; at < range.end;) {
        const size_t bytes = tn_min(range.end - at, ADVICE_PIECE_BYTES - at % ADVICE_PIECE_BYTES);
        if (!advise((void *)at, bytes, advice))
            return false;
        at += bytes;
    }
    return true;
}

bool tn_os_release(void *start, size_t bytes)
{
    const struct range pages = pages_inside(start, bytes);
    return pages.start == pages.end ||
           (!is_refused(TN_OS_RELEASE) && (advise_in_pieces(pages, MADV_DONTNEED) ||
                                           advise_in_pieces(pages, MADV_DONTNEED_LOCKED)));
}

/* A huge page that is released in part stays allocated, though it leaves the resident size. Calling
 * one of its pages cold makes the kernel split it. */
static void split_huge_pages_at_ends(struct range pages)
{
    const uintptr_t last_page = pages.end - tn_os_page_bytes();
    const bool splits_first = pages.start % TN_HUGE_PAGE_BYTES != 0;
    if (splits_first)
        advise((void *)pages.start, tn_os_page_bytes(), MADV_COLD);
    if (pages.end % TN_HUGE_PAGE_BYTES != 0 &&
        (!splits_first || tn_round_down(last_page, TN_HUGE_PAGE_BYTES) > pages.start))
        advise((void *)last_page, tn_os_page_bytes(), MADV_COLD);
}

bool tn_os_zero(void *start, size_t bytes)
{
    const struct range pages = pages_inside(start, bytes);
    if (pages.start < pages.end && TN_LOAD(has_asked_for_huge_pages))
        split_huge_pages_at_ends(pages);
    if (!tn_os_release(start, bytes))
        return false;
    memset(start, 0, pages.start - (uintptr_t)start);
    memset((void *)pages.end, 0, (uintptr_t)start + bytes - pages.end);
    return true;
}

bool tn_os_release_lazily(void *start, size_t bytes)
{
    return !is_refused(TN_OS_RELEASE_LAZILY) &&
           advise_in_pieces(pages_inside(start, bytes), MADV_FREE);
}

static uint64_t now_us(clockid_t clock)
{
    uint64_t (*const now_ms)(void) = simulated_clock;
    if (now_ms)
        return now_ms() * US_PER_MS;
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * US_PER_SECOND + (uint64_t)now.tv_nsec / NS_PER_US;
}

uint64_t tn_os_now_ms(void)
{
    return now_us(CLOCK_MONOTONIC_COARSE) / US_PER_MS;
}

static void note_huge_fault(uint64_t duration_us)
{
    const size_t longer = tn_max(TN_LOAD(pause_fills) * PAUSE_GROWTH, FIRST_PAUSE_FILLS);
    const size_t fills = duration_us > SLOW_HUGE_FAULT_US ? tn_min(longer, LAST_PAUSE_FILLS) : 0;
    TN_STORE(pause_fills, fills);
    TN_STORE(pause_fills_left, fills);
}

bool tn_os_fill_huge_page(void *start, bool is_lasting)
{
    const size_t fills_left = TN_LOAD(pause_fills_left);
    if (fills_left > 0 && !is_lasting) {
        TN_STORE(pause_fills_left, fills_left - 1);
        return !is_refused(TN_OS_HUGE_PAGES) &&
               advise(start, TN_HUGE_PAGE_BYTES, MADV_POPULATE_WRITE);
    }
    const uint64_t start_us = now_us(CLOCK_MONOTONIC);
    if (is_refused(TN_OS_HUGE_PAGES) || !advise(start, TN_HUGE_PAGE_BYTES, MADV_HUGEPAGE))
        return false;
    TN_STORE(has_asked_for_huge_pages, true);
    *(volatile char *)start = 0;
    note_huge_fault(now_us(CLOCK_MONOTONIC) - start_us);
    /* The page stays huge. Taking the advice back rejoins the mapping with its neighbours, and
     * keeps the kernel from refilling the range once parts of it are released. */
    advise(start, TN_HUGE_PAGE_BYTES, MADV_NOHUGEPAGE);
    return true;
}

void tn_os_sleep_us(unsigned microseconds)
{
    struct timespec left = {.tv_sec = (time_t)(microseconds / US_PER_SECOND),
                            .tv_nsec = (long)(microseconds % US_PER_SECOND) * NS_PER_US};
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR)
        continue;
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void tn_os_pause(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void tn_os_back_off(unsigned *turns)
{
    if (*turns >= YIELD_TURNS)
        tn_os_sleep_us(BACK_OFF_US);
    else if (++*turns > SPIN_TURNS)
        sched_yield();
    else
        tn_os_pause();
}

static void call_futex(atomic_uint *word, int command, unsigned value, const long *timeout)
{
    const int saved_errno = errno;
    syscall(SYS_futex, word, command, value, timeout, nullptr, 0);
    errno = saved_errno;
}

void tn_os_wait(atomic_uint *word, unsigned value, unsigned limit_us)
{
    /* The call takes seconds and nanoseconds as longs, whatever libc's time_t is. */
    const long timeout[2] = {(long)(limit_us / US_PER_SECOND),
                             (long)(limit_us % US_PER_SECOND) * NS_PER_US};
    call_futex(word, FUTEX_WAIT_PRIVATE, value, timeout);
}

void tn_os_wake_one(atomic_uint *word)
{
    call_futex(word, FUTEX_WAKE_PRIVATE, 1, nullptr);
}

static bool call_membarrier(int command)
{
    const int saved_errno = errno;
    const bool done = !is_refused(TN_OS_BARRIER) && syscall(SYS_membarrier, command, 0, 0) == 0;
    errno = saved_errno;
    return done;
}

bool tn_os_barrier_register(void)
{
    return call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool tn_os_barrier(void)
{
    return call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}
