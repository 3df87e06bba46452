/* A span is a run of pages in one state. Spans tile all mapped memory. */
#ifndef TN_HEAP_SPAN_H
#define TN_HEAP_SPAN_H

#include "heap/block.h"
#include "os/list.h"
#include "os/os.h"

constexpr size_t TN_HUGE_PAGE_PAGES = TN_HUGE_PAGE_BYTES >> TN_PAGE_SHIFT;

/* The states from TN_SPAN_FREE on are those of free memory, and each has a shelf. */
enum tn_span_state {
    TN_SPAN_UNUSED,   /* the record describes nothing that is in the books */
    TN_SPAN_WHOLE,    /* handed out as one block */
    TN_SPAN_CUT,      /* cut into blocks of one class */
    TN_SPAN_MOVING,   /* being released or filled, outside the lock */
    TN_SPAN_FREE,     /* dirty: resident, and the kernel must preserve it */
    TN_SPAN_RECENT,   /* dirty, and left unjoined for the next request of its length */
    TN_SPAN_STUCK,    /* dirty, and the kernel has refused to take it */
    TN_SPAN_LAZY,     /* resident until the kernel wants it; each page is as it was, or zero */
    TN_SPAN_RETURNED, /* with the kernel, and reads as zero */
};

/* The page heap's lock guards a span. While it is handed out, its state and class do not change and
 * only its holder resizes it; the class's lock guards the rest of a cut span. Any thread may read
 * the atomic fields at any time. */
struct tn_span {
    union {
        struct tn_link link;       /* in a list */
        struct tn_span *branch[2]; /* in the ordered set: lesser, greater */
    };
    _Atomic uintptr_t first_page;
    _Atomic size_t pages;
    struct tn_block *unused_blocks; /* of a cut span, at first NULL */
    uint16_t used_blocks;           /* of a cut span, at first 0 */
    _Atomic uint8_t size_class;     /* of a cut span, whose taker sets it */
    _Atomic uint8_t state;          /* enum tn_span_state */
    _Atomic uint32_t serial;        /* differs from one hand-out to the next */
};

static inline void tn_span_place(struct tn_span *span, uintptr_t first_page, size_t pages)
{
    atomic_store_explicit(&span->first_page, first_page, memory_order_release);
    atomic_store_explicit(&span->pages, pages, memory_order_release);
}

static inline void tn_span_mark(struct tn_span *span, enum tn_span_state state)
{
    atomic_store_explicit(&span->state, (uint8_t)state, memory_order_release);
}

/* The page after the span's last. */
static inline uintptr_t tn_span_end(const struct tn_span *span)
{
    return span->first_page + span->pages;
}

static inline char *tn_span_start(const struct tn_span *span)
{
    return (char *)(span->first_page << TN_PAGE_SHIFT);
}

static inline size_t tn_span_bytes(const struct tn_span *span)
{
    return span->pages << TN_PAGE_SHIFT;
}

static inline uintptr_t tn_page_of(const void *address)
{
    return (uintptr_t)address >> TN_PAGE_SHIFT;
}

static inline size_t tn_pages_per_kernel_page(void)
{
    return tn_os_page_bytes() >> TN_PAGE_SHIFT;
}

#endif
