#include "check/pattern.h"

#include "check/watch_state.h"
#include "os/poison.h"

/* Only so much of a range is filled, or large blocks would be slow and become resident. */
static constexpr size_t MAX_FILL_BYTES = 64 * TN_KIB;

void tn_pattern_fill(char *start, size_t bytes, int pattern)
{
    if (tn_watch_uses_patterns())
        memset(start, pattern, tn_min(bytes, MAX_FILL_BYTES));
}

const char *tn_pattern_find_change(const char *start, size_t bytes, int pattern)
{
    bytes = tn_min(bytes, MAX_FILL_BYTES);
    if (!tn_watch_uses_patterns() || bytes == 0 ||
        (*start == (char)pattern && memcmp(start, start + 1, bytes - 1) == 0))
        return nullptr;
    while (*start == (char)pattern)
        start++;
    return start;
}

void tn_pattern_make_dead(char *start, size_t bytes)
{
    tn_poison_forget_pointers(start, bytes);
    if (tn_watch_uses_patterns()) {
        tn_poison_allow(start, tn_min(bytes, MAX_FILL_BYTES));
        tn_pattern_fill(start, bytes, TN_DEAD_BYTE);
    }
    tn_poison_forbid(start, bytes);
}

void tn_pattern_make_junk(char *start, size_t bytes)
{
    tn_poison_allow(start, bytes);
    tn_pattern_fill(start, bytes, TN_JUNK_BYTE);
    tn_poison_mark_unset(start, bytes);
}
