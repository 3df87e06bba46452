/* What all caches hold together. Every thread is stopped. */
#ifndef TN_ALLOCATOR_TOTALS_H
#define TN_ALLOCATOR_TOTALS_H

#include <stddef.h>

struct tn_cache_totals {
    size_t thread_bytes;
    size_t allocator_bytes;
    size_t credit_bytes;
};

struct tn_cache_totals tn_cache_totals(void);

/* Returns NULL, or the invariant that is broken, in this tier or the heap. */
const char *tn_caches_verify(void);

#endif
