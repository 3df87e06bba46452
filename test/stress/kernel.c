#include "stress/kernel.h"

#include "os/os.h"
#include "pool/verify.h"
#include "thread/thread.h"

#include <unistd.h>

static _Atomic uint64_t clock_ms;

static uint64_t read_clock(void)
{
    return atomic_load_explicit(&clock_ms, memory_order_relaxed);
}

void pass_time(uint64_t milliseconds)
{
    atomic_fetch_add_explicit(&clock_ms, milliseconds, memory_order_relaxed);
}

static bool is_missing(enum tn_os_call call)
{
    return call == TN_OS_BARRIER || call == TN_OS_HUGE_PAGES;
}

void simulate_kernel(enum kernel kernel)
{
    static const size_t page_bytes[KERNELS] = {[PAGES_OF_16_KIB] = 16 * KIB,
                                               [PAGES_OF_64_KIB] = 64 * KIB};
    clock_ms = tn_os_now_ms();
    tn_os_simulate(&(struct tn_os_simulation){
        .should_fail = kernel == PLAIN_KERNEL ? is_missing : nullptr,
        .now_ms = read_clock,
        .page_bytes = tn_max(page_bytes[kernel], (size_t)getpagesize()),
    });
    tn_threads_set_up_barrier(); /* tarn asked the real kernel about membarrier at start */
}

void test_verify(void)
{
    const char *const broken_invariant = tn_verify_all();
    if (broken_invariant)
        fail_at(__FILE__, __LINE__, broken_invariant);
}
