/* Thread records, and their gates.
 *
 * A record is one page. It begins with a struct tn_thread, and higher tiers lay out the rest, which
 * starts as zeroes. Records are never freed: a new thread takes over that of one that has gone.
 *
 * The owner clears `is_outside`, then loads `signals`; a visitor stores `signals`, then loads
 * `is_outside`. At least one must see the other's store. The visitor pays for that with a barrier
 * on every thread. While the fence is up, the owner orders its two accesses itself. */
#ifndef TN_THREAD_RECORD_H
#define TN_THREAD_RECORD_H

#include "os/sanitizer.h"

constexpr size_t TN_THREAD_RECORD_BYTES = 4 * TN_KIB;

/* Further threads work as guests. More would only lengthen a table that is mostly untouched. */
constexpr unsigned TN_MAX_THREADS = 16384;

enum tn_signal {
    TN_SIGNAL_FENCE = 1, /* enter by the slow path; the owner lowers it */
    TN_SIGNAL_SHED = 2,  /* a request to shed; whoever has done that lowers it */
    TN_SIGNAL_VISIT = 4, /* a visitor has the record, and lowers this when done */
    TN_SIGNAL_DIVERT = 8 /* see tn_threads_divert; the owner changes it, as it lowers the fence */
};

/* Zeroed, it is a guest's: nobody gets through its gate. */
struct tn_thread {
    /* Whole words, and apart, since processors forward narrow stores to loads slowly. */
    _Atomic unsigned is_outside; /* the owner writes, and anyone reads */
    unsigned number;             /* constant: from 1 up, or 0 for a guest */
    _Atomic unsigned signals;    /* any thread, by atomic read-modify-write */
    bool leaves_quickly;         /* constant: it has an owner, and ThreadSanitizer needs no notes */
};

TN_FAST void tn_gate_leave(struct tn_thread *self)
{
    atomic_store_explicit(&self->is_outside, true, memory_order_release);
    TN_KEEP_ORDER();
}

/* Fails if one of `signals` is up, or if a signal handler has interrupted the owner inside. */
TN_FAST bool tn_gate_try_enter_unless(struct tn_thread *self, unsigned signals)
{
    /* ThreadSanitizer does not model the kernel's barrier. */
    const memory_order mark = TN_BUILT_FOR_TSAN ? memory_order_seq_cst : memory_order_relaxed;
    const memory_order look = TN_BUILT_FOR_TSAN ? memory_order_seq_cst : memory_order_acquire;
    if (TN_UNLIKELY(!TN_LOAD(self->is_outside)))
        return false;
    atomic_store_explicit(&self->is_outside, false, mark);
    TN_KEEP_ORDER();
    if (TN_LIKELY((atomic_load_explicit(&self->signals, look) & signals) == 0))
        return true;
    tn_gate_leave(self);
    return false;
}

TN_FAST bool tn_gate_try_enter(struct tn_thread *self)
{
    return tn_gate_try_enter_unless(self, ~(unsigned)TN_SIGNAL_DIVERT);
}

/* For a fast path that gives a pool new memory. */
TN_FAST bool tn_gate_try_enter_undiverted(struct tn_thread *self)
{
    return tn_gate_try_enter_unless(self, ~0U);
}

/* The calls below take no lock, and any thread may make them. */

/* Returns a vacant record or a new one, or NULL. */
struct tn_thread *tn_record_occupy(void);
void tn_record_vacate(const struct tn_thread *record);

/* For the child of a fork: makes every record but `own` vacant, and writes to none of them. */
void tn_records_vacate_others(const struct tn_thread *own);

/* The record with that number, which some thread has had. */
struct tn_thread *tn_record_numbered(unsigned number);

/* The record after `previous`, vacant or not; NULL asks for the first, and follows the last. */
struct tn_thread *tn_record_next(const struct tn_thread *previous);

/* The TN_MAX_THREADS places of the records, by number, for a reader in another process. */
struct tn_thread *_Atomic const *tn_records_table(void);

#endif
