/* A span is a run of pages in one state. Spans tile all mapped memory. */
#ifndef TN_HEAP_SPAN_H
#define TN_HEAP_SPAN_H

#include "heap/block.h"
#include "os/list.h"

enum tn_span_state {
    TN_SPAN_UNUSED,   /* the record describes nothing */
    TN_SPAN_WHOLE,    /* handed out as one block */
    TN_SPAN_CUT,      /* cut into blocks of one class */
    TN_SPAN_FREE,     /* free and resident */
    TN_SPAN_MOVING,   /* being released or filled, outside the lock */
    TN_SPAN_RETURNED, /* free and with the kernel */
};

/* The page heap's lock guards a span. While it is handed out, its extent, state and class do not
 * change, so its holder may read them; the class's lock guards the rest of a cut span. */
struct tn_span {
    union {
        struct tn_link link;       /* in a list */
        struct tn_span *branch[2]; /* in the ordered set: lesser, greater */
    };
    uintptr_t first_page;
    size_t pages;
    struct tn_block *unused_blocks; /* of a cut span */
    uint16_t used_blocks;           /* of a cut span */
    uint8_t size_class;             /* of a cut span */
    uint8_t state;                  /* enum tn_span_state */
};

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

#endif
