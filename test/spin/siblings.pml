/* One parent's own list of children (lib/pool/siblings.h). Its owner makes and destroys children, a
 * guest destroys some too, and a third thread may trim at any time. Then the owner or the guest
 * tears the parent down. Gates are locks here, which gate.pml justifies. */

/* Each of these must make an assertion fail. */
#define WITHOUT_QUEUE 1
#define WITHOUT_COMPARE_TO_PUSH 2
#define WITHOUT_EXCHANGE_TO_DRAIN 3
#define WITHOUT_MARK_BEFORE_PUSH 4
#define WITHOUT_VISIT_TO_RELIEVE 5
#define WITHOUT_VISIT_TO_TRIM 6
#define WITHOUT_DRAIN_IN_TEARDOWN 7
#define WITHOUT_GATE_IN_TEARDOWN 8
#include "omission.pml"

#define CHILDREN 3
#define MAX_BACKLOG 2

#define OWNER 0
#define GUEST 1

/* Headers are numbered from 1, and never used again once freed. Locals are zeroed after use, which
 * leaves fewer states to search. */
#define NONE 0
#define LIST 0
#define first_child older_sibling[LIST]

mtype = { ALIVE, DYING, DEAD, RESTING, FREED };

mtype state[CHILDREN + 1];
byte older_sibling[CHILDREN + 1];
byte back[CHILDREN + 1];
byte next_queued[CHILDREN + 1];
byte queue;
byte backlog;
bool has_mail;
byte list_owner = OWNER;

bool gate[2];
bool registry;

/* The program's side. */
chan handed_over = [CHILDREN] of { byte };
bool is_quiet[2];
byte last_user;
byte made;
byte ended;

#define touch(header) assert(state[header] != FREED)

inline unlink_and_free(header)
{
    atomic { touch(header); older = older_sibling[header]; newer = back[header] }
    atomic { touch(newer); older_sibling[newer] = older }
    atomic { touch(older); back[older] = (older == NONE -> 0 : newer); older = 0; newer = 0 }
    atomic { touch(header); state[header] = FREED }
}

inline drain()
{
    dead = first_child;
    if
    :: state[dead] == RESTING -> unlink_and_free(dead)
    :: else
    fi;
    has_mail = false;
    if
    :: HAS(WITHOUT_EXCHANGE_TO_DRAIN) -> atomic { dead = queue; queue = NONE }
    :: else -> dead = queue; queue = NONE
    fi;
    do
    :: dead != NONE -> rest = next_queued[dead]; unlink_and_free(dead); dead = rest
    :: else -> break
    od
}

inline enqueue(header)
{
    state[header] = (HAS(WITHOUT_MARK_BEFORE_PUSH) -> DEAD : state[header]);
    do
    :: next_queued[header] = queue;
        atomic {
            if
            :: queue == next_queued[header] || !HAS(WITHOUT_COMPARE_TO_PUSH) ->
                older = queue; queue = header; break
            :: else
            fi
        }
    od;
    if
    :: HAS(WITHOUT_MARK_BEFORE_PUSH)
    :: else -> atomic { touch(header); state[header] = DEAD }
    fi;
    atomic { backlog = (older == NONE -> 1 : backlog + 1); older = 0 }
    has_mail = true
}

/* The list may be hot at any time. */
inline destroy(self, header)
{
    atomic { lock(gate[self]); assert(state[header] == ALIVE || state[header] == DYING); ended++ }
    if
    :: list_owner == self && first_child == header -> state[header] = RESTING
    :: list_owner == self || !HAS(WITHOUT_QUEUE) -> unlink_and_free(header)
    :: else -> enqueue(header)
    fi;
    gate[self] = false
}

inline create()
{
    lock(gate[OWNER]);
    if
    :: has_mail -> drain()
    :: else
    fi;
    child = first_child;
    if
    :: state[child] == RESTING -> state[child] = ALIVE /* the same kind of pool */
    :: true ->
        if
        :: state[child] == RESTING -> drain()
        :: else
        fi;
        atomic { child = turn; state[child] = ALIVE; older = first_child }
        older_sibling[child] = older;
        atomic { touch(older); back[older] = (older == NONE -> 0 : child); older = 0 }
        first_child = child
    fi;
    atomic { made++; gate[OWNER] = false }
}

inline next_child(self)
{
    if
    :: HAS(WITHOUT_GATE_IN_TEARDOWN) -> lock(gate[self])
    :: else
    fi;
    child = first_child;
    if
    :: child != NONE && HAS(WITHOUT_DRAIN_IN_TEARDOWN) &&
       (queue != NONE || state[child] == RESTING || list_owner != self) ->
        if
        :: HAS(WITHOUT_GATE_IN_TEARDOWN)
        :: else -> lock(gate[self])
        fi;
        drain();
        list_owner = self;
        child = first_child;
        gate[self] = false
    :: else ->
        child = first_child;
        gate[self] = (HAS(WITHOUT_GATE_IN_TEARDOWN) -> false : gate[self])
    fi
}

inline finish(self)
{
    is_quiet[self] = true;
    if
    :: last_user == self ->
        is_quiet[OWNER] && is_quiet[GUEST];
        do
        :: next_child(self);
            if
            :: child == NONE -> break
            :: else -> atomic { assert(state[child] == ALIVE); state[child] = DYING }
            fi;
            destroy(self, child)
        od;
        atomic {
            lock(gate[self]); /* to free the parent */
            assert(ended == made && queue == NONE);
            for (child : 1 .. CHILDREN) {
                assert(state[child] == FREED || state[child] == 0)
            }
            gate[self] = false
        }
    :: else
    fi
}

proctype owner()
{
    byte turn, child, dead, rest, older, newer;
    for (turn : 1 .. CHILDREN) {
        create();
        if
        :: handed_over ! child
        :: destroy(OWNER, child)
        :: skip /* it is left to the parent's teardown */
        fi
    }
    finish(OWNER)
}

proctype guest()
{
    byte child, dead, rest, older, newer;
    do
    :: handed_over ? child ->
        destroy(GUEST, child);
        if
        :: backlog >= MAX_BACKLOG ->
            lock(registry);
            if
            :: HAS(WITHOUT_VISIT_TO_RELIEVE) -> lock(gate[OWNER]); drain(); gate[OWNER] = false
            :: else -> drain()
            fi;
            registry = false
        :: else
        fi
    :: is_quiet[OWNER] && len(handed_over) == 0 -> break
    od;
    finish(GUEST)
}

proctype trimmer()
{
    byte dead, rest, older, newer;
    lock(registry);
    if
    :: HAS(WITHOUT_VISIT_TO_TRIM) ->
        lock(gate[OWNER]);
        lock(gate[GUEST]);
        drain();
        gate[OWNER] = false;
        gate[GUEST] = false
    :: else -> drain()
    fi;
    registry = false
}

init
{
    atomic {
        choose_omission();
        select (last_user : OWNER .. GUEST);
        run owner();
        run guest();
        run trimmer()
    }
}
