/* The profile: a bucket for each sampled stack, and a record of each sample that is still live.
 *
 * A bucket's live figures are the sum over its samples. Callers have entered, and are not cut off;
 * the one lock here is taken last. */
#ifndef TN_PROFILE_SAMPLES_H
#define TN_PROFILE_SAMPLES_H

#include "os/base.h"
#include "os/list.h"

/* Deeper than most servers' stacks. A longer one loses its outermost callers. */
constexpr unsigned TN_STACK_FRAMES = 64;

/* Allocations are estimated in fixed point, so that a sample's death takes away what it added. */
constexpr unsigned TN_ESTIMATE_ONE = 256;

struct tn_stack {
    size_t depth;
    void *frames[TN_STACK_FRAMES]; /* return addresses, innermost first */
};

struct tn_estimate {
    uint64_t allocations; /* in units of 1 / TN_ESTIMATE_ONE */
    uint64_t bytes;
};

static inline void tn_estimate_add(struct tn_estimate *sum, struct tn_estimate part)
{
    sum->allocations += part.allocations;
    sum->bytes += part.bytes;
}

struct tn_bucket {
    struct tn_bucket *next; /* with the same hash */
    struct tn_estimate live;
    struct tn_estimate cumulative;
    struct tn_stack stack;
};

/* Counts an allocation of `bytes`, which is not 0, as all that it stands for at this mean, and
 * puts it on the list. It is dropped if there is no memory for its records. */
void tn_samples_add(struct tn_link **list, const struct tn_stack *stack, const void *memory,
                    size_t bytes, float mean_bytes);

/* Ends the samples of one allocation, or all on a list. */
void tn_samples_end_at(const void *memory);
void tn_samples_end_all(struct tn_link **list);

/* Forgets every bucket, and empties every list. A profile exists from then on. */
void tn_samples_reset(void);

/* These two may be called from outside. */
bool tn_samples_exist(void);
size_t tn_samples_bucket_count(void);

/* Copies `capacity` buckets at most, and returns how many. */
size_t tn_samples_copy_buckets(struct tn_bucket *copies, size_t capacity);

#endif
