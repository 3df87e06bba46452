/* Turns any bytes into a format with matching arguments, and compares tarn with snprintf on it.
 * The property test feeds it random bytes, and the fuzzer its own. */
#ifndef TEST_TEXT_FORMAT_CASE_H
#define TEST_TEXT_FORMAT_CASE_H

#include <tarn/tarn.h>

/* Returns NULL if tarn_sprintf and tarn_vsprintf agree with snprintf, or else the format, which
 * lasts until the next call. */
const char *format_case_mismatch(tarn_pool *pool, const uint8_t *bytes, size_t size);

#endif
