/* A thread's first call, its slow way through the gate, and its exit. */
#include "thread/thread.h"

#include "heap/budget.h"
#include "os/os.h"
#include "os/pin.h"
#include "os/settings.h"
#include "thread/hold.h"

#include <errno.h>
#include <pthread.h>

/* Earlier than a program's own constructors, so that tarn's fork handlers enclose theirs. */
#define CONSTRUCTOR_PRIORITY 101

/* Constant after start_process. */
static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *record)
{
    struct tn_thread *const self = tn_thread_enter();
    if (self == record)
        tn_thread_hooks.shed(self);
    tn_thread_leave(self);
    tn_caller.has_exited = true;
    tn_caller.number = 0;
    TN_KEEP_ORDER();
    tn_own_thread = &tn_guest_records[TN_GUEST].thread;
    TN_KEEP_ORDER();
    tn_gate_leave(record); /* a signal handler may have ended the thread inside */
    tn_record_vacate(record);
}

void tn_threads_set_up_barrier(void)
{
    if (!tn_race_needs_notes() && tn_os_barrier_register())
        tn_holds &= ~(unsigned)TN_HOLD_NO_BARRIER;
    else
        tn_holds |= TN_HOLD_NO_BARRIER;
}

static void start_process(void)
{
    size_t max_free;
    if (tn_setting_size("TARN_MAX_FREE", &max_free))
        tn_budget_fix_ceiling(max_free);
    tn_threads_set_up_barrier();
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    pthread_atfork(tn_hold_before_fork, tn_hold_after_fork_in_parent, tn_hold_after_fork_in_child);
}

/* Registering for the kernel's barrier takes milliseconds once there are several threads. */
__attribute__((constructor(CONSTRUCTOR_PRIORITY))) static void start_early(void)
{
    tn_os_pin_library();
    pthread_once(&started, start_process);
}

static void attach(void)
{
    tn_caller.waits++;
    TN_KEEP_ORDER();
    pthread_once(&started, start_process);
    struct tn_thread *const record = has_exit_key ? tn_record_occupy() : nullptr;
    if (record) {
        tn_own_thread = record;
        tn_caller.number = record->number;
    }
    TN_KEEP_ORDER();
    tn_caller.waits--;

    /* Last, since it may call a malloc that is built on pools. */
    const int saved_errno = errno;
    if (record && pthread_setspecific(exit_key, record) != 0)
        on_thread_exit(record);
    errno = saved_errno;
}

unsigned tn_thread_number(void)
{
    return tn_caller.number;
}

/* Whoever changes the holds raises the fence afterwards, and may have found it still up. */
static void lower_fence(struct tn_thread *own)
{
    const unsigned holds = tn_holds;
    unsigned fenced = TN_SIGNAL_FENCE | (own->signals & TN_SIGNAL_DIVERT);
    if ((holds & ~(unsigned)TN_HOLD_DIVERTED) == 0 &&
        atomic_compare_exchange_strong(&own->signals, &fenced, holds ? TN_SIGNAL_DIVERT : 0) &&
        tn_holds != holds)
        own->signals |= TN_SIGNAL_FENCE;
}

/* Fails during a visit. */
static bool enter_fenced(struct tn_thread *own)
{
    for (;; tn_hold_await_end()) {
        own->is_outside = false;
        lower_fence(own);
        if (!(tn_holds & TN_HOLD_STOPPING))
            break;
        tn_gate_leave(own);
    }
    const unsigned signals = own->signals;
    if (signals & TN_SIGNAL_VISIT) {
        tn_gate_leave(own);
        return false;
    }
    tn_race_note_acquire(own);
    if (signals & TN_SIGNAL_SHED) {
        tn_thread_hooks.shed(own);
        own->signals &= (unsigned)~TN_SIGNAL_SHED;
    }
    return true;
}

struct tn_thread *tn_thread_enter_slowly(void)
{
    const bool is_cut_off = tn_thread_is_interrupted();
    if (!is_cut_off && !tn_caller.has_stopped_others) {
        if (tn_thread_is_guest(tn_own_thread) && !tn_caller.has_exited)
            attach();
        if (!tn_thread_is_guest(tn_own_thread) && enter_fenced(tn_own_thread))
            return tn_own_thread;
        /* A stream of guests would keep a stop waiting. */
        if (tn_holds & TN_HOLD_STOPPING)
            tn_hold_await_end();
    }
    tn_guest_arrive();
    return &tn_guest_records[is_cut_off ? TN_GUEST_CUT_OFF : TN_GUEST].thread;
}

void tn_thread_leave_slowly(struct tn_thread *self)
{
    if (tn_thread_is_guest(self)) {
        tn_guest_depart();
    } else {
        tn_race_note_release(self);
        tn_gate_leave(self);
    }
}
