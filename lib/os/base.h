/* The vocabulary of every tier: attributes, atomic shorthands and arithmetic. */
#ifndef TN_OS_BASE_H
#define TN_OS_BASE_H

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

constexpr size_t TN_KIB = (size_t)1 << 10;
constexpr size_t TN_MIB = (size_t)1 << 20;

/* Data that different threads write is kept this far apart. */
constexpr size_t TN_CACHE_LINE_BYTES = 64;

#define TN_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TN_FAST static inline __attribute__((always_inline))
#define TN_SLOW __attribute__((noinline))

/* Data shared between files, which position-independent code can then address directly. */
#define TN_SHARED extern __attribute__((visibility("hidden")))

/* A large zeroed table. libtarn.so keeps these after its other variables, which then share a few
 * pages: every page that the child of a fork writes is copied. */
#define TN_TABLE __attribute__((section(".bss.tn_tables")))

/* A thread-local variable; write it on the declaration and on the definition. The initial-exec
 * model needs no call, but puts all the thread-local data of its shared object in a small reserve,
 * which musl does not have. So it is only for glibc's libtarn.so, whose objects libtool compiles
 * with PIC defined. libtarn.a may become part of a plugin with much data of its own; in a program,
 * the linker removes the calls. */
#if defined(__GLIBC__) && defined(PIC)
#define TN_THREAD_LOCAL thread_local __attribute__((tls_model("initial-exec")))
#else
#define TN_THREAD_LOCAL thread_local
#endif

/* Exported for libtarn-apr.so alone, in a symbol version that promises nothing. Within libtarn.so,
 * calls to such a function stay direct. */
#if defined(TN_BUILDING_CORE) && defined(PIC)
#define TN_LAYER_API __attribute__((visibility("protected")))
#else
#define TN_LAYER_API __attribute__((visibility("default")))
#endif

/* Data that libtarn-apr.so reads too. Each copy of libtarn.a keeps its own. */
#ifdef PIC
#define TN_LAYER_SHARED extern __attribute__((visibility("default")))
#else
#define TN_LAYER_SHARED TN_SHARED
#endif

/* Repeats a system call that a signal interrupted. glibc has this, and musl does not. */
#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long tn_result;                                                                            \
        do                                                                                         \
            tn_result = (long)(call);                                                              \
        while (tn_result == -1 && errno == EINTR);                                                 \
        tn_result;                                                                                 \
    })
#endif

/* Relaxed accesses, for a field that one thread writes and others may read. */
#define TN_LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define TN_STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)
#define TN_ADD(field, amount) TN_STORE(field, TN_LOAD(field) + (amount))
#define TN_SUBTRACT(field, amount) TN_STORE(field, TN_LOAD(field) - (amount))

/* Keeps the compiler from reordering stores that a signal handler must see in order. */
#define TN_KEEP_ORDER() atomic_signal_fence(memory_order_seq_cst)

static inline size_t tn_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t tn_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if that would be negative. */
static inline size_t tn_excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* `unit` is a power of two. The caller rules out overflow. */
static inline uintptr_t tn_round_up(uintptr_t value, uintptr_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

static inline uintptr_t tn_round_down(uintptr_t value, uintptr_t unit)
{
    return value & ~(unit - 1);
}

/* The position of the highest set bit; `value` is not 0. */
static inline unsigned tn_log2(uint64_t value)
{
    const unsigned highest_bit = 63;
    return highest_bit ^ (unsigned)__builtin_clzll(value);
}

/* Spreads a key over the top bits: multiplication by 2^64 divided by the golden ratio. */
static inline uint64_t tn_scatter(uint64_t key)
{
    return key * UINT64_C(0x9E3779B97F4A7C15);
}

/* A further round, which lets the top bits of a hash act on the others. */
static inline uint64_t tn_rescatter(uint64_t hash)
{
    const unsigned half_bits = 32;
    return tn_scatter(hash ^ hash >> half_bits);
}

/* A key's place in a table of 2^`bits` places; `bits` is not 0. */
static inline size_t tn_hash(uint64_t key, unsigned bits)
{
    const unsigned all_bits = 64;
    return (size_t)(tn_scatter(key) >> (all_bits - bits));
}

#endif
