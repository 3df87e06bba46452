/* libFuzzer target: the settings parser against regular expressions and floating point. */
#include "os/settings.h"
#include "fuzz/target.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#define WORD(pattern) "^[[:space:]]*(" pattern ")[[:space:]]*$"
#define WHOLE_BYTES "[0-9]+\\.?[[:space:]]*(b|bytes?)?"
#define WITH_UNIT "([0-9]+\\.?[0-9]*|\\.[0-9]+)[[:space:]]*[kmgtpe]i?b?"

enum pattern { SIZE, UNLIMITED, ON, OFF, PATTERNS };

static bool matches(enum pattern pattern, const char *text)
{
    static const char *const sources[PATTERNS] = {
        [SIZE] = WORD("\\+?(" WHOLE_BYTES "|" WITH_UNIT ")"),
        [UNLIMITED] = WORD("unlimited"),
        [ON] = WORD("1|on|true|yes"),
        [OFF] = WORD("0|off|false|no"),
    };
    static regex_t compiled[PATTERNS];
    static bool is_compiled[PATTERNS];
    if (!is_compiled[pattern]) {
        const int flags = REG_EXTENDED | REG_ICASE | REG_NOSUB;
        require(regcomp(&compiled[pattern], sources[pattern], flags) == 0, sources[pattern]);
        is_compiled[pattern] = true;
    }
    return regexec(&compiled[pattern], text, 0, nullptr, 0) == 0;
}

static double approximate_bytes(const char *size)
{
    enum { UNIT_STEP_BITS = 10 };
    static const char prefixes[] = "kmgtpe";
    char *unit;
    const double number = strtod(size, &unit);
    unit += strspn(unit, " \t\n\v\f\r");
    const char *const prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : nullptr;
    return ldexp(number, prefix ? UNIT_STEP_BITS * (int)(prefix - prefixes + 1) : 0);
}

static void check_size(const char *text)
{
    const double rounding_error = 1e-15;
    size_t bytes = 0;
    const bool is_size = tn_parse_size(text, &bytes) == nullptr;
    if (matches(UNLIMITED, text)) {
        require(is_size && bytes == SIZE_MAX, text);
    } else if (!matches(SIZE, text)) {
        require(!is_size && bytes == 0, text);
    } else if (is_size) {
        const double expected = approximate_bytes(text);
        require(fabs((double)bytes - expected) <= 1 + (double)bytes * rounding_error, text);
    } else {
        require(approximate_bytes(text) >= (double)SIZE_MAX, text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *const text = strndup((const char *)bytes, size);
    require(text != nullptr, "no memory");
    check_size(text);
    bool on = false;
    const bool is_switch = tn_parse_switch(text, &on);
    require(on == matches(ON, text) && is_switch == (on || matches(OFF, text)), text);
    free(text);
    return 0;
}
