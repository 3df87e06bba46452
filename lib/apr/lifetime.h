/* The global pool. */
#ifndef TN_APR_LIFETIME_H
#define TN_APR_LIFETIME_H

#include "apr/layer.h"

/* NULL while APR is not initialised. The program keeps other threads away when that changes. */
TN_SHARED tarn_pool *tn_apr_global_pool;

#endif
