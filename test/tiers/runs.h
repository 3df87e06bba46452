/* What the suites of the page heap share: runs of pages, taken with no cache above. */
#ifndef TEST_TIERS_RUNS_H
#define TEST_TIERS_RUNS_H

#include "heap/budget.h"
#include "heap/page_heap.h"
#include "tiers/fixture.h"

#define PAGES_IN(bytes) ((bytes) / TN_PAGE_BYTES)

#define PLAIN ((struct tn_page_request){})
#define DENSE ((struct tn_page_request){.is_dense = true})
#define ZEROED ((struct tn_page_request){.wants_zeroes = true})

struct run {
    char *start;
    size_t bytes;
};

/* Returns an empty run if the heap refuses. */
struct run try_take(size_t pages, struct tn_page_request request);

/* These fail the test if it refuses. The first fills the pages with ones. */
struct run take(size_t pages);
struct run take_untouched(size_t pages);

void give(struct run run);

/* Requires sound books, free memory under both ceilings unless the kernel refused it, and that no
 * system call has been made under a lock. */
void require_settled(size_t out_bytes);

/* A figure that a file of /proc gives in KiB, as in ("/proc/self/status", "VmSize:"). */
size_t proc_bytes(const char *path, const char *field);

#endif
