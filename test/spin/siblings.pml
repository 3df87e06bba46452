/* One parent's slot and list (lib/pool/siblings.h), and a backlog (lib/pool/backlog.h). The slot's
 * owner makes and destroys children. A stranger destroys some too, at once or by its backlog, and
 * makes one. The backlog is drained at any time, by the stranger or a visitor, which gate.pml keeps
 * apart. When both threads are quiet, one of them tears the parent down.
 *
 * A lane is just such a slot and list. Memory is sequentially consistent here: the code publishes
 * with releases and reads with acquires, and no step needs a store to precede a later load. */

/* Each of these must make an assertion fail. */
#define WITHOUT_LOCK_TO_MOVE 1
#define WITHOUT_LOCK_FOR_STRANGER 2
#define WITHOUT_MARK_ON_PARENT 3
#define WITHOUT_CLAIM 4
#define WITHOUT_COMPARE_TO_DETACH 5
#define WITHOUT_LINK_READ_BEFORE_DETACH 6
#define WITHOUT_WAIT_FOR_CLAIMED 7
#define WITHOUT_WAIT_FOR_UNLOCK 8
#define WITHOUT_SLOT_READ_BEFORE_LIST 9
#define WITHOUT_LOCK_IN_TEARDOWN 10
#include "omission.pml"

/* Children are numbered from 1, and never used again once freed. Locals are zeroed after use, which
 * leaves fewer states to search. */
#define NONE 0
#define OWNERS_CHILDREN 3
#define STRANGERS_CHILD 4
#define CHILDREN 4

#define OWNER 0
#define STRANGER 1

mtype = { ALIVE, DYING, QUEUED, CLAIMED, DETACHED, FREED };

mtype state[CHILDREN + 1];
byte older[CHILDREN + 1];
byte newer[CHILDREN + 1];

/* The parent. The next two are one word. */
byte list;
bool is_locked;
byte slot;
bool has_queued;
bool is_parent_freed;

chan backlog = [CHILDREN] of { byte };

/* The program's side. */
chan handed_over = [CHILDREN] of { byte };
bool is_quiet[2];

#define touch(child) assert(state[child] != FREED)
#define touch_parent() assert(!is_parent_freed)
#define is_in_backlog(child) (state[child] == QUEUED || state[child] == CLAIMED)

inline lock_list(is_really)
{
    atomic {
        !is_locked || !(is_really) ->
        touch_parent();
        is_locked = is_locked || is_really;
        newest = list
    }
}

inline unlock_list()
{
    atomic { touch_parent(); list = newest; is_locked = false; newest = NONE }
}

inline free(child)
{
    atomic { touch(child); state[child] = FREED; older[child] = NONE; newer[child] = NONE }
}

inline push(child)
{
    atomic {
        touch(child);
        touch(newest);
        older[child] = newest;
        newer[newest] = (newest == NONE -> NONE : child);
        newest = child
    }
}

inline unlink(child)
{
    if
    :: atomic { child == slot -> touch_parent() } slot = NONE
    :: atomic { child != slot && child == newest -> touch(child); newest = older[child] }
    :: atomic {
            child != slot && child != newest ->
            touch(child);
            touch(newer[child]);
            touch(older[child]);
            assert(older[newer[child]] == child);
            older[newer[child]] = older[child];
            newer[older[child]] = (older[child] == NONE -> NONE : newer[child])
        }
    fi
}

inline remove(child, is_owner, needs_lock)
{
    if
    :: slot == child && (is_owner) -> slot = NONE
    :: else -> lock_list(needs_lock); unlink(child); unlock_list()
    fi;
    free(child)
}

inline create_as_owner(child)
{
    state[child] = ALIVE;
    if
    :: slot == NONE -> slot = child
    :: else ->
        lock_list(HAS(WITHOUT_LOCK_TO_MOVE));
        other = slot;
        if
        :: other != NONE -> push(other)
        :: else
        fi;
        atomic { list = newest; other = NONE }
        slot = child;
        unlock_list()
    fi
}

inline look_for_children()
{
    if
    :: HAS(WITHOUT_SLOT_READ_BEFORE_LIST) ->
        has_children = slot != NONE;
        has_children = has_children || list != NONE || (is_locked && HAS(WITHOUT_WAIT_FOR_UNLOCK))
    :: else ->
        has_children = list != NONE || is_locked;
        has_children = has_children || slot != NONE
    fi
}

