#include "text/format_case.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(source, array) ((array)[next_byte(source) % COUNT(array)])

enum {
    /* Past what tarn writes in its first pass. */
    MAX_STRING_BYTES = 2600,
    MAX_LITERAL_BYTES = 40,
    /* Past the longest copy that tarn makes without a call. */
    MAX_FIELD_BYTES = 40,
    FORMAT_BYTES = 2048,
    RESULT_BYTES = 16384,
    /* One choice in this many is an unusual one, so that most formats stay on tarn's own path. */
    RARITY = 32,
    BITS_PER_INTEGER = 64,
};

/* C cannot build an argument list, so every call passes these, and a format uses the first few. */
enum slot { INT, STRING, PRECISION_AND_STRING, LONG, LONG_LONG, SIZE, DOUBLE, POINTER };
static const enum slot slots[] = {
    STRING, INT, PRECISION_AND_STRING, LONG, INT, SIZE, LONG_LONG, STRING, DOUBLE, POINTER};

struct arguments {
    const char *strings[3];
    uint64_t integers[5];
    int precision;
};

#define ARGUMENTS(a)                                                                               \
    (a).strings[0], (int)(a).integers[0], (a).precision, (a).strings[1], (long)(a).integers[1],    \
        (int)(a).integers[2], (size_t)(a).integers[3], (long long)(a).integers[4], (a).strings[2], \
        (double)(a).integers[0] / RARITY, (const void *)(a).strings[0]

/* Gives zeros once it is spent. */
struct source {
    const uint8_t *next;
    size_t left;
};

static unsigned next_byte(struct source *source)
{
    if (source->left == 0)
        return 0;
    source->left--;
    return *source->next++;
}

static bool rarely(struct source *source)
{
    return next_byte(source) % RARITY == RARITY - 1;
}

/* Of every length, and often next to a power of ten or the end of a type. */
static uint64_t next_integer(struct source *source)
{
    enum { POWERS_OF_TEN = 20, BASE = 10 };
    const unsigned kind = next_byte(source) % 4;
    const unsigned scale = next_byte(source);
    uint64_t value = 1;
    if (kind == 0) {
        for (unsigned i = scale % POWERS_OF_TEN; i > 0; i--)
            value *= BASE;
    } else if (kind == 1) {
        value <<= scale % BITS_PER_INTEGER;
    } else {
        for (size_t i = 0; i < sizeof value; i++)
            value = value << CHAR_BIT | next_byte(source);
        value >>= scale % BITS_PER_INTEGER;
    }
    value += (uint64_t)(next_byte(source) % 3) - 1;
    return next_byte(source) % 2 ? -value : value;
}

/* A tail of one text, so that a read past its end leaves the array. */
static const char *next_string(struct source *source)
{
    static char text[MAX_STRING_BYTES + 1];
    if (!text[0])
        for (size_t i = 0; i < MAX_STRING_BYTES; i++)
            text[i] = (char)(1 + i % UCHAR_MAX);
    if (rarely(source))
        return nullptr;
    const size_t length = next_byte(source);
    return text + MAX_STRING_BYTES -
           (rarely(source) ? length * MAX_STRING_BYTES / UCHAR_MAX : length % MAX_FIELD_BYTES);
}

static char *write_literal(char *to, struct source *source)
{
    const unsigned limit = next_byte(source) % 4 ? 4 : MAX_LITERAL_BYTES;
    for (unsigned left = next_byte(source) % limit; left > 0; left--) {
        const char c = (char)next_byte(source);
        if (c == '%' || c == '\0')
            to = stpcpy(to, "%%");
        else
            *to++ = c;
    }
    return stpcpy(to, rarely(source) ? "%m" : "");
}

static char *write_conversion(char *to, enum slot slot, struct source *source)
{
    static const char *const common_flags[] = {"", "", "-", "0"};
    static const char *const rare_flags[] = {"+", " ", "#", "-0", "0-", "00", "'", "--"};
    static const char *const int_types[] = {"h", "hh"};
    static const char *const types[] = {[INT] = "", [LONG] = "l", [LONG_LONG] = "ll", [SIZE] = "z"};
    static const char integer_letters[] = {'d', 'i', 'u', 'x', 'X'};
    static const char double_letters[] = {'f', 'e', 'g', 'a'};

    *to++ = '%';
    const char *const flags =
        rarely(source) ? PICK(source, rare_flags) : PICK(source, common_flags);
    const bool is_text = slot == STRING || slot == PRECISION_AND_STRING;
    to = stpcpy(to, is_text && *flags == '0' && !rarely(source) ? "" : flags);
    if (next_byte(source) % 3 == 1)
        to += sprintf(to, "%u", next_byte(source) % MAX_FIELD_BYTES);
    if (slot == PRECISION_AND_STRING)
        to = stpcpy(to, ".*");
    else if (slot == STRING ? next_byte(source) % 4 == 1 : rarely(source))
        to += sprintf(to, ".%.0u", next_byte(source) % MAX_FIELD_BYTES);

    if (is_text)
        return stpcpy(to, "s");
    if (slot == POINTER)
        return stpcpy(to, "p");
    if (slot == DOUBLE)
        return to + sprintf(to, "%c", PICK(source, double_letters));
    if (slot == INT && next_byte(source) % 4 == 1)
        return stpcpy(to, "c");
    to = stpcpy(to, slot == INT && rarely(source) ? PICK(source, int_types) : types[slot]);
    return to + sprintf(to, "%c", rarely(source) ? 'o' : PICK(source, integer_letters));
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

__attribute__((format(printf, 2, 3))) static char *through_va_list(tarn_pool *pool,
                                                                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = tarn_vsprintf(pool, format, arguments);
    va_end(arguments);
    return text;
}

const char *format_case_mismatch(tarn_pool *pool, const uint8_t *bytes, size_t size)
{
    static char format[FORMAT_BYTES];
    static char expected[RESULT_BYTES];
    struct source source = {bytes, size};

    char *end = write_literal(format, &source);
    const size_t used_slots = next_byte(&source) % (COUNT(slots) + 1);
    for (size_t i = 0; i < used_slots; i++)
        end = write_literal(write_conversion(end, slots[i], &source), &source);

    struct arguments arguments = {.precision = (int)(next_byte(&source) % MAX_FIELD_BYTES) - 2};
    for (size_t i = 0; i < COUNT(arguments.strings); i++)
        arguments.strings[i] = next_string(&source);
    for (size_t i = 0; i < COUNT(arguments.integers); i++)
        arguments.integers[i] = next_integer(&source);

    errno = ENOENT;
    const int length = snprintf(expected, sizeof expected, format, ARGUMENTS(arguments));
    errno = ENOENT;
    const char *const direct = tarn_sprintf(pool, format, ARGUMENTS(arguments));
    errno = ENOENT;
    const char *const listed = through_va_list(pool, format, ARGUMENTS(arguments));
    const bool agree = length >= 0 && length < RESULT_BYTES && direct && listed &&
                       memcmp(direct, expected, (size_t)length + 1) == 0 &&
                       memcmp(listed, expected, (size_t)length + 1) == 0;
    return agree ? nullptr : format;
}
