/* tarn_sprintf.
 *
 * A format that has only common conversions is turned into a plan: a list of measured pieces, which
 * are then joined in one allocation. Planning changes nothing, so at anything else the plan is
 * dropped and the whole format goes to libc.
 *
 * Common are %s, %c, %%, and %d %i %u %x %X with l, ll or z; a literal width, after either the
 * flag - or 0; and a precision on %s. */
#include "pool/digits.h"
#include "pool/pieces.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

/* The plan's cursors stay in registers only if every step is inlined. */
#define PLAN_STEP static inline __attribute__((always_inline))

enum {
    DECIMAL_BASE = 10,
    /* More than a log line has, and 3 KiB of stack. */
    MAX_CONVERSIONS = 32,
    /* The text before it, a sign, padding and the value. */
    PIECES_PER_CONVERSION = 4,
    /* Text between conversions is mostly shorter, and not worth a call to search. */
    SHORT_LITERAL_BYTES = 8,
    /* libc formats a longer result twice: to measure it, and into its allocation. */
    LIBC_BUFFER_BYTES = 2048,
};

static const char spaces[] = "                                ";
static const char zeros[] = "00000000000000000000000000000000";
_Static_assert(sizeof spaces == sizeof zeros, "either pads any width");
enum { MAX_WIDTH = sizeof spaces - 1 };

enum integer_type { PLAIN_INT, LONG_INT, LONG_LONG_INT, SIZE_INT };

/* What stands between a % and its letter. */
struct modifiers {
    char flag; /* '-', '0' or none */
    size_t width;
    int precision; /* negative for none */
    enum integer_type type;
};

struct plan {
    struct tn_piece *end; /* past the last piece */
    char *digits_end;     /* past the scratch bytes of the conversion in hand */
    uint64_t length;      /* of all pieces; too wide to overflow */
};

PLAN_STEP void add_piece(struct plan *plan, const char *text, size_t length)
{
    plan->end->text = text;
    plan->end->length = length;
    plan->end++;
    plan->length += length;
}

/* Adds a value with its padding. */
PLAN_STEP void add_field(struct plan *plan, struct modifiers modifiers, const char *text,
                         size_t length)
{
    if (length >= modifiers.width) {
        add_piece(plan, text, length);
    } else if (modifiers.flag == '-') {
        add_piece(plan, text, length);
        add_piece(plan, spaces, modifiers.width - length);
    } else {
        add_piece(plan, modifiers.flag == '0' ? zeros : spaces, modifiers.width - length);
        add_piece(plan, text, length);
    }
}

PLAN_STEP void add_digits(struct plan *plan, struct modifiers modifiers, const char *digits)
{
    add_field(plan, modifiers, digits, (size_t)(plan->digits_end - digits));
}

PLAN_STEP void add_signed(struct plan *plan, struct modifiers modifiers, int64_t value)
{
    const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    char *digits = tn_decimal_digits(plan->digits_end, magnitude);
    if (value < 0 && modifiers.flag == '0' && modifiers.width > 0) {
        add_piece(plan, "-", 1);
        modifiers.width--;
    } else if (value < 0) {
        *--digits = '-';
    }
    add_digits(plan, modifiers, digits);
}

/* NOLINTBEGIN(bugprone-branch-clone): the branches differ in the type that they read. */
PLAN_STEP int64_t next_signed(va_list *arguments, enum integer_type type)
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

PLAN_STEP uint64_t next_unsigned(va_list *arguments, enum integer_type type)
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
PLAN_STEP bool add_conversion(struct plan *plan, char letter, struct modifiers modifiers,
                              va_list *arguments)
{
    const bool suits_text = modifiers.type == PLAIN_INT && modifiers.flag != '0';
    if (letter == 's') {
        const char *const text = suits_text ? va_arg(*arguments, const char *) : NULL;
        if (TARN_UNLIKELY(!text))
            return false;
        add_field(plan, modifiers, text,
                  modifiers.precision < 0 ? strlen(text)
                                          : strnlen(text, (size_t)modifiers.precision));
        return true;
    }
    if (modifiers.precision >= 0)
        return false;
    if (letter == 'd' || letter == 'i') {
        add_signed(plan, modifiers, next_signed(arguments, modifiers.type));
    } else if (letter == 'u') {
        const uint64_t value = next_unsigned(arguments, modifiers.type);
        add_digits(plan, modifiers, tn_decimal_digits(plan->digits_end, value));
    } else if (letter == 'x' || letter == 'X') {
        const char *const alphabet = letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
        const uint64_t value = next_unsigned(arguments, modifiers.type);
        add_digits(plan, modifiers, tn_hex_digits(plan->digits_end, value, alphabet));
    } else if (letter == 'c' && suits_text) {
        plan->digits_end[-1] = (char)va_arg(*arguments, int);
        add_digits(plan, modifiers, plan->digits_end - 1);
    } else {
        return false;
    }
    return true;
}

