/* Calls each inline function, as C and as C++, since some warnings appear only after inlining. */
#include <tarn/tarn.h>

void inline_calls(tarn_pool *pool, size_t size, void (*callback)(void *data), void **results);

void inline_calls(tarn_pool *pool, size_t size, void (*callback)(void *data), void **results)
{
    char short_text[3] = "ab";
    short_text[size % 2] = '\0';
    *results++ = tarn_alloc(pool, size);
    *results++ = tarn_alloc(pool, 0);
    *results++ = tarn_alloc(pool, TARN_UNLIMITED);
    *results++ = tarn_calloc(pool, size, 3);
    *results++ = tarn_calloc(pool, TARN_UNLIMITED, 1);
    *results++ = tarn_alloc_aligned(pool, size, 64);
    *results++ = tarn_strdup(pool, "");
    *results++ = tarn_strdup(pool, short_text);
    *results = tarn_strdup(pool, "a constant that is too long for the short copy");
    tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, callback, pool));
}
