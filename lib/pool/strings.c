/* Copies of memory and strings. */
#include "pool/pieces.h"

#include <errno.h>
#include <string.h>

/* tarn_strcat remembers the lengths of this many arguments, and measures any others twice. */
enum { REMEMBERED_ARGUMENTS = 32 };

static void *invalid_argument(void)
{
    errno = EINVAL;
    return NULL;
}

void *tarn_memdup(tarn_pool *pool, const void *memory, size_t size)
{
    if (!memory && size != 0)
        return invalid_argument();
    char *const copy = tarn_alloc(pool, size);
    if (copy && memory)
        tarn_copy_short(copy, memory, size);
    return copy;
}

char *tarn_strdup_slow(tarn_pool *pool, const char *text)
{
    return text ? tn_string_copy(pool, text, strlen(text)) : invalid_argument();
}

char *tarn_strndup(tarn_pool *pool, const char *text, size_t max_length)
{
    return text ? tn_string_copy(pool, text, strnlen(text, max_length)) : invalid_argument();
}

/* Copies the arguments that follow the remembered ones, and returns where they stop. */
static char *copy_forgotten(char *to, va_list arguments)
{
    for (size_t skipped = 0; skipped < REMEMBERED_ARGUMENTS; skipped++)
        (void)va_arg(arguments, const char *);
    for (const char *text; (text = va_arg(arguments, const char *));)
        to = stpcpy(to, text);
    return to;
}

char *tarn_strcat(tarn_pool *pool, ...)
{
    struct tn_piece pieces[REMEMBERED_ARGUMENTS];
    struct tn_piece *const full = pieces + REMEMBERED_ARGUMENTS;
    struct tn_piece *end = pieces;
    size_t size = 1;
    va_list arguments;

    va_start(arguments, pool);
    for (const char *text; (text = va_arg(arguments, const char *));) {
        const size_t length = strlen(text);
        if (TARN_LIKELY(end < full))
            *end++ = (struct tn_piece){text, length};
        /* No pool can give SIZE_MAX, so an overflow fails like any other exhaustion. */
        if (__builtin_add_overflow(size, length, &size))
            size = SIZE_MAX;
    }
    va_end(arguments);

    char *const joined = tarn_alloc_aligned(pool, size, 1);
    if (TARN_UNLIKELY(!joined))
        return NULL;
    char *to = tn_pieces_copy(joined, pieces, end);
    if (TARN_UNLIKELY(end == full)) {
        va_start(arguments, pool);
        to = copy_forgotten(to, arguments);
        va_end(arguments);
    }
    *to = '\0';
    return joined;
}
