/* Pins (lib/heap/lookup.h). Two readers look a span up and read its memory. Another thread frees the
 * span and tries to unmap it; if a pin puts that off, the span may be handed out again.
 *
 * The store that frees the span waits in a buffer, so it may reach memory after a later load. */

/* Each of these must make an assertion fail. */
#define WITHOUT_PIN_BEFORE_LOOKUP 1
#define WITHOUT_PIN_DURING_READ 2
#define WITHOUT_LOOK_AT_PINS 3
#define WITHOUT_PUBLISHING 4
#include "omission.pml"

#define ROUNDS 2

byte pins;
bool is_mapped = true;

/* In memory, and on its way there. */
bool is_handed_out = true;
bool is_free_buffered;

inline drain()
{
    if
    :: is_free_buffered -> is_handed_out = false; is_free_buffered = false
    :: else
    fi
}

proctype buffer()
{
end:
    do
    :: atomic { is_free_buffered -> drain() }
    od
}

proctype reader()
{
    byte round;
    bool is_found;
    for (round : 1 .. ROUNDS) {
        if
        :: HAS(WITHOUT_PIN_BEFORE_LOOKUP) -> pins++; is_found = is_handed_out
        :: else -> is_found = is_handed_out; pins++
        fi;
        if
        :: HAS(WITHOUT_PIN_DURING_READ) -> assert(!is_found || is_mapped); pins--
        :: else -> pins--; assert(!is_found || is_mapped)
        fi
    }
}

proctype unmapper()
{
    byte round;
    bool is_pinned;
    for (round : 1 .. ROUNDS) {
        is_free_buffered = true;
        atomic {
            if
            :: HAS(WITHOUT_PUBLISHING) -> drain()
            :: else
            fi;
            is_pinned = HAS(WITHOUT_LOOK_AT_PINS) && pins > 0
        }
        if
        :: !is_pinned -> is_mapped = false; break
        :: is_pinned -> atomic { drain(); is_handed_out = true }
        :: is_pinned /* it stays free, and is tried again */
        fi
    }
}

init
{
    choose_omission();
    atomic { run buffer(); run reader(); run reader(); run unmapper() }
}
