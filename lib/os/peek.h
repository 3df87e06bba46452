/* Reading memory that is somebody else's. */
#ifndef TN_OS_PEEK_H
#define TN_OS_PEEK_H

#include "os/base.h"

/* Copies whole, aligned words of mapped memory, before any later load. They may be poisoned or
 * unset, and other threads may be writing them: neither a sanitizer nor Valgrind objects. */
void tn_peek(void *to, const void *from, size_t bytes);

#endif
