/* What only some pools need, in a block of the smallest class that is made on first use. It does
 * not count as held. A pool that has one is torn down by the general path. */
#ifndef TN_POOL_EXTRA_H
#define TN_POOL_EXTRA_H

#include "pool/limit.h"

#define TN_TAG_BYTES 64U
#define TN_UUID_TEXT_BYTES 37U

/* Kept for sampling.h. */
struct tn_pool_sampling {
    struct tn_link *samples; /* under the lock of heap/samples.h */
    char *hidden;            /* the part of the window that lies past a point */
    uint32_t hidden_bytes;
    float mean_bytes;  /* what that point was drawn with */
    bool has_samples;  /* or had, since the last clear */
    bool is_sole_user; /* of the extra, which a clear then gives back */
};

/* The pool's user touches it. What visitors read, it changes inside its gate. */
struct tn_extra {
    struct tn_block block;

    /* These outlive a clear. */
    struct tn_limit limit; /* in force if the pool's `limit` points here */
    bool has_tag;
    char tag[TN_TAG_BYTES];
    char uuid[TN_UUID_TEXT_BYTES]; /* empty until asked for */
    struct tn_foreign_state *foreign_state;

    /* These point into the pool's memory. */
    tarn_cleanup *pre_cleanups;
    struct tn_data_table *data;
    struct tn_process *processes;
    struct tn_pool_sampling sampling;
};

_Static_assert(sizeof(struct tn_extra) <= TN_SMALLEST_CLASS_BYTES, "it fits its block");

/* Returns the pool's extra, made now if need be; or NULL, with nothing reported, if memory is
 * exhausted. The caller is outside its gate. */
TN_LAYER_API struct tn_extra *tn_extra_try_get(tarn_pool *pool);

/* The same, but exhaustion is the pool's failure. */
struct tn_extra *tn_extra_get(tarn_pool *pool);

/* Forgets what pointed into the pool's memory. The pool may be left with no extra. */
void tn_extra_clear(struct tn_thread *self, tarn_pool *pool);

void tn_extra_release(struct tn_thread *self, tarn_pool *pool);

#endif
