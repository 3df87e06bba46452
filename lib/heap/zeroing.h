/* Zeroing used memory, without making resident the pages that its last user left alone. */
#ifndef TN_HEAP_ZEROING_H
#define TN_HEAP_ZEROING_H

#include "os/base.h"

/* Up to this size, writing every page costs about as much as the system call that avoids it. */
constexpr size_t TN_MAX_WRITTEN_BYTES = 512 * TN_KIB;

/* A longer range is released, whatever it holds. So a table that is used sparsely inherits at most
 * this much resident memory from one that was full. */
constexpr size_t TN_MAX_REWRITTEN_BYTES = 32 * TN_MIB;

/* The range is the caller's own, and from the heap. This may make a system call. */
void tn_zero(char *start, size_t bytes);

#endif
