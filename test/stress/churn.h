/* Work that passes through every tier and lock, for tests that interrupt it. */
#ifndef TEST_STRESS_CHURN_H
#define TEST_STRESS_CHURN_H

#include "api/helpers.h"

/* Makes, uses and destroys a small tree under `parent`, which may be NULL. Successive turns differ
 * in size and in what they attach. */
void churn(tarn_pool *parent, size_t turn);

#endif
