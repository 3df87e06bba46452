/* Entering tarn, and reaching other threads.
 *
 * A thread *enters* around every change to its cache, to the pool tree or to the heap. That does
 * not nest, and never calls the program. Every lock of a higher or lower tier is taken only while
 * entered, so once all threads are stopped outside, everything is at rest. Only a fork stops them.
 *
 * A caller that cannot use a record of its own enters as a *guest*: after its thread's exit, during
 * a visit to it, and in a fork handler. Guests share one record, and never write to it. A signal
 * handler that interrupted tarn is a guest that is *cut off*: it must free nothing, and wait for no
 * lock that its own thread may hold. */
#ifndef TN_THREAD_THREAD_H
#define TN_THREAD_THREAD_H

#include "os/assert.h"
#include "thread/record.h"

/* What the higher tiers do for this one. The pool tier defines it. The caller has entered. */
struct tn_thread_hooks {
    /* Whether a record has free memory. Its owner may be running. */
    bool (*has_free_memory)(struct tn_thread *record);
    /* Passes that to the heap. The caller is the record's owner or its visitor. */
    void (*shed)(struct tn_thread *record);
    /* Gives up the free memory that is in no record and no allocator, ahead of a trim. */
    void (*give_up_rest)(struct tn_thread *self);
};

TN_SHARED const struct tn_thread_hooks tn_thread_hooks;

enum tn_guest_kind { TN_GUEST, TN_GUEST_CUT_OFF, TN_GUEST_KINDS };

TN_SHARED union tn_guest_record {
    alignas(TN_CACHE_LINE_BYTES) struct tn_thread thread;
    char page[TN_THREAD_RECORD_BYTES];
} tn_guest_records[TN_GUEST_KINDS];

/* The caller's record; a guest's before its first call and after its exit. */
TN_LAYER_SHARED TN_THREAD_LOCAL struct tn_thread *tn_own_thread;

static inline bool tn_thread_is_guest(const struct tn_thread *self)
{
    return self->number == 0;
}

static inline bool tn_thread_is_cut_off(const struct tn_thread *self)
{
    return self == &tn_guest_records[TN_GUEST_CUT_OFF].thread;
}

/* Called from outside: true in a signal handler that interrupted tarn. */
TN_LAYER_API bool tn_thread_is_interrupted(void);

#define TN_ASSERT_ENTERED() TN_ASSERT(tn_thread_is_interrupted())

/* The number of the caller's own record, even while it is a guest; or 0. */
unsigned tn_thread_number(void);

struct tn_thread *tn_thread_enter_slowly(void);
void tn_thread_leave_slowly(struct tn_thread *self);

/* Always succeeds. A fast path calls tn_gate_try_enter on tn_own_thread instead. */
TN_FAST struct tn_thread *tn_thread_enter(void)
{
    struct tn_thread *const self = tn_own_thread;
    return TN_LIKELY(tn_gate_try_enter(self)) ? self : tn_thread_enter_slowly();
}

TN_FAST void tn_thread_leave(struct tn_thread *self)
{
    TN_ASSERT_ENTERED();
    if (TN_LIKELY(self->leaves_quickly))
        tn_gate_leave(self);
    else
        tn_thread_leave_slowly(self);
}

/* Asks the kernel again whether it has the barrier, for a test that simulates another. */
void tn_threads_set_up_barrier(void);

/* Has every record shed, by its owner or on a visit, and returns when that is done. No owner waits.
 * The caller is outside, and is not a signal handler that interrupted tarn. */
void tn_threads_shed_all(void);

/* Asks every owner to shed at its next call, and visits those that have ignored the last such
 * request. It waits for nobody. The caller has entered, and is not cut off. */
void tn_threads_request_shedding(void);

/* Makes tn_gate_try_enter_undiverted fail on every thread, or ends that. The terms are those of
 * shedding all. */
void tn_threads_divert(bool is_diverted);

/* Stops every other thread outside, for a fork or the verifier. The caller may go on using tarn. It
 * fails in a signal handler that interrupted tarn, and if the caller has stopped them already. */
bool tn_threads_stop(void);
bool tn_threads_are_stopped(void);
void tn_threads_resume(void);

#endif
