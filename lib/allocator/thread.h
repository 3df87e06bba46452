/* Thread records, and the two ways to reach shared state.
 *
 * A thread *enters* its own gate around every change to its cache, to the pool tree or to the heap.
 * A *visitor* holds the registry's lock and keeps one thread, or all of them, outside. Neither
 * nests, and neither calls the program. Every other lock in tarn is taken only in one of those two
 * states, so a visit to all threads sees everything at rest; fork is such a visit.
 *
 * Lock order: the registry; a gate; the standstill (thread.c); a sibling list or the list of
 * allocators; an allocator; then one of a size class, the page heap, the samples and the
 * quarantine.
 *
 * Records are never freed. A new thread takes over the record of one that has exited, and with it
 * the sibling lists that it owns. */
#ifndef TN_ALLOCATOR_THREAD_H
#define TN_ALLOCATOR_THREAD_H

#include "allocator/cache.h"
#include "heap/sampler.h"
#include "os/gate.h"

/* Enough that a program's kinds of pool seldom share a hint. */
#define TN_SIZE_HINT_COUNT 256U

/* Kept for pool/sizing.h. Any thread may write one; a lost update does no harm. */
struct tn_size_hint {
    _Alignas(uint64_t) _Atomic uint8_t first_class;
    _Atomic uint8_t second_step;
    _Atomic uint8_t overflows;
    _Atomic uint8_t reviews;     /* in this round */
    _Atomic uint16_t peak_bytes; /* the most that any of them needed */
    atomic_bool travels;
};

struct tn_thread {
    _Alignas(TN_CACHE_LINE_BYTES) struct tn_gate gate;
    bool leaves_slowly; /* constant: it has no gate of its own, or must tell ThreadSanitizer */
    uint32_t number;    /* constant, and small */

    /* Advisory, and used outside the gate. */
    _Atomic uint32_t releases;  /* clears, destroys and frees: the thread's logical clock */
    _Atomic uint32_t tick_mask; /* the real clock is read when `releases` has none of these bits */
    _Atomic intptr_t bytes_to_sample; /* kept for pool/sampling.h */
    _Atomic uint32_t middling_run;    /* kept for pool/sizing.h */

    /* Kept for pool/siblings.h, inside the gate. They are only ever compared. */
    const void *hot_list;
    const void *ticked_list;

    struct tn_cache cache;
    struct tn_size_hint size_hints[TN_SIZE_HINT_COUNT];
    _Alignas(sizeof(uint64_t)) _Atomic uint64_t last_tick_ms; /* 32-bit compilers differ */
    struct tn_sampler sampler;

    /* Under the registry's lock. */
    struct tn_thread *next;
    struct tn_thread *next_vacant;
    bool is_vacant;
};

/* The caller's record. NULL before its first call, after its exit, and while it holds or awaits the
 * registry's lock. */
TN_SHARED TN_THREAD_LOCAL struct tn_thread *tn_own_thread;

/* Enters in the common case, else returns NULL. Leave with tn_gate_leave or tn_thread_leave. */
TN_FAST struct tn_thread *tn_thread_try_enter(void)
{
    struct tn_thread *const self = tn_own_thread;
    return TN_LIKELY(self && tn_gate_try_enter(&self->gate)) ? self : NULL;
}

struct tn_thread *tn_thread_enter_slowly(void);
void tn_thread_leave_slowly(struct tn_thread *self);

/* Always succeeds. A thread that can have no record borrows one, with no cache. A signal handler
 * that interrupted tarn gets one that is cut off: it must wait for no lock and free nothing. */
TN_FAST struct tn_thread *tn_thread_enter(void)
{
    struct tn_thread *const self = tn_thread_try_enter();
    return TN_LIKELY(self) ? self : tn_thread_enter_slowly();
}

/* A starved thread goes on to visit the others, for its share of the budget. */
TN_FAST void tn_thread_leave(struct tn_thread *self)
{
    if (TN_UNLIKELY(self->leaves_slowly | self->cache.is_starved))
        tn_thread_leave_slowly(self);
    else
        tn_gate_leave(&self->gate);
}

static inline bool tn_thread_is_cut_off(const struct tn_thread *self)
{
    return self->cache.is_cut_off;
}

bool tn_thread_is_at_registry(void);

/* True in a signal handler that interrupted tarn. */
static inline bool tn_thread_is_interrupted(void)
{
    const struct tn_thread *const self = tn_own_thread;
    return TN_LIKELY(self) ? tn_gate_is_inside(&self->gate) : tn_thread_is_at_registry();
}

/* Begins a visit to `host`, or to every thread if that is NULL. Returns a record for the caller to
 * work with as if entered, or NULL in a signal handler that interrupted tarn. */
struct tn_thread *tn_visit_begin(struct tn_thread *host);
void tn_visit_end(void);

/* The first record; the others follow through `next`. For a visitor to every thread. */
struct tn_thread *tn_visit_first_thread(void);

#endif
