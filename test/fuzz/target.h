/* What the libFuzzer targets share. */
#ifndef TEST_FUZZ_TARGET_H
#define TEST_FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void require(bool holds, const char *subject)
{
    if (holds)
        return;
    fprintf(stderr, "wrong result for: %s\n", subject);
    abort();
}

#endif
