/* Stack traces, where the C library has an unwinder. glibc has one, and musl has none. */
#ifndef TN_OS_UNWIND_H
#define TN_OS_UNWIND_H

#include "os/base.h"

/* Loads the unwinder, which calls malloc and takes the dynamic loader's lock. Returns false if
 * there is none. errno is preserved. */
bool tn_unwind_prepare(void);

/* Whether tn_unwind_prepare has returned false. A signal handler may ask. */
bool tn_unwind_is_missing(void);

/* Stores the return addresses of the calling thread, the innermost first, and returns how many.
 * The first few may lie in this function or in a sanitizer. It returns 0 if there is no unwinder,
 * and in the first constructors and last destructors of a static program. errno is preserved. */
size_t tn_unwind(void **frames, size_t capacity);

#endif
