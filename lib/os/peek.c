#include "os/peek.h"

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#else
#define VALGRIND_DISABLE_ERROR_REPORTING ((void)0)
#define VALGRIND_ENABLE_ERROR_REPORTING ((void)0)
#define VALGRIND_MAKE_MEM_DEFINED(start, bytes) ((void)(start), (void)(bytes), 0)
#endif

#ifdef __clang__
#define UNSANITIZED __attribute__((noinline, no_sanitize("address", "thread", "memory")))
#else
#define UNSANITIZED __attribute__((noinline, no_sanitize("address", "thread")))
#endif

typedef uintptr_t __attribute__((may_alias)) any_word;

/* The loads are volatile so that they do not become a call of memcpy, which sanitizers intercept.
 */
UNSANITIZED void tn_peek(void *to, const void *from, size_t bytes)
{
    const volatile any_word *const words = from;
    VALGRIND_DISABLE_ERROR_REPORTING;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        ((any_word *)to)[i] = words[i];
    VALGRIND_ENABLE_ERROR_REPORTING;
    (void)VALGRIND_MAKE_MEM_DEFINED(to, bytes);
    atomic_thread_fence(memory_order_acquire);
}
