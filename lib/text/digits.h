/* Integers as text. The digits are counted first, so that they can be written in place. */
#ifndef TN_TEXT_DIGITS_H
#define TN_TEXT_DIGITS_H

#include <limits.h>
#include <stdint.h>
#include <string.h>

enum { TN_DECIMAL_BASE = 10, TN_HEX_DIGIT_BITS = 4 };

/* Zero counts as one bit. */
static inline unsigned tn_significant_bits(uint64_t value)
{
    return sizeof value * CHAR_BIT - (unsigned)__builtin_clzll(value | 1);
}

static inline size_t tn_decimal_length(uint64_t value)
{
    /* log10(2) as a fraction, close enough for 64 bits. */
    enum { LOG_NUMERATOR = 1233, LOG_DENOMINATOR = 4096 };
#define TN_FIVE_POWERS(first) (first), 10 * (first), 100 * (first), 1000 * (first), 10000 * (first)
    static const uint64_t powers_of_ten[] = {
        TN_FIVE_POWERS(UINT64_C(1)), TN_FIVE_POWERS(UINT64_C(100000)),
        TN_FIVE_POWERS(UINT64_C(10000000000)), TN_FIVE_POWERS(UINT64_C(1000000000000000))};
    const size_t at_least = tn_significant_bits(value) * LOG_NUMERATOR / LOG_DENOMINATOR;
    return at_least + ((value | 1) >= powers_of_ten[at_least]);
}

/* Writes the digits that end at `end`, two at a time. */
static inline void tn_write_decimal(char *end, uint64_t value)
{
    enum { PAIR_BASE = TN_DECIMAL_BASE * TN_DECIMAL_BASE };
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; value >= PAIR_BASE; value /= PAIR_BASE) {
        end -= 2;
        memcpy(end, pairs + 2 * (value % PAIR_BASE), 2);
    }
    /* A single digit is written twice, which is cheaper than a branch that cannot be predicted. */
    end[value >= TN_DECIMAL_BASE ? -2 : -1] = pairs[2 * value];
    end[-1] = pairs[2 * value + 1];
}

static inline size_t tn_hex_length(uint64_t value)
{
    return (tn_significant_bits(value) + TN_HEX_DIGIT_BITS - 1) / TN_HEX_DIGIT_BITS;
}

/* Writes the digits that end at `end`; `alphabet` has all sixteen. */
static inline void tn_write_hex(char *end, uint64_t value, const char *alphabet)
{
    do {
        *--end = alphabet[value % (1U << TN_HEX_DIGIT_BITS)];
        value >>= TN_HEX_DIGIT_BITS;
    } while (value != 0);
}

#endif
