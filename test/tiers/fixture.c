#include "tiers/fixture.h"

#include "os/lock.h"

#include <sys/mman.h>
#include <unistd.h>

struct fake_kernel kernel;
static uint64_t random_state;

static bool count_and_judge(enum tn_os_call call)
{
    kernel.calls_under_lock += tn_lock_is_any_held();
    return kernel.calls[call]++ >= kernel.allowed_calls[call];
}

static uint64_t read_fake_clock(void)
{
    return kernel.now_ms;
}

void add_rounds(Suite *suite, const char *name, const char *tags, int rounds,
                const TTest *const *tests)
{
    TCase *const test_case = add_case(suite, name, tags, (const TTest *[]){nullptr});
    for (; *tests; tests++)
        tcase_add_loop_test(test_case, *tests, 0, rounds);
}

void begin_round(int round)
{
    random_state = (uint64_t)round;
    kernel.now_ms = 1000000;
    for (enum tn_os_call call = TN_OS_MAP; call <= TN_OS_BARRIER; call++)
        stop_refusing(call);
    tn_os_simulate(&(struct tn_os_simulation){
        .should_fail = count_and_judge,
        .now_ms = read_fake_clock,
        .page_bytes = tn_max(4 * KIB << 2 * (round % PAGE_SIZES), (size_t)getpagesize()),
    });
}

void refuse_after(enum tn_os_call call, size_t count)
{
    kernel.allowed_calls[call] = kernel.calls[call] + count;
}

void stop_refusing(enum tn_os_call call)
{
    kernel.allowed_calls[call] = SIZE_MAX;
}

size_t random_below(size_t bound)
{
    return (size_t)(test_random(&random_state) % bound);
}

size_t random_size(size_t most)
{
    return 1 + random_below(most >> random_below(tn_log2(most) + 1));
}

size_t resident_bytes_in(const void *start, size_t bytes)
{
    const size_t page_bytes = (size_t)getpagesize();
    size_t resident = 0;
    for (size_t offset = 0; offset < bytes; offset += page_bytes) {
        unsigned char state;
        if (mincore((char *)start + offset, 1, &state) == 0 && (state & 1))
            resident += page_bytes;
    }
    return resident;
}

bool is_mapped(const void *page)
{
    unsigned char state;
    return mincore((void *)page, 1, &state) == 0;
}

void require_verdict(const char *file, int line, const char *verdict, const char *words)
{
    if (words ? verdict && strstr(verdict, words) : !verdict)
        return;
    char text[256];
    snprintf(text, sizeof text, "the verdict \"%s\", not \"%s\"", words ? words : "sound",
             verdict ? verdict : "sound");
    fail_at(file, line, text);
}
