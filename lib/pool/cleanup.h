/* Recycling cleanup records. The lists themselves are in <tarn/inline/cleanup.h>. */
#ifndef TN_POOL_CLEANUP_H
#define TN_POOL_CLEANUP_H

#include "pool/pool.h"

/* Alignment leaves a word after each record, which a higher tier may use. */
struct tn_padded_cleanup {
    tarn_cleanup record;
    void (*padding)(void);
};

static_assert(sizeof(struct tn_padded_cleanup) - sizeof(tarn_cleanup) < TARN_ALIGNMENT_BYTES &&
                  sizeof(struct tn_padded_cleanup) % TARN_ALIGNMENT_BYTES == 0,
              "a record from the window has the word");

static inline struct tn_padded_cleanup *tn_cleanup_padded(tarn_cleanup *record)
{
    return (struct tn_padded_cleanup *)record;
}

/* Moves the blank records to the list `spares`, if there are enough to be worth it. */
void tn_cleanups_sweep_if_due(tarn_pool *pool, tarn_cleanup **spares);

/* Returns a padded record that is on no list, or fails as an allocation does. */
TN_LAYER_API tarn_cleanup *tn_cleanup_take_record(tarn_pool *pool);

#endif
