#include "os/gate.h"

#include "os/os.h"

/* Far longer than a core keeps a store to itself, and longer than a scheduler tick. */
enum { STORE_DRAIN_US = 20000 };

/* Set at start and cleared by a visitor; any owner reads it. */
static atomic_bool may_unfence;

void tn_gate_setup(void)
{
    may_unfence = !tn_race_needs_notes() && tn_os_barrier_register();
}

void tn_gate_reset(struct tn_gate *gate)
{
    gate->inside = false;
    gate->signals = TN_GATE_FENCED;
}

bool tn_gate_enter_fenced(struct tn_gate *gate)
{
    gate->inside = true;
    uint8_t signals = gate->signals;
    if (signals & TN_GATE_VISITED) {
        tn_gate_leave(gate);
        return false;
    }
    /* Fails if a visitor has just counted on the fence. */
    if (signals == TN_GATE_FENCED && may_unfence)
        atomic_compare_exchange_strong(&gate->signals, &signals, 0);
    tn_race_note_acquire(gate);
    return true;
}

void tn_gate_leave_noted(struct tn_gate *gate)
{
    tn_race_note_release(gate);
    tn_gate_leave(gate);
}

bool tn_gate_close(struct tn_gate *gate)
{
    return atomic_exchange(&gate->signals, TN_GATE_FENCED | TN_GATE_VISITED) == 0;
}

void tn_gate_settle(void)
{
    if (tn_os_barrier())
        return;
    /* The call was forbidden after start, as by a seccomp filter. Outwait the owners' pending
     * stores this once; each gate stays fenced from its first visit on. */
    may_unfence = false;
    tn_os_sleep_us(STORE_DRAIN_US);
}

void tn_gate_await(struct tn_gate *gate)
{
    for (unsigned turns = 0; gate->inside;)
        tn_os_back_off(&turns);
    tn_race_note_acquire(gate);
}

void tn_gate_open(struct tn_gate *gate)
{
    tn_race_note_release(gate);
    gate->signals = TN_GATE_FENCED;
}
