#include "heap/page_map.h"

#include "os/os.h"

/* Three such levels over 4 KiB pages cover 48 bits, which is all that Linux maps unless asked. */
enum {
    LEVEL_BITS = 12,
    LEVEL_ENTRIES = 1 << LEVEL_BITS,
    MIDDLE_PAGES = LEVEL_ENTRIES * LEVEL_ENTRIES
};

struct leaf {
    struct tn_span *_Atomic spans[LEVEL_ENTRIES];
};

struct middle {
    void *_Atomic leaves[LEVEL_ENTRIES];
    struct tn_span *_Atomic coarse_spans[MIDDLE_PAGES / TN_HUGE_PAGE_PAGES];
};

/* Any thread may fill an empty entry that leads to a level. It then never changes. */
static void *_Atomic middles[LEVEL_ENTRIES] TN_TABLE;

TN_FAST struct middle *middle_of(uintptr_t page)
{
    const uintptr_t index = page / MIDDLE_PAGES;
    return index < LEVEL_ENTRIES ? middles[index] : nullptr;
}

TN_FAST void *_Atomic *leaf_entry(struct middle *middle, uintptr_t page)
{
    return &middle->leaves[page / LEVEL_ENTRIES % LEVEL_ENTRIES];
}

TN_FAST struct leaf *leaf_of(uintptr_t page)
{
    struct middle *const middle = middle_of(page);
    return middle ? *leaf_entry(middle, page) : nullptr;
}

/* The entry of a page that there is room for. */
TN_FAST struct tn_span *_Atomic *entry_of(uintptr_t page)
{
    struct leaf *const leaf = *leaf_entry(middles[page / MIDDLE_PAGES], page);
    return &leaf->spans[page % LEVEL_ENTRIES];
}

static struct tn_span *_Atomic *coarse_entry(struct middle *middle, uintptr_t page)
{
    return &middle->coarse_spans[page % MIDDLE_PAGES / TN_HUGE_PAGE_PAGES];
}

/* How many pages of [page, end) share the leaf of `page`. */
static size_t run_in_leaf(uintptr_t page, uintptr_t end)
{
    return tn_min(end - page, LEVEL_ENTRIES - page % LEVEL_ENTRIES);
}

static bool map_stock(struct tn_page_map_stock *stock, size_t bytes)
{
    bytes = tn_round_up(bytes, tn_os_page_bytes());
    stock->next = tn_os_map(bytes, 1);
    stock->end = stock->next ? stock->next + bytes : nullptr;
    return stock->next != nullptr;
}

bool tn_page_map_stock_up(struct tn_page_map_stock *stock, size_t pages)
{
    /* A range may stick out into one more leaf and middle at either end. */
    return map_stock(stock, (pages / LEVEL_ENTRIES + 2) * sizeof(struct leaf) +
                                (pages / MIDDLE_PAGES + 2) * sizeof(struct middle));
}

static void fill_if_empty(void *_Atomic *entry, struct tn_page_map_stock *stock, size_t bytes)
{
    void *empty = nullptr;
    if (!*entry && atomic_compare_exchange_strong(entry, &empty, stock->next))
        stock->next += bytes;
}

void tn_page_map_reserve_from(struct tn_page_map_stock *stock, uintptr_t first_page, size_t pages)
{
    const uintptr_t end = first_page + pages;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end)) {
        void *_Atomic *const middle = &middles[page / MIDDLE_PAGES];
        fill_if_empty(middle, stock, sizeof(struct middle));
        fill_if_empty(leaf_entry(*middle, page), stock, sizeof(struct leaf));
    }
    char *const rest = (char *)tn_round_up((uintptr_t)stock->next, tn_os_page_bytes());
    if (rest < stock->end)
        tn_os_unmap(rest, (size_t)(stock->end - rest));
}

bool tn_page_map_reserve(uintptr_t first_page, size_t pages)
{
    const uintptr_t end = first_page + pages;
    if ((end - 1) / MIDDLE_PAGES >= LEVEL_ENTRIES)
        return false;
    size_t lacking_bytes = 0;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end)) {
        if (!middle_of(page) && (page == first_page || page % MIDDLE_PAGES == 0))
            lacking_bytes += sizeof(struct middle);
        if (!leaf_of(page))
            lacking_bytes += sizeof(struct leaf);
    }
    if (lacking_bytes == 0)
        return true;
    struct tn_page_map_stock stock;
    if (!map_stock(&stock, lacking_bytes))
        return false;
    tn_page_map_reserve_from(&stock, first_page, pages);
    return true;
}

void tn_page_map_set(uintptr_t page, struct tn_span *span)
{
    atomic_store_explicit(entry_of(page), span, memory_order_release);
}

void tn_page_map_cover(struct tn_span *span)
{
    const uintptr_t first_page = span->first_page;
    const uintptr_t end = tn_span_end(span);
    for (uintptr_t page = first_page, next; page < end; page = next) {
        next = tn_min(tn_round_up(page + 1, TN_HUGE_PAGE_PAGES), end);
        if (next - page == TN_HUGE_PAGE_PAGES) {
            atomic_store_explicit(coarse_entry(middles[page / MIDDLE_PAGES], page), span,
                                  memory_order_release);
            continue;
        }
        struct tn_span *_Atomic *const entries = entry_of(page);
        for (size_t i = 0; i < next - page; i++)
            atomic_store_explicit(&entries[i], span, memory_order_release);
    }
    if (end - first_page >= TN_HUGE_PAGE_PAGES) {
        tn_page_map_set(first_page, span);
        tn_page_map_set(end - 1, span);
    }
}

struct tn_span *tn_page_map_get(uintptr_t page)
{
    struct leaf *const leaf = leaf_of(page);
    return leaf ? leaf->spans[page % LEVEL_ENTRIES] : nullptr;
}

struct tn_span *tn_page_map_get_coarse(uintptr_t page)
{
    struct middle *const middle = middle_of(page);
    return middle ? *coarse_entry(middle, page) : nullptr;
}

void tn_page_map_forget(uintptr_t first_page, size_t pages)
{
    const uintptr_t end = first_page + pages;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end))
        tn_os_release((void *)entry_of(page), run_in_leaf(page, end) * sizeof(void *));
}
