/* tarn_sprintf.
 *
 * A format with only common conversions is written straight into the pool's free window, which is
 * claimed afterwards. If the text does not fit, that pass has still measured it, and a second one
 * fills an allocation of the exact size. At any other conversion the whole format goes to libc.
 *
 * Common are %s, %c, %%, and %d %i %u %x %X with l, ll or z; a literal width, after either the
 * flag - or 0; and a precision on %s. */
#include "pool/wipe.h"
#include "text/digits.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/types.h>
#include <tarn/memory.h>

/* The output stays in registers only if every step is inlined. */
#define STEP static inline __attribute__((always_inline))

enum {
    /* The most text that the first pass writes, in the window or for libc on the stack. It bounds
     * what is written twice, and keeps results that tarn_free gives back out of the window. */
    FIRST_PASS_BYTES = 2048,
    /* The second pass knows the lengths of this many strings, and measures any others again. */
    REMEMBERED_STRINGS = 32,
    /* Text between conversions is mostly shorter, and not worth a call to search. */
    SHORT_LITERAL_BYTES = 8,
};

enum integer_type { PLAIN_INT, LONG_INT, LONG_LONG_INT, SIZE_INT };

/* What stands between a % and its letter. */
struct modifiers {
    char flag; /* '-', '0' or none */
    size_t width;
    int precision; /* negative for none */
    enum integer_type type;
};

struct output {
    char *start;
    size_t capacity;        /* text beyond it is only counted */
    uint64_t length;        /* so far; too wide to overflow */
    size_t *string_lengths; /* REMEMBERED_STRINGS of them, set by the first pass */
    size_t strings;         /* met so far */
    bool is_second_pass;
};

/* Counts `length` more bytes. If they fit, `to` is their place. */
STEP bool reserve(struct output *output, size_t length, char **to)
{
    output->length += length;
    if (TARN_UNLIKELY(output->length > output->capacity))
        return false;
    *to = output->start + (output->length - length);
    return true;
}

STEP void add_text(struct output *output, const char *text, size_t length)
{
    char *to;
    if (reserve(output, length, &to))
        tarn_copy_short(to, text, length);
}

STEP void add_byte(struct output *output, char byte)
{
    char *to;
    if (reserve(output, 1, &to))
        *to = byte;
}

/* Fills a field around a value of `length` bytes, if `flag` is the one that was given. */
STEP void pad(struct output *output, struct modifiers modifiers, char flag, size_t length)
{
    char *to;
    if (modifiers.flag == flag && length < modifiers.width &&
        reserve(output, modifiers.width - length, &to))
        memset(to, flag == '0' ? '0' : ' ', modifiers.width - length);
}

STEP void add_field(struct output *output, struct modifiers modifiers, const char *text,
                    size_t length)
{
    pad(output, modifiers, '\0', length);
    add_text(output, text, length);
    pad(output, modifiers, '-', length);
}

/* `hex_alphabet` is NULL for decimal. */
STEP void add_integer(struct output *output, struct modifiers modifiers, bool is_negative,
                      uint64_t magnitude, const char *hex_alphabet)
{
    const size_t digits = hex_alphabet ? tn_hex_length(magnitude) : tn_decimal_length(magnitude);
    const size_t length = is_negative + digits;
    char *to;
    pad(output, modifiers, '\0', length);
    if (TARN_UNLIKELY(is_negative))
        add_byte(output, '-');
    pad(output, modifiers, '0', length);
    if (reserve(output, digits, &to)) {
        if (hex_alphabet)
            tn_write_hex(to + digits, magnitude, hex_alphabet);
        else
            tn_write_decimal(to + digits, magnitude);
    }
    pad(output, modifiers, '-', length);
}

STEP size_t measure_string(struct output *output, const char *text, int precision)
{
    const size_t index = output->strings++;
    if (output->is_second_pass && index < REMEMBERED_STRINGS)
        return output->string_lengths[index];
    const size_t length = precision < 0 ? strlen(text) : strnlen(text, (size_t)precision);
    if (TARN_LIKELY(index < REMEMBERED_STRINGS))
        output->string_lengths[index] = length;
    return length;
}

