/* The public functions of allocators and memnodes. */
#include "allocator/explicit.h"
#include "allocator/reclaim.h"
#include "os/checking.h"
#include "os/poison.h"

#include <errno.h>
#include <tarn/allocator.h>

tarn_allocator *tarn_allocator_default(void)
{
    return &tn_default_allocator;
}

static tarn_allocator *try_create(void)
{
    struct tn_thread *const self = tn_thread_enter();
    tarn_allocator *const allocator = tn_explicit_create(self);
    tn_thread_leave(self);
    return allocator;
}

tarn_allocator *tarn_allocator_create(void)
{
    tarn_allocator *allocator = try_create();
    if (!allocator) {
        tn_reclaim_all();
        if (!(allocator = try_create()))
            errno = ENOMEM;
    }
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

static void set_default_max_free(size_t bytes)
{
    if (!tn_visit_begin(NULL))
        return;
    tn_cache_set_max_free(bytes);
    for (struct tn_thread *thread = tn_visit_first_thread(); thread; thread = thread->next)
        tn_cache_follow_max_free(&thread->cache);
    tn_visit_end();
}

void tarn_allocator_set_max_free(tarn_allocator *allocator, size_t bytes)
{
    if (!tn_allocator_if_explicit(allocator)) {
        set_default_max_free(bytes);
        return;
    }
    struct tn_thread *const self = tn_thread_enter();
    if (!tn_thread_is_cut_off(self)) {
        tn_spin_lock(&allocator->lock);
        allocator->max_free = allocator->is_destroyed ? 0 : bytes;
        tn_index_shed(&allocator->index, bytes);
        tn_spin_unlock(&allocator->lock);
    }
    tn_thread_leave(self);
}

struct figures {
    size_t max_free;
    size_t free_bytes;
};

static struct figures figures_of(const tarn_allocator *handle)
{
    tarn_allocator *const allocator = tn_allocator_if_explicit(handle);
    struct tn_thread *const self = tn_thread_enter();
    struct figures figures = {self->cache.max_free, tn_cache_free_bytes(&self->cache)};
    if (allocator && !tn_thread_is_cut_off(self)) {
        tn_spin_lock(&allocator->lock);
        figures = (struct figures){allocator->max_free, allocator->index.bytes};
        tn_spin_unlock(&allocator->lock);
    }
    tn_thread_leave(self);
    return figures;
}

size_t tarn_allocator_max_free(const tarn_allocator *allocator)
{
    return figures_of(allocator).max_free;
}

size_t tarn_allocator_free_bytes(const tarn_allocator *allocator)
{
    return figures_of(allocator).free_bytes;
}

static tarn_memnode *try_alloc(tarn_allocator *allocator, size_t bytes)
{
    struct tn_thread *const self = tn_thread_enter();
    if (tn_thread_is_cut_off(self))
        allocator = NULL;
    tarn_memnode *const node =
        tn_node_take(self, allocator, &(struct tn_node_request){.bytes = bytes}, 1);
    if (node)
        node->origin = allocator;
    else if (allocator)
        tn_explicit_drop(self, allocator);
    tn_thread_leave(self);
    return node;
}

static size_t node_bytes_for(size_t size)
{
    return tn_round_up(size + sizeof(tarn_memnode), TN_PAGE_BYTES);
}

/* Enters if the caller's cache is all that a node of this allocator has to pass through. */
TN_FAST struct tn_thread *try_enter_for(const tarn_allocator *allocator)
{
    return tn_allocator_if_explicit(allocator) || tn_checking_may_be_on() ? NULL
                                                                          : tn_thread_try_enter();
}

TN_SLOW static tarn_memnode *alloc_generally(tarn_allocator *allocator, size_t size)
{
    if (size <= TN_MAX_BLOCK_BYTES) {
        const size_t bytes = node_bytes_for(size);
        tarn_memnode *node = try_alloc(tn_allocator_if_explicit(allocator), bytes);
        if (!node) {
            tn_reclaim_all();
            node = try_alloc(tn_allocator_if_explicit(allocator), bytes);
        }
        if (node)
            return node;
    }
    errno = ENOMEM;
    return NULL;
}

tarn_memnode *tarn_allocator_alloc(tarn_allocator *allocator, size_t size)
{
    struct tn_thread *self;
    if (size <= TN_INDEXED_BYTES - sizeof(tarn_memnode) && (self = try_enter_for(allocator))) {
        const size_t bytes = node_bytes_for(size);
        tarn_memnode *const node = tn_index_pop(&self->cache.index, bytes);
        if (TN_LIKELY(node))
            *node = (tarn_memnode){.marked_bytes = bytes};
        tn_gate_leave(&self->gate);
        if (TN_LIKELY(node))
            return node;
    }
    return alloc_generally(allocator, size);
}

TN_SLOW static void free_generally(tarn_allocator *allocator, tarn_memnode *node)
{
    allocator = tn_allocator_if_explicit(allocator);
    tarn_allocator *const origin = node->origin;
    /* Whatever takes the node from its cache lifts this: tn_node_take or tn_pages_give. */
    if (tn_checking_may_be_on() && tn_checking_settle())
        tn_poison_forbid(tn_node_data(node), tarn_memnode_capacity(node));
    struct tn_thread *const self = tn_thread_enter();
    node->block.next = NULL;
    tn_node_give(self, allocator, &node->block, origin == allocator);
    if (origin && origin != allocator)
        tn_explicit_drop(self, origin);
    tn_reclaim_leave(self);
}

void tarn_allocator_free(tarn_allocator *allocator, tarn_memnode *node)
{
    if (!node)
        return;
    struct tn_thread *const self = node->origin ? NULL : try_enter_for(allocator);
    const bool is_cached = self && tn_index_push(&self->cache.index, node);
    if (self)
        tn_gate_leave(&self->gate);
    if (TN_UNLIKELY(!is_cached))
        free_generally(allocator, node);
    else if (tn_reclaim_count_release(self))
        tn_reclaim_tick(self);
}

void *tarn_memnode_data(tarn_memnode *node)
{
    return tn_node_data(node);
}

size_t tarn_memnode_capacity(const tarn_memnode *node)
{
    return tn_node_bytes(node) - sizeof *node;
}
