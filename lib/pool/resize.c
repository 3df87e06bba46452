/* Resizing and freeing single allocations. */
#include "pool/resize.h"

#include "pool/holes.h"
#include "pool/hooks.h"
#include "pool/nodes.h"
#include "pool/sizing.h"
#include "pool/wipe.h"

/* An allocation that moves to grow past this may get a node of its own, so that its next move
 * leaves nothing behind. Smaller ones are never looked up. */
static constexpr unsigned SOLO_GROWTH_BYTES = 192;

/* A node is worth leaving once it is this many times larger than its allocation. */
enum { MAX_SOLO_SLACK_FACTOR = 4 };

/* Trying this many nodes costs less than the page map, and nearly always finds a growing buffer. */
enum { RECENT_NODES = 4 };

static size_t rounded(size_t size)
{
    return tn_round_up(size, TARN_ALIGNMENT_BYTES);
}

/* The node that is devoted to this allocation, or NULL. */
static tarn_memnode *solo_node_of(const tarn_pool *pool, const void *memory, size_t size)
{
    if (size < SOLO_GROWTH_BYTES)
        return nullptr;
    struct tn_block *block = pool->block.next;
    for (unsigned tried = 1; block && tn_node_data(tn_node_of(block)) != memory; tried++) {
        if (tried == RECENT_NODES || !(block = block->next)) {
            block = tn_pages_block_of(memory);
            break;
        }
    }
    if (!block || block == &pool->block || block->owner != pool)
        return nullptr;
    return tn_node_is_solo(tn_node_of(block)) ? tn_node_of(block) : nullptr;
}

/* Whether the allocation ends where the window begins, and so can trade bytes with it. */
static bool borders_window(const tarn_pool *pool, const void *memory, size_t size)
{
    return size > 0 && (uintptr_t)memory + rounded(size) == (uintptr_t)pool->head.cursor;
}

/* Tells the sampler that an allocation's memory has come free, and `bytes` of it are handed out
 * anew: `size` as an allocation in the same place, and the rest as the window. */
static void note_reuse(tarn_pool *pool, void *memory, size_t size, size_t bytes)
{
    if (tn_pool_is_sampled(pool)) {
        tn_sampler_hooks.note_free(pool, memory);
        tn_sampler_hooks.charge(pool, memory, size, bytes);
    }
}

void tarn_free(tarn_pool *pool, void *memory, size_t size)
{
    if (!memory)
        return;
    tn_pool_check_use(pool);
    if (tn_pool_wipes_unchecked(pool))
        tn_wipe(memory, size);
    if (borders_window(pool, memory, size)) {
        TARN_STORE(pool->head.cursor, (char *)memory);
        note_reuse(pool, memory, 0, rounded(size));
        return;
    }
    if (tn_pool_is_checked(pool))
        tn_checker.free(pool, memory, size);
    if (size > TN_PAGE_BYTES)
        tn_pool_set_flags(pool, TN_POOL_FREES, true);
    tarn_memnode *const node = solo_node_of(pool, memory, size);
    if (node) {
        note_reuse(pool, memory, 0, 0);
        struct tn_thread *const self = tn_thread_enter();
        tn_pool_count_used(pool, -rounded(size));
        tn_nodes_release_one(self, pool, node);
        tn_reclaim_leave(self);
    } else if (size > TN_PAGE_BYTES && !tn_pool_is_checked(pool) &&
               tn_holes_add(pool, memory, size)) {
        note_reuse(pool, memory, 0, 0);
    }
}

static bool resize_at_window(tarn_pool *pool, char *memory, size_t old_size, size_t new_size)
{
    const size_t kept_size = tn_max(new_size, 1);
    if (kept_size > tn_round_down((size_t)(pool->head.end - memory), TARN_ALIGNMENT_BYTES))
        return tn_pool_is_sampled(pool) &&
               tn_sampler_hooks.extend(pool, memory, kept_size - rounded(old_size));
    TARN_STORE(pool->head.cursor, memory + rounded(kept_size));
    if (rounded(kept_size) < rounded(old_size))
        note_reuse(pool, memory, rounded(kept_size), rounded(old_size));
    return true;
}

/* The room that a growing allocation gets, which keeps the copying linear. While it is small, even
 * one that doubles moves only at every other step. */
static size_t room_to_grow(size_t old_size, size_t new_size)
{
    return new_size <= TN_MAX_SHARED_BLOCK_BYTES / 2 ? 2 * new_size
                                                     : tn_max(new_size, old_size + old_size / 2);
}

