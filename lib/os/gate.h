/* A gate is a lock that is nearly free for its one owner, and dear for the rare visitor.
 *
 * The owner stores `inside`, then loads `signals`; a visitor stores `signals`, then loads `inside`.
 * At least one must see the other's store. The visitor pays for that with a barrier on every
 * thread, unless the gate is fenced: its owner then orders the two accesses itself. A visit leaves
 * the gate fenced until the owner next enters, so a sleeping owner costs one barrier however often
 * it is visited. Without the kernel's barrier, gates stay fenced.
 *
 * Visitors exclude each other by other means, and are never inside a gate while they wait. */
#ifndef TN_OS_GATE_H
#define TN_OS_GATE_H

#include "os/sanitizer.h"

enum tn_gate_signal { TN_GATE_FENCED = 1, TN_GATE_VISITED = 2 };

struct tn_gate {
    atomic_bool inside;      /* the owner writes, visitors read */
    _Atomic uint8_t signals; /* visitors write; the owner clears a lone TN_GATE_FENCED */
};

static inline bool tn_gate_is_inside(const struct tn_gate *gate)
{
    return TN_LOAD(gate->inside);
}

TN_FAST void tn_gate_leave(struct tn_gate *gate)
{
    atomic_store_explicit(&gate->inside, false, memory_order_release);
    TN_KEEP_ORDER();
}

/* Fails if any signal is up, or if a signal handler has interrupted the owner inside. */
TN_FAST bool tn_gate_try_enter(struct tn_gate *gate)
{
    /* ThreadSanitizer does not model the kernel's barrier. */
    const memory_order mark = TN_BUILT_FOR_TSAN ? memory_order_seq_cst : memory_order_relaxed;
    const memory_order look = TN_BUILT_FOR_TSAN ? memory_order_seq_cst : memory_order_acquire;
    if (TN_UNLIKELY(tn_gate_is_inside(gate)))
        return false;
    atomic_store_explicit(&gate->inside, true, mark);
    TN_KEEP_ORDER();
    if (TN_LIKELY(atomic_load_explicit(&gate->signals, look) == 0))
        return true;
    tn_gate_leave(gate);
    return false;
}

/* Fails only during a visit. Leave with tn_gate_leave_noted if tn_race_needs_notes. */
bool tn_gate_enter_fenced(struct tn_gate *gate);
void tn_gate_leave_noted(struct tn_gate *gate);

/* Asks for the kernel's barrier. Call it before any gate is used, and again after a fork. */
void tn_gate_setup(void);

/* Puts a gate that nobody is using in its first state: fenced, and outside. */
void tn_gate_reset(struct tn_gate *gate);

/* A visit: close each gate, call tn_gate_settle once if any close returned true, then await each.
 * The owners stay outside until their gates are opened. */
bool tn_gate_close(struct tn_gate *gate);
void tn_gate_settle(void);
void tn_gate_await(struct tn_gate *gate);
void tn_gate_open(struct tn_gate *gate);

#endif
