#include "os/poison.h"

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_NOACCESS(start, bytes) ((void)(start), (void)(bytes), 0)
#define VALGRIND_MAKE_MEM_DEFINED(start, bytes) ((void)(start), (void)(bytes), 0)
#define VALGRIND_MAKE_MEM_UNDEFINED(start, bytes) ((void)(start), (void)(bytes), 0)
#endif

__attribute__((weak, visibility("default"))) void
__asan_poison_memory_region(const volatile void *start, size_t bytes);
__attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(const volatile void *start, size_t bytes);

bool tn_poison_has_tool(void)
{
    /* Of Valgrind's tools only Memcheck answers, so its profilers see the real paths. */
    static const char probe;
    return __asan_poison_memory_region || VALGRIND_MAKE_MEM_DEFINED(&probe, sizeof probe) != 0;
}

void tn_poison_forbid(const void *start, size_t bytes)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(start, bytes);
    (void)VALGRIND_MAKE_MEM_NOACCESS(start, bytes);
}

void tn_poison_allow(const void *start, size_t bytes)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(start, bytes);
    (void)VALGRIND_MAKE_MEM_DEFINED(start, bytes);
}

void tn_poison_mark_unset(const void *start, size_t bytes)
{
    (void)VALGRIND_MAKE_MEM_UNDEFINED(start, bytes);
}
