/* Reports as strings. */
#ifndef TEST_INSPECT_CAPTURE_H
#define TEST_INSPECT_CAPTURE_H

#include "api/helpers.h"

/* Each result lasts until the next call of either, which one thread makes at a time. */
const char *dump_of(const tarn_pool *pool, tarn_dump_format format);
const char *profile_text(void);

size_t count_matches(const char *text, const char *part);

tarn_pool *new_tagged(tarn_pool *parent, const char *tag);

#endif
