/* What ThreadSanitizer and LeakSanitizer need to be told. The symbols are weak, so an ordinary
 * build of tarn works in a sanitized program. */
#ifndef TN_OS_SANITIZER_H
#define TN_OS_SANITIZER_H

#include "os/base.h"

#ifdef __has_feature
#define TN_HAS_FEATURE(name) __has_feature(name)
#else
#define TN_HAS_FEATURE(name) 0
#endif

/* Whether tarn itself is compiled for ThreadSanitizer, which then sees its atomics. */
#if defined(__SANITIZE_THREAD__) || TN_HAS_FEATURE(thread_sanitizer)
#define TN_BUILT_FOR_TSAN 1
#else
#define TN_BUILT_FOR_TSAN 0
#endif

/* Whether tarn itself is compiled for MemorySanitizer, which then sees its stores. */
#define TN_BUILT_FOR_MSAN TN_HAS_FEATURE(memory_sanitizer)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' names */
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
__attribute__((weak, visibility("default"))) void __tsan_release(void *address);
__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start,
                                                                              size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* True in a program under ThreadSanitizer that cannot see how tarn orders its threads. */
static inline bool tn_race_needs_notes(void)
{
    return !TN_BUILT_FOR_TSAN && TN_UNLIKELY(__tsan_acquire != nullptr);
}

static inline void tn_race_note_acquire(void *address)
{
    if (tn_race_needs_notes())
        __tsan_acquire(address);
}

static inline void tn_race_note_release(void *address)
{
    if (tn_race_needs_notes())
        __tsan_release(address);
}

/* Has LeakSanitizer look for pointers in a mapping. It skips whatever is unmapped later. */
static inline void tn_leak_note_roots(const void *start, size_t bytes)
{
    if (__lsan_register_root_region)
        __lsan_register_root_region(start, bytes);
}

#endif
