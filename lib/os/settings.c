/* Parses sizes and switches as people type them, and explains the ones that it refuses. */
#include "os/settings.h"

#include "os/message.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    DECIMAL_BASE = 10,
    /* Each unit is 2^10 of the one before. */
    UNIT_STEP_BITS = 10,
    /* Enough to recognise a value; a longer one is cut. */
    SHOWN_VALUE_BYTES = 64,
};

/* A part of a string: [start, end). */
struct range {
    const char *start;
    const char *end;
};

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_empty(struct range range)
{
    return range.start == range.end;
}

static struct range without_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    const char *end = text + strlen(text);
    while (end > text && is_blank(end[-1]))
        end--;
    return (struct range){text, end};
}

/* Tells whether `range` is the lower-case `word`, in any case. */
static bool spells(struct range range, const char *word)
{
    for (const char *at = range.start; at < range.end; at++, word++)
        if (lower_case(*at) != *word)
            return false;
    return *word == '\0';
}

static struct range leading_digits(const char *text)
{
    return (struct range){text, text + strspn(text, "0123456789")};
}

/* Returns the bytes in a unit, or 0 if it is none. */
static uint64_t unit_bytes(struct range unit)
{
    static const char prefixes[] = "kmgtpe";
    if (is_empty(unit) || spells(unit, "b") || spells(unit, "byte") || spells(unit, "bytes"))
        return 1;
    const char *const prefix = strchr(prefixes, lower_case(*unit.start++));
    if (!prefix ||
        !(is_empty(unit) || spells(unit, "b") || spells(unit, "i") || spells(unit, "ib")))
        return 0;
    return UINT64_C(1) << (UNIT_STEP_BITS * (prefix - prefixes + 1));
}

/* Computes whole.fraction times `unit`, exactly and rounded down. False if that overflows. */
static bool scale(struct range whole, struct range fraction, uint64_t unit, size_t *bytes)
{
    size_t total = 0;
    for (const char *digit = whole.start; digit < whole.end; digit++)
        if (ckd_mul(&total, total, DECIMAL_BASE) || ckd_add(&total, total, *digit - '0'))
            return false;
    /* Stays below ten units, which fits since the largest unit is 2^60. */
    uint64_t part = 0;
    for (const char *digit = fraction.end; digit > fraction.start; digit--)
        part = ((uint64_t)(digit[-1] - '0') * unit + part) / DECIMAL_BASE;
    if (ckd_mul(&total, total, unit) || ckd_add(&total, total, part))
        return false;
    *bytes = total;
    return true;
}

const char *tn_parse_size(const char *text, size_t *bytes)
{
    const struct range value = without_blanks(text);
    if (spells(value, "unlimited")) {
        *bytes = SIZE_MAX;
        return nullptr;
    }
    if (*value.start == '-')
        return "a size cannot be negative";
    const struct range whole = leading_digits(value.start + (*value.start == '+'));
    const struct range fraction = leading_digits(whole.end + (*whole.end == '.'));
    if (is_empty(whole) && is_empty(fraction))
        return "expected a size such as 65536, 64M or 1.5GiB, or unlimited";
    const uint64_t unit = unit_bytes(without_blanks(fraction.end));
    if (unit == 0)
        return "the number must be followed by nothing, or by a unit such as K, MB or GiB";
    /* "64.000" may well mean 64,000. */
    if (unit == 1 && !is_empty(fraction))
        return "a fraction needs a unit such as K, MB or GiB";
    return scale(whole, fraction, unit, bytes) ? nullptr : "the size is too large";
}

bool tn_parse_switch(const char *text, bool *on)
{
    static const struct switch_words {
        const char *on;
        const char *off;
    } words[] = {{"1", "0"}, {"on", "off"}, {"true", "false"}, {"yes", "no"}};
    const struct range value = without_blanks(text);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const bool is_on = spells(value, words[i].on);
        if (is_on || spells(value, words[i].off)) {
            *on = is_on;
            return true;
        }
    }
    return false;
}

static void complain(const char *name, const char *value, const char *cause)
{
    struct tn_message message = {.length = 0};
    tn_message_format(&message, "tarn: ignoring %s=\"", name);
    tn_message_escape(&message, value, SHOWN_VALUE_BYTES);
    tn_message_format(&message, "\"%s: %s", value[strnlen(value, SHOWN_VALUE_BYTES)] ? "..." : "",
                      cause);
    tn_message_send(&message);
}

const char *tn_setting_text(const char *name)
{
    const char *const value = secure_getenv(name);
    return value && *value ? value : nullptr;
}

bool tn_setting_size(const char *name, size_t *bytes)
{
    const char *const value = tn_setting_text(name);
    if (!value)
        return false;
    const char *const cause = tn_parse_size(value, bytes);
    if (cause)
        complain(name, value, cause);
    return !cause;
}

bool tn_setting_switch(const char *name, bool *on)
{
    const char *const value = tn_setting_text(name);
    if (!value)
        return false;
    if (tn_parse_switch(value, on))
        return true;
    complain(name, value, "expected 1 or 0, on or off, true or false, yes or no");
    return false;
}
