/* One gate (lib/thread). Its owner enters again and again, as a guest if it meets a visit. A signal
 * handler interrupts it once, and is cut off. Another thread trims, ends epochs and forks; the lock
 * of visitors makes those take turns, so here they are one process.
 *
 * The owner's plain stores wait in a buffer for each variable, so they may reach memory after its
 * later loads and out of order. Loads are not reordered: the code's are acquires. */

/* Each of these must make an assertion fail. */
#define WITHOUT_BARRIER 1
#define WITHOUT_FENCE 2
#define WITHOUT_RELEASE 3
#define WITHOUT_CLAIM 4
#define WITHOUT_LOOK_AT_MARK 5
#define WITHOUT_COMPARE_TO_LOWER 6
#define WITHOUT_SECOND_LOOK_AT_HOLDS 7
#define WITHOUT_OWN_SHEDDING 8
#define WITHOUT_WAIT_FOR_OWNER 9
#define WITHOUT_WAIT_FOR_GUESTS 10
#define WITHOUT_COUNT_OF_NESTED_GUEST 11
#define WITHOUT_ADMISSION_UNTIL_SEAL 12
#include "omission.pml"

#define ENTRIES 2
#define ERRANDS 2

#define FENCE 1
#define SHED 2
#define VISIT 4
#define SEALED 255

bool has_barrier; /* the kernel */
bool is_stopping;
byte signals = FENCE;
byte guest_count;

/* In memory, and on their way there. */
bool is_outside = true;
byte cache;
chan mark_stores = [2] of { bool };
chan cache_stores = [1] of { byte };

/* What the owner's signal handler sees. */
bool sees_outside = true;
bool is_staying;
bool is_owner_paused;

/* For the assertions only. */
bool is_owner_in;
bool is_visitor_in;
bool is_stopped;
byte guests_in;
byte changes;
bool has_memory;
bool has_memory_from_before_trim;

#define IS_FLUSHED (empty(mark_stores) && empty(cache_stores))

inline store_mark(value)
{
    atomic { mark_stores ! value; sees_outside = value }
}

inline leave()
{
    if
    :: HAS(WITHOUT_RELEASE) -> empty(cache_stores)
    :: else
    fi;
    store_mark(true)
}

inline use_cache(keeps_memory)
{
    atomic { assert(!is_visitor_in && !is_stopped); is_owner_in = true }
    atomic {
        cache_stores ! changes + 1;
        changes++;
        has_memory = keeps_memory;
        has_memory_from_before_trim = has_memory_from_before_trim && keeps_memory;
        is_owner_in = false
    }
}

inline work_as_guest(is_counted)
{
    if
    :: is_counted -> atomic { guest_count != SEALED -> guest_count++ }
    :: else
    fi;
    atomic { assert(!is_stopped); guests_in++ }
    guests_in--;
    if
    :: is_counted -> guest_count--
    :: else
    fi
}

inline lower_fence()
{
    if
    :: has_barrier && !is_stopping && signals == FENCE ->
        atomic {
            seen = (signals == FENCE || !HAS(WITHOUT_COMPARE_TO_LOWER) -> 0 : signals);
            signals = seen
        }
        if
        :: seen == 0 && is_stopping && HAS(WITHOUT_SECOND_LOOK_AT_HOLDS) ->
            signals = signals | FENCE
        :: else
        fi
    :: else
    fi
}

proctype owner() provided (!is_owner_paused)
{
    byte turn, seen;
    for (turn : 1 .. ENTRIES) {
quickly:
        store_mark(false);
        if
        :: signals == 0 -> goto entered
        :: else -> leave()
        fi;
fenced:
        store_mark(false);
        if
        :: HAS(WITHOUT_FENCE) -> IS_FLUSHED
        :: else
        fi;
        lower_fence();
        if
        :: is_stopping ->
            leave();
            if
            :: !is_stopping -> goto fenced
            :: goto quickly /* in a signal handler, which is not cut off here */
            fi
        :: else -> seen = signals
        fi;
        if
        :: seen & VISIT ->
            leave();
            !is_stopping;
            is_staying = true;
            work_as_guest(true);
            is_staying = false;
            goto done
        :: (seen & (VISIT | SHED)) == SHED ->
            if
            :: HAS(WITHOUT_OWN_SHEDDING) -> use_cache(false)
            :: else
            fi;
            signals = signals & ~SHED
        :: else
        fi;
entered:
        use_cache(true);
        leave();
done:
        seen = 0
    }
}

proctype memory()
{
end:
    do
    :: mark_stores ? is_outside
    :: cache_stores ? cache
    od
}

/* Its thread stands still until it returns, so a wait for that thread is a deadlock. */
proctype handler()
{
end:
    atomic { !sees_outside || is_staying -> is_owner_paused = true }
    if
    :: !is_stopping || HAS(WITHOUT_ADMISSION_UNTIL_SEAL)
    :: timeout -> assert(false)
    fi;
    work_as_guest(!is_staying || HAS(WITHOUT_COUNT_OF_NESTED_GUEST));
    is_owner_paused = false
}

inline raise(wanted)
{
    if
    :: (signals & (wanted)) != (wanted) -> signals = signals | wanted
    :: else
    fi
}

inline settle()
{
    if
    :: has_barrier && HAS(WITHOUT_BARRIER) -> IS_FLUSHED
    :: else
    fi
}

inline try_visit()
{
    atomic {
        is_met = signals != (FENCE | SHED);
        signals = (is_met || !HAS(WITHOUT_CLAIM) -> signals : signals | VISIT)
    }
    if
    :: is_met
    :: else ->
        is_met = is_outside || !HAS(WITHOUT_LOOK_AT_MARK);
        if
        :: is_met ->
            atomic { assert(!is_owner_in && cache == changes); is_visitor_in = true }
            atomic {
                has_memory = false;
                has_memory_from_before_trim = false;
                is_visitor_in = false
            }
        :: else
        fi;
        signals = signals & ~(is_met -> VISIT | SHED : VISIT)
    fi
}

inline trim()
{
    has_memory_from_before_trim = has_memory;
    raise(FENCE | SHED);
    settle();
    do
    :: try_visit();
        if
        :: is_met -> break
        :: else
        fi
    od;
    assert(!has_memory_from_before_trim)
}

inline end_epoch()
{
    if
    :: signals & SHED -> settle(); try_visit()
    :: else -> raise(FENCE | SHED)
    fi
}

inline stop_and_resume()
{
    is_stopping = true;
    raise(FENCE);
    settle();
    is_outside || !HAS(WITHOUT_WAIT_FOR_OWNER);
    atomic { guest_count == 0 || !HAS(WITHOUT_WAIT_FOR_GUESTS) -> guest_count = SEALED }
    atomic { assert(!is_owner_in && guests_in == 0 && cache == changes); is_stopped = true }
    is_stopped = false;
    guest_count = 0;
    is_stopping = false
}

proctype other()
{
    byte turn;
    bool is_met;
    for (turn : 1 .. ERRANDS) {
        if
        :: trim()
        :: end_epoch()
        :: stop_and_resume()
        fi;
        is_met = false
    }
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
        run handler();
        run other()
    }
}
