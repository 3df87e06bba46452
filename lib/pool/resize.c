/* Resizing and freeing single allocations. */
#include "allocator/reclaim.h"
#include "pool/nodes.h"
#include "pool/sampling.h"
#include "pool/watch.h"

/* An allocation that moves to grow past this may get a node of its own, so that its next move
 * leaves nothing behind. Smaller ones are never looked up. */
#define SOLO_GROWTH_BYTES 192U

/* A node is worth leaving once it is this many times larger than its allocation. */
enum { MAX_SOLO_SLACK_FACTOR = 4 };

/* Trying this many nodes costs less than the page map, and nearly always finds a growing buffer. */
enum { RECENT_NODES = 4 };

static size_t rounded(size_t size)
{
    return tn_round_up(size, TARN_ALIGNMENT_BYTES);
}

/* The node whose data begins at `memory`, if it is one of the newest. */
TN_FAST tarn_memnode *recent_node_at(const tarn_pool *pool, const void *memory)
{
    struct tn_block *block = tn_pool_block(pool)->next;
    for (unsigned tried = 0; block && tried < RECENT_NODES; tried++, block = block->next)
        if (tn_node_data(tn_node_of(block)) == memory)
            return tn_node_of(block);
    return NULL;
}

/* The node that is devoted to this allocation, or NULL. */
static tarn_memnode *solo_node_of(const tarn_pool *pool, const void *memory, size_t size)
{
    if (size < SOLO_GROWTH_BYTES)
        return NULL;
    tarn_memnode *const recent = recent_node_at(pool, memory);
    struct tn_block *const block = recent ? &recent->block : tn_pages_block_of(memory);
    if (!block || block == tn_pool_block(pool) || block->owner != pool)
        return NULL;
    return tn_node_is_solo(tn_node_of(block)) ? tn_node_of(block) : NULL;
}

/* Whether the allocation ends where the window begins, and so can trade bytes with it. */
static bool borders_window(const tarn_pool *pool, const void *memory, size_t size)
{
    return size > 0 && (uintptr_t)memory + rounded(size) == (uintptr_t)pool->head.cursor;
}

static void release_solo(tarn_pool *pool, tarn_memnode *node, size_t size)
{
    struct tn_thread *const self = tn_thread_enter();
    TN_SUBTRACT(pool->opened_bytes, rounded(size));
    tn_nodes_release_one(self, pool, node);
    tn_reclaim_leave(self);
}

void tarn_free(tarn_pool *pool, void *memory, size_t size)
{
    if (!memory)
        return;
    tn_sampling_note_free(pool, memory);
    if (borders_window(pool, memory, size)) {
        TARN_STORE(pool->head.cursor, (char *)memory);
        tn_sampling_charge(pool, memory, 0, rounded(size));
        return;
    }
    if (tn_is_watched(pool))
        tn_watch_free(pool, memory, size);
    tarn_memnode *const node = solo_node_of(pool, memory, size);
    if (node)
        release_solo(pool, node, size);
}

static bool resize_at_window(tarn_pool *pool, char *memory, size_t old_size, size_t new_size)
{
    const size_t kept_size = tn_max(new_size, 1);
    if (kept_size > tn_round_down((size_t)(pool->head.end - memory), TARN_ALIGNMENT_BYTES))
        return tn_sampling_extend(pool, memory, kept_size - rounded(old_size));
    TARN_STORE(pool->head.cursor, memory + rounded(kept_size));
    if (rounded(kept_size) < rounded(old_size))
        tn_sampling_renew(pool, memory, rounded(kept_size), rounded(old_size));
    return true;
}

/* Allocates the place that an allocation moves to, or returns NULL with nothing reported. */
static void *new_place(tarn_pool *pool, size_t old_size, size_t new_size)
{
    struct tn_refill refill = {.size = tn_max(new_size, 1), .alignment = TARN_ALIGNMENT_BYTES};
    void *memory;
    const size_t leap_size = old_size + old_size / 2; /* growing by this keeps copying linear */
    const bool wants_solo = new_size > old_size && new_size >= SOLO_GROWTH_BYTES;
    /* Leaps leave little behind in the window, and a first block has little room to leave it in. */
    if ((!wants_solo || new_size >= leap_size || !tn_pool_block(pool)->next) &&
        tarn_head_take(&pool->head, refill.size, TARN_ALIGNMENT_BYTES, &memory))
        return memory;
    if (wants_solo)
        refill.solo_size = tn_max(new_size, leap_size);
    if (!tn_is_watched(pool))
        return tn_refill(pool, &refill);
    refill.size = new_size;
    return tn_watch_allocate(pool, &refill);
}

TN_FAST void *resize_in_node(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    TN_ADD(pool->opened_bytes, rounded(new_size) - rounded(old_size));
    return tn_sampling_resize(pool, memory, rounded(old_size), rounded(new_size));
}

TN_SLOW static void *resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    if (!memory)
        return tarn_alloc(pool, new_size);
    if (borders_window(pool, memory, old_size) &&
        resize_at_window(pool, memory, old_size, new_size))
        return memory;

    tarn_memnode *const node = solo_node_of(pool, memory, old_size);
    size_t capacity = node ? (size_t)(tn_node_end(node) - (char *)memory) : old_size;
    if (tn_is_watched(pool))
        capacity = tn_watch_capacity(pool, memory, old_size, node);
    const bool is_wasteful = node && new_size < old_size && capacity > TN_PAGE_BYTES &&
                             new_size < capacity / MAX_SOLO_SLACK_FACTOR;
    void *const moved =
        new_size > capacity || is_wasteful ? new_place(pool, old_size, new_size) : NULL;
    if (moved) {
        memcpy(moved, memory, tn_min(old_size, new_size));
        tarn_free(pool, memory, old_size);
        return moved;
    }
    if (new_size > capacity)
        return tn_pool_fail(pool, new_size);
    if (tn_is_watched(pool))
        tn_watch_resize(pool, memory, old_size, new_size);
    return node ? resize_in_node(pool, memory, old_size, new_size)
                : tn_sampling_resize(pool, memory, rounded(old_size), rounded(new_size));
}

void *tarn_realloc(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    /* Most calls add a little to a buffer whose node has room for it. */
    tarn_memnode *const node = recent_node_at(pool, memory);
    if (node && tn_node_is_solo(node) && new_size >= old_size && old_size >= SOLO_GROWTH_BYTES &&
        new_size <= tn_node_bytes(node) - sizeof *node && !tn_is_watched(pool))
        return resize_in_node(pool, memory, old_size, new_size);
    return resize(pool, memory, old_size, new_size);
}