/* NOLINTBEGIN(bugprone-branch-clone): the branches differ in the type that they read. */
STEP int64_t next_signed(va_list *arguments, enum integer_type type)
{
    switch (type) {
    case LONG_INT:
        return va_arg(*arguments, long);
    case LONG_LONG_INT:
        return va_arg(*arguments, long long);
    case SIZE_INT:
        return va_arg(*arguments, ssize_t);
    default:
        return va_arg(*arguments, int);
    }
}

STEP uint64_t next_unsigned(va_list *arguments, enum integer_type type)
{
    switch (type) {
    case LONG_INT:
        return va_arg(*arguments, unsigned long);
    case LONG_LONG_INT:
        return va_arg(*arguments, unsigned long long);
    case SIZE_INT:
        return va_arg(*arguments, size_t);
    default:
        return va_arg(*arguments, unsigned);
    }
}
/* NOLINTEND(bugprone-branch-clone) */

/* Adds the conversion if it is a common one. */
STEP bool add_conversion(struct output *output, char letter, struct modifiers modifiers,
                         va_list *arguments)
{
    const bool suits_text = modifiers.type == PLAIN_INT && modifiers.flag != '0';
    if (TARN_LIKELY(letter == 's')) {
        const char *const text = suits_text ? va_arg(*arguments, const char *) : nullptr;
        if (TARN_UNLIKELY(!text))
            return false;
        add_field(output, modifiers, text, measure_string(output, text, modifiers.precision));
        return true;
    }
    if (modifiers.precision >= 0)
        return false;
    if (TARN_LIKELY(letter == 'd' || letter == 'i')) {
        const int64_t value = next_signed(arguments, modifiers.type);
        const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
        add_integer(output, modifiers, value < 0, magnitude, nullptr);
    } else if (letter == 'u') {
        add_integer(output, modifiers, false, next_unsigned(arguments, modifiers.type), nullptr);
    } else if (letter == 'x' || letter == 'X') {
        const char *const alphabet = letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
        add_integer(output, modifiers, false, next_unsigned(arguments, modifiers.type), alphabet);
    } else if (letter == 'c' && suits_text) {
        const char byte = (char)va_arg(*arguments, int);
        add_field(output, modifiers, &byte, 1);
    } else {
        return false;
    }
    return true;
}

/* Stops before a digit that could overflow, which then stands where the letter should. */
STEP int read_number(const char **format)
{
    int number = 0;
    while (**format >= '0' && **format <= '9' && number < INT_MAX / TN_DECIMAL_BASE)
        number = number * TN_DECIMAL_BASE + (*(*format)++ - '0');
    return number;
}

STEP bool skip(const char **format, char expected)
{
    if (**format != expected)
        return false;
    ++*format;
    return true;
}

STEP struct modifiers read_modifiers(const char **format, va_list *arguments)
{
    struct modifiers modifiers = {.precision = -1};
    if (**format == '-' || **format == '0')
        modifiers.flag = *(*format)++;
    modifiers.width = (size_t)read_number(format);
    if (skip(format, '.')) {
        /* In "%.*2$s" the next argument is not the precision, and may be no int. */
        const bool is_argument = **format == '*' && (*format)[1] == 's' && skip(format, '*');
        modifiers.precision = is_argument ? va_arg(*arguments, int) : read_number(format);
    }
    if (skip(format, 'l'))
        modifiers.type = skip(format, 'l') ? LONG_LONG_INT : LONG_INT;
    else if (skip(format, 'z'))
        modifiers.type = SIZE_INT;
    return modifiers;
}

/* Adds the conversion that follows a %. Returns its last byte, or NULL if it is not common. */
STEP const char *add_directive(struct output *output, const char *format, va_list *arguments)
{
    const char first = *format;
    if (TARN_LIKELY(add_conversion(output, first, (struct modifiers){.precision = -1}, arguments)))
        return format;
    if (first == '%') {
        add_byte(output, '%');
        return format;
    }
    /* The string was NULL, and libc chooses the text for that. */
    if (first == 's')
        return nullptr;
    const struct modifiers modifiers = read_modifiers(&format, arguments);
    return add_conversion(output, *format, modifiers, arguments) ? format : nullptr;
}

/* Adds the whole text and its terminator. Returns false if the format is one for libc. */
STEP bool add_format(struct output *output, const char *format, va_list *arguments)
{
    if (TARN_UNLIKELY(!format))
        return false;
    for (const char *literal = format;;) {
        const char byte = *format++;
        if (byte == '%') {
            format = add_directive(output, format, arguments);
            if (TARN_UNLIKELY(!format))
                return false;
            literal = ++format;
            continue;
        }
        add_byte(output, byte);
        if (byte == '\0')
            return true;
        if (TARN_UNLIKELY(format - literal == SHORT_LITERAL_BYTES)) {
            const char *const end = strchrnul(format, '%');
            add_text(output, format, (size_t)(end - format));
            format = end;
        }
    }
}

