/* Explicit allocators: a cache behind a lock, in front of the calling thread's. They keep nodes of
 * whole pages only. Inside tarn, the default allocator is NULL.
 *
 * Callers have entered as `self`. One that is cut off bypasses the allocator, which may leak. */
#ifndef TN_ALLOCATOR_EXPLICIT_H
#define TN_ALLOCATOR_EXPLICIT_H

#include "allocator/thread_cache.h"
#include "os/spin_lock.h"

struct tarn_allocator {
    /* Under the lock of the lists of allocators. A link that is on no list is zero. */
    struct tn_link stocked_link; /* among those that have a quota */
    struct tn_link owner_link;
    const void *owner;

    /* Under `lock`. */
    struct tn_spin_lock lock;
    bool is_destroyed;
    size_t
        references; /* its handle, its two links, nodes with the program, and pools that hold it */
    _Atomic size_t max_free; /* any thread reads it */
    struct tn_cache cache;
};

/* The program's handle for the default allocator. Only its address matters. */
TN_SHARED tarn_allocator tn_default_allocator;

static inline tarn_allocator *tn_allocator_if_explicit(const tarn_allocator *handle)
{
    return handle == &tn_default_allocator ? nullptr : (tarn_allocator *)handle;
}

tarn_allocator *tn_explicit_create(struct tn_thread *self);
void tn_explicit_destroy(struct tn_thread *self, tarn_allocator *allocator);
void tn_explicit_set_max_free(struct tn_thread *self, tarn_allocator *allocator, size_t bytes);

void tn_explicit_hold(struct tn_thread *self, tarn_allocator *allocator);
void tn_explicit_drop(struct tn_thread *self, tarn_allocator *allocator);

/* Records who destroys the allocator, on a list that several owners may share. A NULL owner means
 * nobody. */
void tn_explicit_set_owner(struct tn_thread *self, tarn_allocator *allocator, struct tn_link **list,
                           const void *owner);
void tn_explicit_destroy_owned(struct tn_thread *self, struct tn_link **list, const void *owner);

/* Returns a cached node, or NULL. Either way it adds `references`. */
tarn_memnode *tn_explicit_take(struct tn_thread *self, tarn_allocator *allocator,
                               const struct tn_node_request *request, size_t references);

/* Keeps what fits of a chain of nodes, passes on the rest, and drops `references`. */
void tn_explicit_give(struct tn_thread *self, tarn_allocator *allocator, struct tn_block *chain,
                      size_t references);

/* Sheds every allocator, one at a time. */
void tn_explicit_shed_all(struct tn_thread *self);

/* What all allocators cache together is the sum of each record's allocator_bytes and this. Any
 * thread may read it. */
const _Atomic size_t *tn_explicit_guests_counter(void);

/* Adds their quotas to `*quota_bytes`, and returns NULL or the invariant that is broken. Every
 * thread is stopped. */
const char *tn_explicit_verify_all(size_t *quota_bytes);

#endif
