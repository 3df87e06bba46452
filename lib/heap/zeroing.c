#include "heap/zeroing.h"

#include "heap/block.h"
#include "os/os.h"
#include "os/poison.h"

#include <string.h>

/* Reading a page that is not resident costs a fault, though no memory. So the search for written
 * pages passes only this many blank ones at first, and a few more for each that it finds. */
enum { FIRST_BLANK_PAGES = 8, BLANK_PAGES_PER_WRITTEN = 3 };

static bool is_blank(const char *start, size_t bytes)
{
    return start[0] == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

/* Writing a page is many times as fast as faulting it in again. This zeroes the written pages for
 * as long as they lie densely, and returns where it stopped. */
static char *rewrite_while_dense(char *start, const char *end)
{
    tn_poison_allow(start, (size_t)(end - start)); /* the last user may have left unset values */
    for (size_t blanks_left = FIRST_BLANK_PAGES; start < end && blanks_left > 0;) {
        const size_t bytes =
            tn_min((size_t)(end - start), TN_PAGE_BYTES - (uintptr_t)start % TN_PAGE_BYTES);
        if (is_blank(start, bytes)) {
            blanks_left--;
        } else {
            memset(start, 0, bytes);
            blanks_left += BLANK_PAGES_PER_WRITTEN;
        }
        start += bytes;
    }
    return start;
}

void tn_zero(char *start, size_t bytes)
{
    const char *const end = start + bytes;
    if (bytes > TN_MAX_WRITTEN_BYTES && bytes <= TN_MAX_REWRITTEN_BYTES)
        start = rewrite_while_dense(start, end);
    const size_t left_bytes = (size_t)(end - start);
    if (bytes <= TN_MAX_WRITTEN_BYTES || (left_bytes > 0 && !tn_os_zero(start, left_bytes)))
        memset(start, 0, left_bytes);
}