/* Stops before a digit that could overflow, which then stands where the letter should. */
PLAN_STEP int read_number(const char **format)
{
    int number = 0;
    while (**format >= '0' && **format <= '9' && number < INT_MAX / DECIMAL_BASE)
        number = number * DECIMAL_BASE + (*(*format)++ - '0');
    return number;
}

PLAN_STEP bool skip(const char **format, char expected)
{
    if (**format != expected)
        return false;
    ++*format;
    return true;
}

PLAN_STEP struct modifiers read_modifiers(const char **format, va_list *arguments)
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

/* Adds the conversion that follows a %. Returns the rest of the format, or NULL to give up. */
PLAN_STEP const char *add_directive(struct plan *plan, const char *format, va_list *arguments)
{
    if (TARN_LIKELY(add_conversion(plan, *format, (struct modifiers){.precision = -1}, arguments)))
        return format + 1;
    if (*format == '%') {
        add_piece(plan, format, 1);
        return format + 1;
    }
    /* A NULL string has been read already, and libc chooses its text. */
    if (*format == 's')
        return NULL;
    const struct modifiers modifiers = read_modifiers(&format, arguments);
    if (modifiers.width > MAX_WIDTH || !add_conversion(plan, *format, modifiers, arguments))
        return NULL;
    return format + 1;
}

/* Adds any text up to the next % or the end, and returns that place. */
PLAN_STEP const char *add_literal(struct plan *plan, const char *format)
{
    if (*format == '%' || *format == '\0')
        return format;
    const char *end = format + 1;
    for (; *end != '%' && *end != '\0'; end++) {
        if (end - format == SHORT_LITERAL_BYTES) {
            end = strchrnul(end, '%');
            break;
        }
    }
    add_piece(plan, format, (size_t)(end - format));
    return end;
}

/* Returns false, with the pool untouched, if the format is one for libc. Otherwise `result` is the
 * text, or NULL with errno set. */
PLAN_STEP bool format_common(tarn_pool *pool, const char *format, va_list *arguments, char **result)
{
    struct tn_piece pieces[MAX_CONVERSIONS * PIECES_PER_CONVERSION + 1];
    char digits[MAX_CONVERSIONS * TN_DIGITS_BYTES];
    struct plan plan = {.end = pieces, .digits_end = digits};

    while (TARN_LIKELY(format)) {
        format = add_literal(&plan, format);
        if (*format == '\0') {
            if (TARN_UNLIKELY(plan.length > INT_MAX))
                return false;
            *result = tn_pieces_join(pool, pieces, plan.end, (size_t)plan.length);
            return true;
        }
        if (TARN_UNLIKELY(plan.digits_end == digits + sizeof digits))
            return false;
        plan.digits_end += TN_DIGITS_BYTES;
        format = add_directive(&plan, format + 1, arguments);
    }
    return false;
}

__attribute__((noinline, format(printf, 2, 0))) static char *
format_with_libc(tarn_pool *pool, const char *format, va_list arguments)
{
    if (!format) {
        errno = EINVAL;
        return NULL;
    }
    const int caller_errno = errno;
    char buffer[LIBC_BUFFER_BYTES];
    va_list first_pass;
    va_copy(first_pass, arguments);
    const int length = vsnprintf(buffer, sizeof buffer, format, first_pass);
    va_end(first_pass);
    if (length < 0)
        return NULL;
    if (length < LIBC_BUFFER_BYTES)
        return tn_string_copy(pool, buffer, (size_t)length);

    const size_t size = (size_t)length + 1;
    char *const text = tarn_alloc_aligned(pool, size, 1);
    if (!text)
        return NULL;
    errno = caller_errno; /* for %m */
    if (vsnprintf(text, size, format, arguments) >= 0)
        return text;
    const int cause = errno;
    tarn_free(pool, text, size);
    errno = cause;
    return NULL;
}

char *tarn_vsprintf(tarn_pool *pool, const char *format, va_list arguments)
{
    char *text;
    va_list copy;
    va_copy(copy, arguments);
    const bool is_done = format_common(pool, format, &copy, &text);
    va_end(copy);
    return is_done ? text : format_with_libc(pool, format, arguments);
}

/* Not a call to tarn_vsprintf: copying a list that was just started stalls the processor. */
char *tarn_sprintf(tarn_pool *pool, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const bool is_done = format_common(pool, format, &arguments, &text);
    va_end(arguments);
    if (TARN_LIKELY(is_done))
        return text;
    va_start(arguments, format);
    text = format_with_libc(pool, format, arguments);
    va_end(arguments);
    return text;
}
