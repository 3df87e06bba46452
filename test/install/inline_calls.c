/* Calls each inline function, as C and as C++, since some warnings appear only after inlining. */
#include <tarn/tarn.h>

/* NOLINTNEXTLINE(misc-use-internal-linkage): a static one would not be compiled */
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
    const unsigned char bytes[] = {'a', 0};
    volatile char *const shared_text = short_text;
    char *(*const join)(tarn_pool *, ...) = tarn_strcat;
#define POOL_AND_PREFIX pool, "prefix"
    *results++ = join(pool, "a", TARN_NULL);
    *results++ = tarn_strcat(pool, TARN_NULL);
    *results++ = tarn_strcat(POOL_AND_PREFIX, short_text, bytes, shared_text, TARN_NULL);
    *results++ =
        tarn_strcat(pool, short_text + size++, tarn_strcat(pool, "", TARN_NULL), TARN_NULL);
    results[0] = tarn_strcat(pool, results[1], results[2], results[3], "4", "5", "6", TARN_NULL);
    results[1] = tarn_strcat(pool, "1", "2", "3", "4", "5", "6", "7", "8", "9", TARN_NULL);
    results += size;
    *results = tarn_strdup(pool, "a constant that is too long for the short copy");
    tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, callback, pool));
}
