/* The stress suites' reach below the public interface. */
#ifndef TEST_STRESS_KERNEL_H
#define TEST_STRESS_KERNEL_H

#include "api/helpers.h"

enum kernel { REAL_KERNEL, PAGES_OF_16_KIB, PAGES_OF_64_KIB, PLAIN_KERNEL, KERNELS };

/* Call before the first call into tarn. PLAIN_KERNEL has no membarrier and no huge pages. The clock
 * then stands still, but for pass_time. */
void simulate_kernel(enum kernel kernel);
void pass_time(uint64_t milliseconds);

/* Requires that every tier's checker passes. */
void test_verify(void);

#endif
