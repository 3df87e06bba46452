/* Explicit allocators: a free[] index behind a lock, in front of the calling thread's cache. They
 * cache boundary-sized nodes only. Inside tarn, the default allocator is NULL.
 *
 * Callers have entered as `self`. One that is cut off bypasses the allocator, which may leak. */
#ifndef TN_ALLOCATOR_EXPLICIT_H
#define TN_ALLOCATOR_EXPLICIT_H

#include "allocator/thread.h"
#include "os/spin_lock.h"

struct tarn_allocator {
    /* Under the lock of the list of allocators. */
    struct tn_link link;
    struct tn_link owner_link; /* among those whose owners hash alike, if it has one */
    const void *owner;

    /* Under `lock`, or with every thread stopped. */
    struct tn_spin_lock lock;
    bool is_destroyed;
    size_t references; /* its handle, nodes with the program, and pools that did not inherit it */
    _Atomic size_t max_free; /* may be read without the lock */
    struct tn_node_index index;
};

/* The program's handle for the default allocator. Only its address matters. */
TN_SHARED tarn_allocator tn_default_allocator;

static inline tarn_allocator *tn_allocator_if_explicit(const tarn_allocator *handle)
{
    return handle == &tn_default_allocator ? NULL : (tarn_allocator *)handle;
}

tarn_allocator *tn_explicit_create(struct tn_thread *self);
void tn_explicit_destroy(struct tn_thread *self, tarn_allocator *allocator);

void tn_explicit_hold(struct tn_thread *self, tarn_allocator *allocator);
void tn_explicit_drop(struct tn_thread *self, tarn_allocator *allocator);

/* Records who destroys the allocator; NULL means nobody. It needs no memory. */
void tn_explicit_set_owner(struct tn_thread *self, tarn_allocator *allocator, const void *owner);
void tn_explicit_destroy_owned(struct tn_thread *self, const void *owner);

/* `allocator` may be NULL in these two. The same turn of its lock takes or drops `references`. */
tarn_memnode *tn_node_take(struct tn_thread *self, tarn_allocator *allocator,
                           struct tn_node_request *request, size_t references);
void tn_node_give(struct tn_thread *self, tarn_allocator *allocator, struct tn_block *chain,
                  size_t references);

/* The rest need every thread stopped. */

/* Leaves `kept_bytes` of credit at most, over all allocators. The newest keep theirs. */
void tn_explicit_shed_all(size_t kept_bytes);
void tn_explicit_shrink_records(void);

/* The allocator after `previous`; NULL asks for the first. */
tarn_allocator *tn_explicit_next(const tarn_allocator *previous);

#endif
