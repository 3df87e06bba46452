/* What the suites of single tiers share: a kernel under the test's control, and seeded chance. */
#ifndef TEST_TIERS_FIXTURE_H
#define TEST_TIERS_FIXTURE_H

#include "api/helpers.h"
#include "os/os.h"

enum {
    /* Kernels with pages of 4, 16 and 64 KiB, or of the real size where that is larger. */
    PAGE_SIZES = 3,
    OS_CALLS = TN_OS_BARRIER + 1
};

/* Any thread may touch it. */
struct fake_kernel {
    atomic_size_t calls[OS_CALLS];
    atomic_size_t calls_under_lock;                    /* made by a thread that held a tn_lock */
    atomic_size_t allowed_calls[OS_CALLS];             /* later ones are refused */
    alignas(sizeof(uint64_t)) _Atomic uint64_t now_ms; /* 32-bit compilers differ */
};
extern struct fake_kernel kernel;

/* Adds a case whose tests run `rounds` times. Each round has its own seed, which is `_i`, and the
 * rounds take the page sizes in turn. A test begins with begin_round(_i). */
#define ADD_ROUNDS(suite, name, tags, rounds, ...)                                                 \
    add_rounds(suite, name, tags, rounds, (const TTest *[]){__VA_ARGS__, nullptr})
void add_rounds(Suite *suite, const char *name, const char *tags, int rounds,
                const TTest *const *tests);
void begin_round(int round);

/* Lets `count` more calls of a kind succeed, and refuses the rest. */
void refuse_after(enum tn_os_call call, size_t count);
void stop_refusing(enum tn_os_call call);

size_t random_below(size_t bound);

/* From 1 to `most`, with small values as likely as large orders of magnitude. */
size_t random_size(size_t most);

/* Of the kernel's pages that touch the range; `start` is the first byte of one. */
size_t resident_bytes_in(const void *start, size_t bytes);
bool is_mapped(const void *page);

/* Requires that a checker finds nothing. */
#define REQUIRE_SOUND(verdict) require_verdict(__FILE__, __LINE__, verdict, nullptr)

/* Requires that a checker's verdict contains `words`. */
#define REQUIRE_BROKEN(verdict, words) require_verdict(__FILE__, __LINE__, verdict, words)
void require_verdict(const char *file, int line, const char *verdict, const char *words);

/* Requires that `checker` objects with `words` just while `field` is set to `value`. */
#define REQUIRE_NOTICED(checker, field, value, words)                                              \
    do {                                                                                           \
        typeof_unqual(field) const undamaged = (field);                                            \
        (field) = (value);                                                                         \
        const char *const damaged_verdict = (checker);                                             \
        (field) = undamaged;                                                                       \
        REQUIRE_BROKEN(damaged_verdict, words);                                                    \
        REQUIRE_SOUND(checker);                                                                    \
    } while (0)

#endif
