#include "pool/holes.h"

/* The large holes are not sorted. Past this many, a solo node is quicker. */
enum { MAX_HOLES_SEARCHED = 8 };

/* It lies at the start of the memory that it describes. */
struct tn_hole {
    alignas(TARN_ALIGNMENT_BYTES) struct tn_hole *next;
    char *end;
};

static size_t bytes_of(const struct tn_hole *hole)
{
    return (size_t)(hole->end - (const char *)hole);
}

static void list_hole(struct tn_extra *extra, const char *start, char *end)
{
    struct tn_hole *const hole = (void *)tn_round_up((uintptr_t)start, TARN_ALIGNMENT_BYTES);
    const size_t bytes = tn_excess((uintptr_t)end, (uintptr_t)hole);
    struct tn_hole **const list = &extra->holes[bytes > TN_PAGE_BYTES ? TN_LARGE_HOLE : TN_SCRAP];
    if (bytes <= sizeof *hole)
        return;
    *hole = (struct tn_hole){*list, end};
    *list = hole;
}

bool tn_holes_add(tarn_pool *pool, char *memory, size_t size)
{
    struct tn_extra *const extra = tn_extra_try_get(pool);
    if (!extra)
        return false;
    tn_pool_set_flags(pool, TN_POOL_GREW, true);
    /* What follows `size` may be another packed allocation, so any padding stays in use. */
    tn_pool_count_used(pool, -tn_min(size, tn_pool_used_bytes(pool)));
    list_hole(extra, memory, memory + size);
    return true;
}

static void *cut_from_hole(tarn_pool *pool, struct tn_extra *extra, size_t size)
{
    struct tn_hole **link = &extra->holes[TN_LARGE_HOLE];
    for (unsigned tried = 0; *link && tried < MAX_HOLES_SEARCHED; tried++, link = &(*link)->next) {
        struct tn_hole *const hole = *link;
        if (bytes_of(hole) >= size) {
            *link = hole->next;
            tn_pool_count_used(pool,
                               tn_min(tn_round_up(size, TARN_ALIGNMENT_BYTES), bytes_of(hole)));
            list_hole(extra, (char *)hole + size, hole->end);
            return hole;
        }
    }
    return nullptr;
}

/* A hole that is too small is dropped, as the end of a window would be. The window begins after the
 * hole's record, so that packed bytes just below it cannot pass for bordering the window. */
static void *open_hole(tarn_pool *pool, struct tn_hole **list, size_t size)
{
    for (struct tn_hole *hole; (hole = *list);) {
        char *const memory = (char *)(hole + 1);
        const size_t rounded_size = tn_round_up(size, TARN_ALIGNMENT_BYTES);
        *list = hole->next;
        if (bytes_of(hole) - sizeof *hole >= rounded_size) {
            tn_pool_set_window(pool, memory + rounded_size, hole->end,
                               tn_pool_used_bytes(pool) + rounded_size);
            return memory;
        }
    }
    return nullptr;
}

void *tn_holes_take(tarn_pool *pool, size_t size)
{
    struct tn_extra *const extra = tn_extra_of(pool);
    if (!extra)
        return nullptr;
    if (size > TN_PAGE_BYTES)
        return cut_from_hole(pool, extra, size);
    void *const memory = open_hole(pool, &extra->holes[TN_SCRAP], size);
    return memory ? memory : open_hole(pool, &extra->holes[TN_LARGE_HOLE], size);
}
