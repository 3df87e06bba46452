/* The public functions of allocators and memnodes. */
#include "allocator/allocator.h"

#include "os/checking.h"
#include "os/poison.h"

#include <errno.h>
#include <tarn/allocator.h>

tarn_allocator *tarn_allocator_default(void)
{
    return &tn_default_allocator;
}

tarn_allocator *tarn_allocator_create(void)
{
    struct tn_thread *self = tn_thread_enter();
    tarn_allocator *allocator;
    bool has_trimmed = false;
    while (!(allocator = tn_explicit_create(self)) &&
           tn_reclaim_for_retry(&self, sizeof *allocator, &has_trimmed))
        continue;
    tn_thread_leave(self);
    if (!allocator)
        errno = ENOMEM;
    return allocator;
}

void tarn_allocator_destroy(tarn_allocator *allocator)
{
    if (!tn_allocator_if_explicit(allocator))
        return;
    struct tn_thread *const self = tn_thread_enter();
    tn_explicit_destroy(self, allocator);
    tn_thread_leave(self);
}

void tarn_allocator_set_max_free(tarn_allocator *allocator, size_t bytes)
{
    if (!tn_allocator_if_explicit(allocator)) {
        tn_thread_caches_set_max_free(bytes);
        tn_reclaim_excess();
        return;
    }
    struct tn_thread *const self = tn_thread_enter();
    tn_explicit_set_max_free(self, allocator, bytes);
    tn_thread_leave(self);
}

size_t tarn_allocator_max_free(const tarn_allocator *allocator)
{
    if (tn_allocator_if_explicit(allocator))
        return TN_LOAD(allocator->max_free);
    struct tn_thread *const self = tn_thread_enter();
    const size_t bytes = tn_thread_cache_max_free(self);
    tn_thread_leave(self);
    return bytes;
}

size_t tarn_allocator_free_bytes(const tarn_allocator *allocator)
{
    return tn_cache_free_bytes(tn_allocator_if_explicit(allocator) ? &allocator->cache
                                                                   : tn_cache_of(tn_own_thread));
}

/* A raw node is poisoned while it is cached. This lifts that, and so does the page heap. */
static tarn_memnode *unpoisoned(tarn_memnode *node)
{
    if (tn_checking_may_be_on() && node)
        tn_poison_allow(node, tn_node_bytes(node));
    return node;
}

tarn_memnode *tn_node_take(struct tn_thread **self, tarn_allocator *allocator,
                           struct tn_node_request *request)
{
    tarn_memnode *node = nullptr;
    if (allocator && request->bytes >= TN_PAGE_BYTES)
        node = tn_explicit_take(*self, allocator, request, 0);
    for (bool has_trimmed = false; !node && !(node = tn_thread_cache_take(*self, request));) {
        request->pages.is_dense = false;
        if (request->least_bytes > 0 && request->least_bytes < request->bytes)
            request->bytes = request->least_bytes;
        else if (!tn_reclaim_for_retry(self, request->bytes, &has_trimmed))
            break;
    }
    return unpoisoned(node);
}

static size_t node_bytes_for(size_t size)
{
    return tn_round_up(size + sizeof(tarn_memnode), TN_PAGE_BYTES);
}

TN_SLOW static tarn_memnode *alloc_generally(tarn_allocator *allocator, size_t size)
{
    tarn_memnode *node = nullptr;
    if (size <= TN_MAX_BLOCK_BYTES) {
        struct tn_node_request request = {.bytes = node_bytes_for(size)};
        struct tn_thread *self = tn_thread_enter();
        if (tn_thread_is_cut_off(self))
            allocator = nullptr;
        if (!allocator || !(node = unpoisoned(tn_explicit_take(self, allocator, &request, 1))))
            node = tn_node_take(&self, nullptr, &request);
        if (node)
            *node = (tarn_memnode){.origin = allocator, .marked_bytes = node->marked_bytes};
        else if (allocator)
            tn_explicit_drop(self, allocator);
        tn_thread_leave(self);
    }
    if (!node)
        errno = ENOMEM;
    return node;
}

tarn_memnode *tarn_allocator_alloc(tarn_allocator *allocator, size_t size)
{
    allocator = tn_allocator_if_explicit(allocator);
    tarn_memnode *const node =
        TN_LIKELY(!allocator && size <= TN_INDEXED_BYTES && !tn_checking_may_be_on())
            ? tn_raw_node_try_take(node_bytes_for(size))
            : nullptr;
    if (TN_UNLIKELY(!node))
        return alloc_generally(allocator, size);
    node->origin = nullptr;
    node->marked_bytes = node_bytes_for(size);
    return node;
}

TN_SLOW static void free_generally(tarn_allocator *allocator, tarn_memnode *node)
{
    tarn_allocator *const origin = node->origin;
    if (tn_checking_may_be_on() && tn_checking_settle()) {
        tn_poison_forget_pointers(tn_node_data(node), tarn_memnode_capacity(node));
        tn_poison_forbid(tn_node_data(node), tarn_memnode_capacity(node));
    }
    struct tn_thread *const self = tn_thread_enter();
    node->block.next = nullptr;
    if (allocator)
        tn_explicit_give(self, allocator, &node->block, origin == allocator);
    else
        tn_thread_cache_give(self, &node->block);
    if (origin && origin != allocator)
        tn_explicit_drop(self, origin);
    tn_reclaim_leave(self);
}

void tarn_allocator_free(tarn_allocator *allocator, tarn_memnode *node)
{
    allocator = tn_allocator_if_explicit(allocator);
    if (TN_LIKELY(node) && TN_UNLIKELY(allocator || node->origin || tn_checking_may_be_on() ||
                                       !tn_raw_node_try_give(node, node->marked_bytes)))
        free_generally(allocator, node);
}

void *tarn_memnode_data(tarn_memnode *node)
{
    return tn_node_data(node);
}

size_t tarn_memnode_capacity(const tarn_memnode *node)
{
    return tn_node_bytes(node) - sizeof *node;
}
