#include "heap/lookup.h"

#include "heap/page_map.h"

static atomic_size_t pins; /* any thread */
static TN_THREAD_LOCAL atomic_size_t own_pins;

/* A span as it was at one moment while it was handed out. */
struct sighting {
    struct tn_span *span;
    uintptr_t first_page;
    enum tn_span_state state;
    unsigned size_class;
};

/* Every hand-out has its own serial, so the same serial and state before and after the other loads
 * show that they all belong to one. */
TN_FAST bool sight(struct tn_span *span, uintptr_t page, struct sighting *seen)
{
    if (!span)
        return false;
    const uint32_t serial = span->serial;
    seen->span = span;
    seen->state = span->state;
    seen->first_page = span->first_page;
    seen->size_class = span->size_class;
    return (seen->state == TN_SPAN_WHOLE || seen->state == TN_SPAN_CUT) &&
           page - seen->first_page < span->pages && span->state == seen->state &&
           span->serial == serial;
}

TN_FAST bool look_up(const void *address, struct sighting *seen)
{
    const uintptr_t page = tn_page_of(address);
    return sight(tn_page_map_get(page), page, seen) ||
           sight(tn_page_map_get_coarse(page), page, seen);
}

struct tn_span *tn_pages_span_of(const void *address)
{
    struct sighting seen;
    return look_up(address, &seen) ? seen.span : nullptr;
}

struct tn_block *tn_pages_block_of(const void *address)
{
    struct sighting seen;
    if (!look_up(address, &seen))
        return nullptr;
    char *const span_start = (char *)(seen.first_page << TN_PAGE_SHIFT);
    if (seen.state == TN_SPAN_WHOLE)
        return (void *)span_start;
    const unsigned block_bytes = tn_class_bytes[seen.size_class];
    const unsigned offset = (unsigned)((uintptr_t)address % TN_PAGE_BYTES);
    const unsigned start = offset - offset % block_bytes;
    return start + block_bytes <= TN_PAGE_BYTES ? (void *)(span_start + start) : nullptr;
}

void tn_pages_pin(void)
{
    TN_ADD(own_pins, 1);
    pins++;
}

void tn_pages_unpin(void)
{
    pins--;
    TN_SUBTRACT(own_pins, 1);
}

void tn_pages_after_fork_in_child(void)
{
    pins = TN_LOAD(own_pins);
}

bool tn_pages_are_pinned(void)
{
    /* Unlike a load, this publishes the caller's earlier stores to whoever pins next. */
    return atomic_fetch_add(&pins, 0) != 0;
}
