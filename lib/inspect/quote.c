#include "inspect/quote.h"

#include <stdint.h>

enum {
    ASCII_END = 0x80,
    TAIL_MASK = 0xC0,
    TAIL_MARK = 0x80,
    TAIL_BITS = 6,
    MAX_CHARACTER_BYTES = 4,
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    LAST_CODE_POINT = 0x10FFFF,
    REPLACEMENT_CHARACTER = 0xFFFD
};

struct character {
    uint32_t code_point; /* the replacement character for a byte that is not UTF-8 */
    unsigned length;
    bool is_valid;
};

static struct character decode(const unsigned char *text)
{
    static const uint32_t least_by_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const struct character invalid = {REPLACEMENT_CHARACTER, 1, false};
    if (*text < ASCII_END)
        return (struct character){*text, 1, true};
    unsigned length = 0;
    while (*text & ASCII_END >> length)
        length++;
    if (length < 2 || length > MAX_CHARACTER_BYTES)
        return invalid;
    uint32_t code_point = *text & (ASCII_END - 1U) >> length;
    for (unsigned i = 1; i < length; i++) {
        if ((text[i] & TAIL_MASK) != TAIL_MARK)
            return invalid;
        code_point = code_point << TAIL_BITS | (uint32_t)(text[i] - TAIL_MARK);
    }
    if (code_point < least_by_length[length] || code_point > LAST_CODE_POINT ||
        (code_point >= FIRST_SURROGATE && code_point <= LAST_SURROGATE))
        return invalid;
    return (struct character){code_point, length, true};
}

static bool is_control(uint32_t code_point)
{
    static const struct range {
        uint32_t first;
        uint32_t last;
    } ranges[] = {
        {0x00, 0x1F},     /* C0 */
        {0x7F, 0x9F},     /* delete, and C1 */
        {0x061C, 0x061C}, /* the Arabic letter mark */
        {0x200E, 0x200F}, /* direction marks */
        {0x2028, 0x202E}, /* line and paragraph separators, embeddings and overrides */
        {0x2066, 0x2069}, /* isolates */
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (code_point >= ranges[i].first && code_point <= ranges[i].last)
            return true;
    return false;
}

void tn_quote(struct tn_report *report, const char *text, tarn_dump_format format)
{
    const bool is_nested = format == TARN_DUMP_PROMETHEUS;
    const bool is_in_path = is_nested || format == TARN_DUMP_FOLDED;
    const char *const quote = is_nested ? "\\\"" : "\"";
    const char *const backslash = is_nested ? "\\\\" : "\\";
    tn_report_put(report, quote);
    while (*text) {
        const struct character character = decode((const unsigned char *)text);
        if (*text == '"' || *text == '\\')
            tn_report_print(report, "%s%s", backslash, *text == '"' ? quote : backslash);
        else if (character.is_valid && !is_control(character.code_point) &&
                 !(is_in_path && *text == ';'))
            tn_report_write(report, text, character.length);
        else if (format == TARN_DUMP_JSON)
            tn_report_print(report, "\\u%04x", (unsigned)character.code_point);
        else
            for (unsigned i = 0; i < character.length; i++)
                tn_report_print(report, "%sx%02x", backslash, (unsigned char)text[i]);
        text += character.length;
    }
    tn_report_put(report, quote);
}
