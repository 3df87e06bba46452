/* When to sample: the gaps between the points of a Poisson process over a thread's bytes.
 *
 * The gaps have no memory, so a long one is cut short, with no point at its end, and the rest drawn
 * later. That bounds how long a thread takes to notice a change of mean. */
#ifndef TN_PROFILE_SAMPLER_H
#define TN_PROFILE_SAMPLER_H

#include "os/base.h"

/* Work that counts against a thread's budget, by its rough cost. */
enum tn_sampler_work { TN_SAMPLER_POINT = 1, TN_SAMPLER_STACK = 8 };

/* One thread's own, outside its gate. Zeroed, it is ready. */
struct tn_sampler {
    uint64_t random;
    uint64_t repaid_ms; /* when `debt` last fell */
    size_t gap_bytes;   /* what is left of the gap */
    uint32_t debt;      /* work that time has not yet paid for */
    uint32_t run;       /* the run that the gap was drawn in */
    float mean_bytes;   /* what it was drawn with, or 0 if it ends in no point */
    bool is_busy;       /* for the caller, against re-entry */
};

/* Begins a run, which ends when tn_is_sampling is cleared. A mean of 0 starts at 512 KiB, and
 * stretches in a thread for which sampling would otherwise take more than a small share of the
 * time. */
void tn_sampler_start(size_t mean_bytes);

/* Whether the last gap was drawn in the present run. */
bool tn_sampler_is_current(const struct tn_sampler *sampler);

/* Call it once or more before any stack is captured. */
void tn_sampler_prepare(void);

/* Like tn_unwind, but a fork meanwhile ends the run in the child. An unwinder from before
 * glibc 2.35 holds a lock of the dynamic loader, which the child would wait for. */
size_t tn_sampler_unwind(void **frames, size_t capacity);

/* Draws the next gap, which is at most 1 GiB. */
size_t tn_sampler_draw(struct tn_sampler *sampler);

/* The mean that the point at the end of the last gap was drawn with, or 0 if there is none. */
float tn_sampler_point(const struct tn_sampler *sampler);

void tn_sampler_spend(struct tn_sampler *sampler, enum tn_sampler_work work);

#endif