inline detach(dead)
{
    atomic {
        touch(dead);
        is_detached = state[dead] == QUEUED || !HAS(WITHOUT_COMPARE_TO_DETACH);
        state[dead] = (is_detached -> DETACHED : state[dead])
    }
}

/* Leaves `child` as a living one, a claimed one, or none. */
inline detach_the_newest_dead()
{
    child = slot;
    if
    :: is_in_backlog(child) ->
        detach(child);
        if
        :: is_detached -> slot = NONE; child = NONE
        :: else
        fi
    :: else
    fi;
    do
    :: child == NONE && is_in_backlog(newest) ->
        atomic { touch(newest); other = older[newest] }
        detach(newest);
        if
        :: is_detached && HAS(WITHOUT_LINK_READ_BEFORE_DETACH) -> newest = other
        :: is_detached && !HAS(WITHOUT_LINK_READ_BEFORE_DETACH) ->
            touch(newest); newest = older[newest]
        :: else -> child = newest
        fi
    :: else -> break
    od;
    atomic { child = (child == NONE -> newest : child); other = NONE; is_detached = false }
}

inline next_to_die()
{
    if
    :: !has_queued -> child = (slot != NONE -> slot : list)
    :: else ->
        do
        :: look_for_children();
            if
            :: !has_children -> child = NONE; break
            :: else
            fi;
            lock_list(true);
            detach_the_newest_dead();
            is_claimed = is_in_backlog(child);
            unlock_list();
            if
            :: !is_claimed -> break
            :: is_claimed && !HAS(WITHOUT_WAIT_FOR_CLAIMED) -> child = NONE; break
            :: else -> child = NONE
            fi
        od
    fi
}

proctype teardown()
{
    byte child, newest, other;
    bool is_owner, has_children, is_detached, is_claimed;
    atomic {
        is_quiet[OWNER] && is_quiet[STRANGER];
        if
        :: is_owner = true
        :: is_owner = false
        fi
    }
    do
    :: next_to_die();
        if
        :: child == NONE -> break
        :: else ->
            atomic { assert(state[child] == ALIVE); state[child] = DYING; has_children = false }
        fi;
        remove(child, is_owner, has_queued && HAS(WITHOUT_LOCK_IN_TEARDOWN))
    od;
    atomic {
        is_parent_freed = true;
        for (child : 1 .. CHILDREN) {
            assert(state[child] != ALIVE && state[child] != QUEUED)
        }
    }
}

proctype owner()
{
    byte child, newest, other;
    for (child : 1 .. OWNERS_CHILDREN) {
        create_as_owner(child);
        if
        :: handed_over ! child
        :: remove(child, true, true)
        :: skip /* it is left to the teardown */
        fi
    }
    is_quiet[OWNER] = true
}

proctype stranger()
{
    byte child, newest;
    do
    :: handed_over ? child ->
        if
        :: remove(child, !HAS(WITHOUT_LOCK_FOR_STRANGER), true)
        :: has_queued = HAS(WITHOUT_MARK_ON_PARENT);
            atomic { state[child] = QUEUED; backlog ! child }
        fi;
        child = NONE
    :: state[STRANGERS_CHILD] == 0 ->
        atomic { lock_list(true); state[STRANGERS_CHILD] = ALIVE; push(STRANGERS_CHILD) }
        unlock_list()
    :: is_quiet[OWNER] && len(handed_over) == 0 -> break
    od;
    is_quiet[STRANGER] = true
}

/* It may keep the lock from one child to the next. Freeing each at once only makes a late touch
 * likelier than in the code. */
proctype drain()
{
    byte child, newest;
    bool is_claimed, has_lock;
end:
    do
    :: atomic {
            backlog ? child;
            is_claimed = state[child] == QUEUED;
            state[child] = (is_claimed && HAS(WITHOUT_CLAIM) -> CLAIMED : state[child])
        }
        if
        :: is_claimed && !has_lock -> lock_list(true); has_lock = true; unlink(child)
        :: is_claimed && has_lock -> unlink(child)
        :: else
        fi;
        atomic { free(child); child = NONE; is_claimed = false }
    :: has_lock -> atomic { unlock_list(); has_lock = false }
    od
}

init
{
    atomic {
        choose_omission();
        run owner();
        run stranger();
        run drain();
        run teardown()
    }
}
