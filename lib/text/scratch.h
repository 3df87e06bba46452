/* Working memory for one report. It comes straight from the kernel, so a signal handler may take
 * it, and it shows in none of the figures reported. */
#ifndef TN_TEXT_SCRATCH_H
#define TN_TEXT_SCRATCH_H

#include <stddef.h>

/* Zeroed, it is empty. */
struct tn_scratch {
    struct tn_scratch_piece *newest;
};

/* Returns a zeroed array, or NULL. Only the pages that are touched cost memory. */
void *tn_scratch_take(struct tn_scratch *scratch, size_t count, size_t size);

void tn_scratch_release(struct tn_scratch *scratch);

#endif
