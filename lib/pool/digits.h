/* Integers as text. Each function writes backward from `end`, may use all TN_DIGITS_BYTES before
 * it, and returns the first digit. A byte before that is always left for a sign. */
#ifndef TN_POOL_DIGITS_H
#define TN_POOL_DIGITS_H

#include <endian.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

enum {
    /* Three groups of eight hold the twenty digits of 2^64, and a sign. */
    TN_DIGITS_BYTES = 24,
    TN_GROUP_DIGITS = 8,
    TN_GROUP_BASE = 100000000,
};

/* Splits each lane of `lanes` into a quotient, in its low `half_bits`, and a remainder above. */
static inline uint64_t tn_split_lanes(uint64_t lanes, uint64_t quotients, uint64_t divisor,
                                      unsigned half_bits)
{
    return quotients | (lanes - quotients * divisor) << half_bits;
}

/* Returns the eight digits of a number below TN_GROUP_BASE, one a byte, with the first in the
 * lowest. Lanes are divided all at once, by reciprocals that are exact below 10,000 and below 100.
 */
static inline uint64_t tn_decimal_group(uint32_t value)
{
    enum { MYRIAD = 10000, HUNDRED = 100, TEN = 10 };
    enum { HUNDREDTH = 10486, HUNDREDTH_BITS = 20, TENTH = 103, TENTH_BITS = 10 };
    const uint64_t hundreds_mask = UINT64_C(0x0000007f0000007f);
    const uint64_t tens_mask = UINT64_C(0x000f000f000f000f);

    const uint64_t fours = tn_split_lanes(value, value / MYRIAD, MYRIAD, 4 * CHAR_BIT);
    const uint64_t hundreds = (fours * HUNDREDTH >> HUNDREDTH_BITS) & hundreds_mask;
    const uint64_t twos = tn_split_lanes(fours, hundreds, HUNDRED, 2 * CHAR_BIT);
    const uint64_t tens = (twos * TENTH >> TENTH_BITS) & tens_mask;
    return tn_split_lanes(twos, tens, TEN, CHAR_BIT);
}

/* One wide store, so that the loads that copy the digits need not wait for narrow ones. */
static inline char *tn_store_group(char *end, uint64_t group)
{
    const uint64_t zero_in_each_byte = UINT64_MAX / UCHAR_MAX * '0';
    const uint64_t text = htole64(group | zero_in_each_byte);
    return memcpy(end - TN_GROUP_DIGITS, &text, sizeof text);
}

static inline char *tn_decimal_digits(char *end, uint64_t value)
{
    for (; value >= TN_GROUP_BASE; value /= TN_GROUP_BASE)
        end = tn_store_group(end, tn_decimal_group((uint32_t)(value % TN_GROUP_BASE)));
    const uint64_t group = tn_decimal_group((uint32_t)value);
    /* The last digit stays, also when it is a zero. */
    const uint64_t last_digit = UINT64_C(1) << (TN_GROUP_DIGITS - 1) * CHAR_BIT;
    const unsigned leading_zeros = (unsigned)__builtin_ctzll(group | last_digit) / CHAR_BIT;
    return tn_store_group(end, group) + leading_zeros;
}

/* `alphabet` has the sixteen digits. */
static inline char *tn_hex_digits(char *end, uint64_t value, const char *alphabet)
{
    enum { BASE = 16 };
    do {
        *--end = alphabet[value % BASE];
        value /= BASE;
    } while (value != 0);
    return end;
}

#endif
