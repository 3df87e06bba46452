/* The default allocator: a cache in each thread's record, in front of the heap. Callers have
 * entered as `self`, unless noted. A guest's cache stays empty. */
#ifndef TN_ALLOCATOR_THREAD_CACHE_H
#define TN_ALLOCATOR_THREAD_CACHE_H

#include "allocator/cache.h"
#include "thread/thread.h"

/* This tier's part of a thread's record. Its owner touches it while entered, and so may a visitor.
 */
struct tn_thread_cache {
    struct tn_thread thread;
    int32_t releases_to_tick; /* see reclaim.h */
    struct tn_cache cache;
    uint64_t last_tick_ms;
    size_t earned_bytes;   /* what taking memory again has added to an adaptive max_free */
    size_t overflow_bytes; /* passed down for lack of room, and not yet taken again */
    size_t fetched_bytes;  /* from the central cache, since the last shedding */

    /* What this thread has added to explicit allocators, less what it has taken from them. It
     * wraps, and only the sum over all threads means anything. Any thread reads it. */
    _Atomic size_t allocator_bytes;
};

TN_FAST struct tn_thread_cache *tn_thread_cache_of(struct tn_thread *record)
{
    return (struct tn_thread_cache *)record;
}

TN_FAST struct tn_cache *tn_cache_of(struct tn_thread *record)
{
    return &tn_thread_cache_of(record)->cache;
}

/* Returns a node from the cache or the heap, with only its size set; or NULL. */
tarn_memnode *tn_thread_cache_take(struct tn_thread *self, struct tn_node_request *request);

/* Takes a chain of nodes. What does not fit goes to the heap. */
void tn_thread_cache_give(struct tn_thread *self, struct tn_block *chain);

/* The same for one block that is not a node. */
TN_FAST void tn_thread_cache_give_block(struct tn_thread *self, struct tn_block *block,
                                        size_t bytes)
{
    if (TN_LIKELY(tn_cache_push(tn_cache_of(self), block, bytes)))
        return;
    *tn_node_of(block) = (tarn_memnode){.marked_bytes = bytes};
    tn_thread_cache_give(self, block);
}

/* Tells whether the cache has room for `bytes`, after widening its quota if it may. */
bool tn_thread_cache_make_room(struct tn_thread *self, size_t bytes);

/* The caller is the record's owner or its visitor, and nothing is booked. */
void tn_thread_cache_shed(struct tn_thread *record);

size_t tn_thread_cache_max_free(struct tn_thread *self);

/* Sets the max_free of every thread. Each cache follows it once it has been shed. */
void tn_thread_caches_set_max_free(size_t bytes);

#endif
