#include "heap/page_map.h"

#include "os/os.h"

/* Three such levels over 4 KiB pages cover 48 bits, which is all that Linux maps unless asked. */
enum { LEVEL_BITS = 12, LEVEL_ENTRIES = 1 << LEVEL_BITS };

struct level {
    void *_Atomic entries[LEVEL_ENTRIES]; /* the next level, or in a leaf a span */
};

static struct level root;

/* Follows an entry, and first fills an empty one if `make` is set. */
static struct level *descend(struct level *level, uintptr_t index, bool make)
{
    void *_Atomic *const entry = &level->entries[index % LEVEL_ENTRIES];
    struct level *next = atomic_load_explicit(entry, memory_order_acquire);
    if (!next && make) {
        next = tn_os_map(sizeof *next, 1);
        atomic_store_explicit(entry, next, memory_order_release);
    }
    return next;
}

TN_FAST struct level *leaf_of(uintptr_t page, bool make)
{
    const uintptr_t root_index = page >> 2 * LEVEL_BITS;
    struct level *const middle =
        root_index < LEVEL_ENTRIES ? descend(&root, root_index, make) : NULL;
    return middle ? descend(middle, page >> LEVEL_BITS, make) : NULL;
}

/* How many pages of [page, end) share the leaf of `page`. */
static size_t run_in_leaf(uintptr_t page, uintptr_t end)
{
    return tn_min(end - page, LEVEL_ENTRIES - page % LEVEL_ENTRIES);
}

bool tn_page_map_reserve(uintptr_t first_page, size_t pages)
{
    const uintptr_t end = first_page + pages;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end))
        if (!leaf_of(page, true))
            return false;
    return true;
}

void tn_page_map_set(uintptr_t first_page, size_t pages, struct tn_span *span)
{
    const uintptr_t end = first_page + pages;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end)) {
        void *_Atomic *const entries = &leaf_of(page, false)->entries[page % LEVEL_ENTRIES];
        const size_t count = run_in_leaf(page, end);
        for (size_t i = 0; i < count; i++)
            TN_STORE(entries[i], span);
    }
}

struct tn_span *tn_page_map_get(uintptr_t page)
{
    struct level *const leaf = leaf_of(page, false);
    return leaf ? TN_LOAD(leaf->entries[page % LEVEL_ENTRIES]) : NULL;
}

void tn_page_map_forget(uintptr_t first_page, size_t pages)
{
    const uintptr_t end = first_page + pages;
    for (uintptr_t page = first_page; page < end; page += run_in_leaf(page, end))
        tn_os_release((void *)&leaf_of(page, false)->entries[page % LEVEL_ENTRIES],
                      run_in_leaf(page, end) * sizeof(void *));
}
