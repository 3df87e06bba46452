#include "inspect/capture.h"

#include <stdlib.h>

static char *captured;
static size_t captured_length;

static FILE *begin_capture(void)
{
    free(captured);
    FILE *const out = open_memstream(&captured, &captured_length);
    REQUIRE(out);
    return out;
}

static const char *end_capture(FILE *out, int result)
{
    REQUIRE(result == 0 && fclose(out) == 0 && strlen(captured) == captured_length);
    return captured;
}

const char *dump_of(const tarn_pool *pool, tarn_dump_format format)
{
    FILE *const out = begin_capture();
    return end_capture(out, tarn_pool_dump(pool, out, format));
}

const char *profile_text(void)
{
    FILE *const out = begin_capture();
    return end_capture(out, tarn_profile_write(out));
}

size_t count_matches(const char *text, const char *part)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, strlen(part)) == 0;
    return count;
}

tarn_pool *new_tagged(tarn_pool *parent, const char *tag)
{
    tarn_pool *const pool = new_pool(parent);
    REQUIRE(tarn_pool_set_tag(pool, tag) == 0);
    return pool;
}
