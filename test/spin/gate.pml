/* One gate (lib/os/gate.h) between its owner, a visitor, and a signal handler that interrupts the
 * owner and is cut off (lib/allocator/thread.c).
 *
 * The owner's plain stores wait in a buffer for each variable, so they may reach memory after its
 * later loads and out of order. Loads are not reordered: the code's are acquires. */

/* Each of these must make an assertion fail. */
#define WITHOUT_BARRIER 1
#define WITHOUT_FENCE 2
#define WITHOUT_RELEASE 3
#define WITHOUT_AWAIT 4
#define WITHOUT_EXCHANGE_TO_UNFENCE 5
#define WITHOUT_REGISTRY_TO_WAIT_AT 6
#define WITHOUT_STANDSTILL 7
#define WITHOUT_AWAIT_BEFORE_STANDSTILL 8
#include "omission.pml"

#define ENTRIES 3
#define VISITS 2

#define FENCED 1
#define VISITED 2

bool has_barrier; /* the kernel */
bool registry;
bool standstill;
byte signals = FENCED;

/* In memory, and on their way there. */
bool inside;
byte guarded;
chan inside_stores = [2] of { bool };
chan guarded_stores = [1] of { byte };

/* What the owner's signal handler sees. */
bool sees_inside;
bool is_at_registry;
bool is_owner_paused;

/* For the assertions only. */
bool is_owner_in;
bool is_visitor_in;
byte changes;

#define IS_FLUSHED (empty(inside_stores) && empty(guarded_stores))

inline store_inside(value)
{
    atomic { inside_stores ! value; sees_inside = value }
}

inline leave()
{
    if
    :: HAS(WITHOUT_RELEASE) -> empty(guarded_stores)
    :: else
    fi;
    store_inside(false)
}

inline enter_fenced()
{
    store_inside(true);
    if
    :: HAS(WITHOUT_FENCE) -> IS_FLUSHED
    :: else
    fi;
    seen = signals;
    has_entered = !(seen & VISITED);
    if
    :: !has_entered -> leave()
    :: seen == FENCED && has_barrier ->
        signals = (signals == FENCED || !HAS(WITHOUT_EXCHANGE_TO_UNFENCE) -> 0 : signals)
    :: else
    fi
}

inline enter()
{
    store_inside(true);
    has_entered = signals == 0;
    if
    :: !has_entered -> leave(); enter_fenced()
    :: else
    fi;
    if
    :: !has_entered && HAS(WITHOUT_REGISTRY_TO_WAIT_AT) ->
        is_at_registry = true;
        lock(registry);
        enter_fenced();
        assert(has_entered);
        registry = false;
        is_at_registry = false
    :: else
    fi
}

proctype owner() provided (!is_owner_paused)
{
    byte turn, seen;
    bool has_entered;
    for (turn : 1 .. ENTRIES) {
        enter();
        atomic { assert(!is_visitor_in); is_owner_in = true }
        atomic { changes++; guarded_stores ! changes; is_owner_in = false }
        leave()
    }
}

proctype memory()
{
end:
    do
    :: inside_stores ? inside
    :: guarded_stores ? guarded
    od
}

proctype visitor()
{
    byte turn;
    bool was_unfenced;
    for (turn : 1 .. VISITS) {
        lock(registry);
        atomic { was_unfenced = signals == 0; signals = FENCED | VISITED }
        if
        :: was_unfenced && HAS(WITHOUT_BARRIER) -> IS_FLUSHED
        :: else
        fi;
        if
        :: HAS(WITHOUT_AWAIT_BEFORE_STANDSTILL) -> !inside || !HAS(WITHOUT_AWAIT); lock(standstill)
        :: else -> lock(standstill); !inside
        fi;
        atomic { assert(!is_owner_in && guarded == changes); is_visitor_in = true }
        atomic { changes++; guarded = changes; is_visitor_in = false }
        standstill = false;
        signals = FENCED;
        registry = false
    }
}

/* Its thread stands still until it returns, so a wait for that thread is a deadlock. */
proctype handler()
{
end:
    atomic { sees_inside || is_at_registry -> is_owner_paused = true }
    if
    :: HAS(WITHOUT_STANDSTILL) ->
        if
        :: lock(standstill)
        :: timeout -> assert(false)
        fi
    :: else
    fi;
    assert(!is_visitor_in);
    standstill = (HAS(WITHOUT_STANDSTILL) -> false : standstill);
    is_owner_paused = false
}

init
{
    atomic {
        choose_omission();
        if
        :: has_barrier = true
        :: has_barrier = false
        fi;
        run memory();
        run owner();
        run visitor();
        run handler()
    }
}
