/* Giving up all free memory, on request or when the kernel refuses more. */
#ifndef TN_POOL_TRIM_H
#define TN_POOL_TRIM_H

#include <stddef.h>

/* Returns the bytes that went to the kernel. The caller is outside its gate. */
size_t tn_trim(void);

#endif
