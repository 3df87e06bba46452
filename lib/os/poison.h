/* Telling Valgrind and the address, memory and leak sanitizers which bytes the program may touch.
 * They are found at run time, and without them these calls do nothing.
 *
 * AddressSanitizer can allow only the leading bytes of each aligned 8. So a forbidden range ends on
 * such a boundary, and an allowed one starts on one or follows allowed bytes. */
#ifndef TN_OS_POISON_H
#define TN_OS_POISON_H

#include "os/base.h"

bool tn_poison_has_tool(void);

/* Any access becomes an error, tarn's own included. */
void tn_poison_forbid(const void *start, size_t bytes);

/* Allows access, and vouches for the contents. */
void tn_poison_allow(const void *start, size_t bytes);

/* Says that allowed bytes must be written before the program depends on them. */
void tn_poison_mark_unset(const void *start, size_t bytes);

/* Keeps pointers in dead bytes from hiding a leak. It may zero and allow the bytes, so it goes
 * before they are forbidden. */
void tn_poison_forget_pointers(void *start, size_t bytes);

#endif
