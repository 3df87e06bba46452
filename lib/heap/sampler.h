/* When to sample: the gaps between the points of a Poisson process over a thread's bytes.
 *
 * The gaps have no memory, so a long one is cut short, with no point at its end, and the rest drawn
 * later. That bounds how long a thread takes to notice a change of mean. */
#ifndef TN_HEAP_SAMPLER_H
#define TN_HEAP_SAMPLER_H

#include "os/base.h"

/* The gap while sampling is off. A start cuts it short, unless it races with the thread. */
#define TN_SAMPLER_IDLE_BYTES (16 * TN_MIB)

/* Work that counts against a thread's budget, by its rough cost. */
enum tn_sampler_work { TN_SAMPLER_POINT = 1, TN_SAMPLER_STACK = 8 };

/* One thread's own, outside its gate. Zeroed, it is ready. */
struct tn_sampler {
    uint64_t random;
    uint64_t repaid_ms; /* when `debt` last fell */
    uint32_t debt;      /* work that time has not yet paid for */
    uint32_t run;       /* the run that the gap was drawn in */
    float mean_bytes;   /* what it was drawn with, or 0 if it ends in no point */
    bool is_busy;       /* for the caller, against re-entry */
};

/* These two are for a visitor to every thread. A mean of 0 starts at 512 KiB, and stretches in a
 * thread for which sampling would otherwise take more than a small share of the time. */
void tn_sampler_start(size_t mean_bytes);
void tn_sampler_stop(void);

bool tn_sampler_is_running(void);

/* Draws the next gap, which is at most 1 GiB. */
size_t tn_sampler_draw(struct tn_sampler *sampler);

/* The mean that the point at the end of the last gap was drawn with, or 0 if there is none. */
float tn_sampler_point(const struct tn_sampler *sampler);

void tn_sampler_spend(struct tn_sampler *sampler, enum tn_sampler_work work);

#endif