/* What the first pass leaves for the second. */
struct measure {
    size_t size; /* of the result, or 0 if the format is one for libc */
    size_t string_lengths[REMEMBERED_STRINGS];
};

/* Returns the text, or NULL with the pool unchanged and `measure` set. */
STEP char *format_in_window(tarn_pool *pool, const char *format, va_list *arguments,
                            struct measure *measure)
{
    struct tarn_pool_head *const head = TARN_HEAD(pool);
    const size_t room = tarn_head_room(head);
    struct output output = {.start = head->cursor,
                            .capacity = room < FIRST_PASS_BYTES ? room : FIRST_PASS_BYTES,
                            .string_lengths = measure->string_lengths};
    const bool is_common = add_format(&output, format, arguments);
    void *text;
    if (TARN_LIKELY(is_common && output.length <= output.capacity &&
                    tarn_head_take(head, (size_t)output.length, TARN_ALIGNMENT_BYTES, &text)))
        return text;
    measure->size = is_common && output.length <= INT_MAX ? (size_t)output.length : 0;
    return nullptr;
}

__attribute__((format(printf, 2, 0))) static char *
format_with_libc(tarn_pool *pool, const char *format, va_list arguments)
{
    if (!format) {
        errno = EINVAL;
        return nullptr;
    }
    const int caller_errno = errno;
    char buffer[FIRST_PASS_BYTES];
    va_list first_pass;
    va_copy(first_pass, arguments);
    const int length = vsnprintf(buffer, sizeof buffer, format, first_pass);
    va_end(first_pass);
    /* A wiped pool's text is formatted again, so that no way out leaves it on the stack. */
    tn_wipe_if_asked(pool, buffer, sizeof buffer);
    if (length < 0)
        return nullptr;

    const size_t size = (size_t)length + 1;
    char *const text = tarn_alloc_aligned(pool, size, 1);
    if (!text)
        return nullptr;
    if (size <= sizeof buffer && !tn_pool_has(pool, TN_POOL_WIPED))
        return memcpy(text, buffer, size);
    errno = caller_errno; /* for %m */
    if (vsnprintf(text, size, format, arguments) >= 0)
        return text;
    const int cause = errno;
    tarn_free(pool, text, size);
    errno = cause;
    return nullptr;
}

/* Does what format_in_window could not. */
__attribute__((noinline, format(printf, 2, 0))) static char *
format_in_allocation(tarn_pool *pool, const char *format, va_list arguments,
                     struct measure *measure)
{
    /* The first pass has left part of the text in the window. */
    tn_wipe_if_asked(pool, pool->head.cursor,
                     tn_min(tarn_head_room(&pool->head), FIRST_PASS_BYTES));
    if (measure->size == 0)
        return format_with_libc(pool, format, arguments);
    struct output output = {.start = tarn_alloc_aligned(pool, measure->size, 1),
                            .capacity = measure->size,
                            .string_lengths = measure->string_lengths,
                            .is_second_pass = true};
    if (!output.start)
        return nullptr;
    va_list copy;
    va_copy(copy, arguments);
    add_format(&output, format, &copy);
    va_end(copy);
    return output.start;
}

char *tarn_vsprintf(tarn_pool *pool, const char *format, va_list arguments)
{
    struct measure measure;
    va_list copy;
    va_copy(copy, arguments);
    char *const text = format_in_window(pool, format, &copy, &measure);
    va_end(copy);
    return text ? text : format_in_allocation(pool, format, arguments, &measure);
}

/* Not a call to tarn_vsprintf: copying a list that was just started stalls the processor. */
char *tarn_sprintf(tarn_pool *pool, const char *format, ...)
{
    struct measure measure;
    va_list arguments;
    va_start(arguments, format);
    char *text = format_in_window(pool, format, &arguments, &measure);
    va_end(arguments);
    if (TARN_LIKELY(text))
        return text;
    va_start(arguments, format);
    text = format_in_allocation(pool, format, arguments, &measure);
    va_end(arguments);
    return text;
}
