#include "inspect/source.h"

#include "os/peek.h"
#include "pool/siblings.h"

#include <sys/mman.h>

enum { PAGES_PER_QUERY = 1024 };

static bool lies_in(uintptr_t address, size_t bytes, const void *object, size_t object_bytes)
{
    return bytes <= object_bytes && address - (uintptr_t)object <= object_bytes - bytes;
}

static bool is_readable(uintptr_t address, size_t bytes)
{
    if (address % TN_PAGE_BYTES + bytes <= TN_PAGE_BYTES && tn_pages_span_of((void *)address))
        return true;
    return lies_in(address, bytes, &tn_world, sizeof tn_world) ||
           lies_in(address, bytes, tn_extra_of(&tn_world), sizeof(struct tn_extra)) ||
           lies_in(address, bytes, tn_lanes_of(&tn_world), sizeof(struct tn_lanes));
}

static bool read_own(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    (void)source;
    if (address % sizeof address != 0 || !is_readable(address, bytes))
        return false;
    tn_peek(to, (const void *)address, bytes);
    return true;
}

static size_t own_resident_bytes(struct tn_source *source, uintptr_t start, size_t bytes)
{
    (void)source;
    const size_t page_bytes = (size_t)getpagesize();
    const uintptr_t end = start + bytes;
    size_t resident_bytes = 0;
    for (uintptr_t next = start; next < end;) {
        unsigned char states[PAGES_PER_QUERY];
        const uintptr_t first = tn_round_down(next, page_bytes);
        const size_t length = tn_min(end - first, PAGES_PER_QUERY * page_bytes);
        const bool is_known = mincore((void *)first, length, states) == 0;
        for (size_t page = 0; next < first + length; page++) {
            const uintptr_t page_end = tn_min(first + (page + 1) * page_bytes, end);
            resident_bytes += !is_known || states[page] & 1 ? page_end - next : 0;
            next = page_end;
        }
    }
    return resident_bytes;
}

static void describe_own_site(struct tn_source *source, uintptr_t site,
                              char text[static TN_SITE_TEXT_BYTES])
{
    (void)source;
    tn_site_describe((const void *)site, text);
}

struct tn_source tn_own_source = {
    .read = read_own, .resident_bytes = own_resident_bytes, .describe_site = describe_own_site};
