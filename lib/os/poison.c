#include "os/poison.h"

#include "os/sanitizer.h"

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
__attribute__((weak, visibility("default"))) void __msan_unpoison(const volatile void *start,
                                                                  size_t bytes);
__attribute__((weak, visibility("default"))) void
__msan_allocated_memory(const volatile void *start, size_t bytes);

bool tn_poison_has_tool(void)
{
    /* Of Valgrind's tools only Memcheck answers, so its profilers see the real paths. */
    static const char probe;
    return __asan_poison_memory_region || __msan_unpoison || __lsan_register_root_region ||
           VALGRIND_MAKE_MEM_DEFINED(&probe, sizeof probe) != 0;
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
    if (__msan_unpoison)
        __msan_unpoison(start, bytes);
    (void)VALGRIND_MAKE_MEM_DEFINED(start, bytes);
}

void tn_poison_mark_unset(const void *start, size_t bytes)
{
    /* MemorySanitizer would not see an ordinary build of tarn fill the bytes, as for a string. */
    if (TN_BUILT_FOR_MSAN)
        __msan_allocated_memory(start, bytes);
    (void)VALGRIND_MAKE_MEM_UNDEFINED(start, bytes);
}

void tn_poison_forget_pointers(void *start, size_t bytes)
{
    if (!__lsan_register_root_region)
        return;
    tn_poison_allow(start, bytes);
    /* Writing only what is not zero keeps untouched pages from becoming resident. */
    const uintptr_t end = tn_round_down((uintptr_t)start + bytes, sizeof(void *));
    for (void **word = (void **)tn_round_up((uintptr_t)start, sizeof *word); (uintptr_t)word < end;
         word++)
        if (*word)
            *word = nullptr;
}
