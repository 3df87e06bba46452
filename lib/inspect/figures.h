/* The pools and the figures that statistics and dumps count. */
#ifndef TN_INSPECT_FIGURES_H
#define TN_INSPECT_FIGURES_H

#include "pool/walk.h"

/* Stops every other thread, and lets them go on. */
bool tn_figures_stop(void);
void tn_figures_resume(void);

/* Begins a walk over the subtree, or over every pool for NULL; roots then have depth 1. Every
 * thread is stopped. */
struct tn_walk tn_figures_walk(const tarn_pool *top);

/* Those of one pool, without its descendants. Every thread is stopped. */
tarn_pool_stats tn_figures_of(const tarn_pool *pool);

void tn_figures_add(tarn_pool_stats *sum, const tarn_pool_stats *part);

#endif
