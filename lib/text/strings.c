/* Copies of memory and strings. */
#include <errno.h>
#include <stdckdint.h>
#include <string.h>
#include <tarn/memory.h>

/* tarn_strcat remembers the lengths of this many arguments, and measures any others twice. */
enum { REMEMBERED_ARGUMENTS = 32 };

struct piece {
    const char *text;
    size_t length;
};

static void *invalid_argument(void)
{
    errno = EINVAL;
    return nullptr;
}

static char *copy_string(tarn_pool *pool, const char *text, size_t length)
{
    char *const copy = tarn_alloc_aligned(pool, length + 1, 1);
    if (copy) {
        tarn_copy_short(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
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
    return text ? copy_string(pool, text, strlen(text)) : invalid_argument();
}

char *tarn_strndup(tarn_pool *pool, const char *text, size_t max_length)
{
    return text ? copy_string(pool, text, strnlen(text, max_length)) : invalid_argument();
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

char *(tarn_strcat)(tarn_pool * pool, ...)
{
    struct piece pieces[REMEMBERED_ARGUMENTS];
    struct piece *const full = pieces + REMEMBERED_ARGUMENTS;
    struct piece *end = pieces;
    size_t size = 1;
    va_list arguments;

    va_start(arguments, pool);
    for (const char *text; (text = va_arg(arguments, const char *));) {
        const size_t length = strlen(text);
        if (TARN_LIKELY(end < full))
            *end++ = (struct piece){text, length};
        /* No pool can give SIZE_MAX, so an overflow fails like any other exhaustion. */
        if (ckd_add(&size, size, length))
            size = SIZE_MAX;
    }
    va_end(arguments);

    char *const joined = tarn_alloc_aligned(pool, size, 1);
    if (TARN_UNLIKELY(!joined))
        return nullptr;
    char *to = joined;
    for (const struct piece *piece = pieces; piece < end; piece++) {
        const size_t length = piece->length;
        tarn_copy_short(to, piece->text, length);
        to += length;
    }
    if (TARN_UNLIKELY(end == full)) {
        va_start(arguments, pool);
        to = copy_forgotten(to, arguments);
        va_end(arguments);
    }
    *to = '\0';
    return joined;
}