/* Allocates the place that an allocation moves to, or returns NULL with nothing reported. */
static void *new_place(tarn_pool *pool, size_t old_size, size_t new_size)
{
    struct tn_request request = {.size = new_size, .alignment = TARN_ALIGNMENT_BYTES};
    if (new_size > old_size && new_size >= SOLO_GROWTH_BYTES)
        request.solo_size = room_to_grow(old_size, new_size);
    return tn_allocate(pool, &request);
}

/* Has the kernel move the pages of a node that is too large for a cache's bins, so that the buffer
 * is never there twice. Returns its new place, or NULL. */
static void *remap(tarn_pool *pool, tarn_memnode *node, const void *memory, size_t old_size,
                   size_t new_size)
{
    if (memory != tn_node_data(node) || tn_min(tn_node_bytes(node), new_size) <= TN_INDEXED_BYTES ||
        new_size > TN_MAX_BLOCK_BYTES / 2 || tn_pool_has(pool, TN_POOL_CHECKED | TN_POOL_WIPED))
        return nullptr;
    const size_t room = new_size > old_size ? room_to_grow(old_size, new_size) : new_size;
    struct tn_thread *const self = tn_thread_enter();
    node = tn_nodes_resize(self, pool, node, tn_block_bytes_for(sizeof *node + room),
                           tn_block_bytes_for(sizeof *node + new_size));
    if (node)
        tn_pool_count_used(pool, rounded(new_size) - rounded(old_size));
    tn_thread_leave(self);
    if (!node)
        return nullptr;
    if (tn_pool_is_sampled(pool)) {
        tn_sampler_hooks.note_free(pool, memory);
        tn_sampler_hooks.charge(pool, tn_node_data(node), rounded(new_size), rounded(new_size));
    }
    return tn_node_data(node);
}

static void resize_in_node(tarn_pool *pool, tarn_memnode *node, void *memory, size_t old_size,
                           size_t new_size)
{
    const size_t added_bytes = rounded(new_size) - rounded(old_size);
    tn_pool_count_used(pool, added_bytes);
    if (new_size < old_size)
        note_reuse(pool, memory, rounded(new_size), rounded(new_size));
    else if (tn_pool_is_sampled(pool))
        tn_sampler_hooks.charge(pool, memory, added_bytes, added_bytes);

    /* The inline path knows only the newest node. */
    if (!tn_node_is_solo(tn_node_of(pool->block.next))) {
        struct tn_thread *const self = tn_thread_enter();
        tn_nodes_detach(pool, node);
        tn_nodes_attach(pool, node, tn_node_bytes(node), true);
        tn_thread_leave(self);
    }
}

void *tn_resize(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    tn_pool_check_use(pool);
    if (tn_pool_wipes_unchecked(pool) && new_size < old_size)
        tn_wipe((char *)memory + new_size, old_size - new_size);
    if (borders_window(pool, memory, old_size) &&
        resize_at_window(pool, memory, old_size, new_size))
        return memory;

    const bool is_checked = tn_pool_is_checked(pool);
    tarn_memnode *const node = solo_node_of(pool, memory, old_size);
    size_t capacity = node ? (size_t)(tn_node_end(node) - (char *)memory) : old_size;
    if (is_checked)
        capacity = tn_checker.capacity(pool, memory, old_size, node);
    const bool is_wasteful = new_size < old_size && capacity > TN_PAGE_BYTES &&
                             new_size < capacity / MAX_SOLO_SLACK_FACTOR;
    if (new_size > capacity || is_wasteful) {
        void *moved = node ? remap(pool, node, memory, old_size, new_size) : nullptr;
        if (!moved && (moved = new_place(pool, old_size, new_size))) {
            memcpy(moved, memory, tn_min(old_size, new_size));
            tarn_free(pool, memory, old_size);
        }
        if (moved || new_size > capacity)
            return moved;
    }
    if (is_checked)
        tn_checker.resize(pool, memory, old_size, new_size);
    if (node)
        resize_in_node(pool, node, memory, old_size, new_size);
    return memory;
}

void *tarn_realloc_slow(tarn_pool *pool, void *memory, size_t old_size, size_t new_size)
{
    if (!memory)
        return tarn_alloc(pool, new_size);
    void *const resized = tn_resize(pool, memory, old_size, new_size);
    return resized ? resized : tn_pool_fail(pool, new_size);
}
