#include "pool/siblings.h"

#include "os/os.h"

/* After this many turns of tn_os_back_off, about ten milliseconds, a signal handler takes it that
 * its own thread holds the lock. */
enum { CUT_OFF_PATIENCE_TURNS = 200 };

static_assert(sizeof(struct tn_lanes) == TN_LANES_BYTES, "they fill their block");

bool tn_list_lock(const struct tn_thread *self, struct tarn_children *list, tarn_pool **newest)
{
    TN_ASSERT_ENTERED();
    for (unsigned turns = 0, tries = 0; !tn_list_try_lock(list, newest);) {
        do {
            if (tn_thread_is_cut_off(self) && ++tries > CUT_OFF_PATIENCE_TURNS)
                return false;
            tn_os_back_off(&turns);
        } while (tn_list_word(&list->list) & TN_LIST_LOCKED);
    }
    return true;
}

bool tn_siblings_remove(const struct tn_thread *self, const tarn_pool *pool)
{
    struct tarn_children *const list = tn_children_of(pool->parent, pool->lane);
    tarn_pool *newest;
    if (!tn_list_lock(self, list, &newest))
        return false;
    tn_list_unlock(list, tn_siblings_unlink(list, newest, pool));
    return true;
}

/* A lane's slot goes to the first thread that asks. */
static bool owns_slot(tarn_pool *parent, unsigned lane, unsigned number)
{
    if (number != 0 && lane != 0 && tn_slot_owner(parent, lane) == 0)
        TN_STORE(tn_lanes_of(parent)->lanes[lane].slot_owner, (uint16_t)number);
    return number != 0 && tn_slot_owner(parent, lane) == number &&
           !tn_pool_has(parent, TN_POOL_LAYERED);
}

bool tn_siblings_lock_for_child(struct tn_thread **self, tarn_pool *parent, struct tn_place *place)
{
    const unsigned number = tn_thread_is_guest(*self) ? tn_thread_number() : (*self)->number;
    place->lane = tn_lane_for(parent, number);
    place->list = tn_children_of(parent, place->lane);
    if (TN_UNLIKELY(!tn_list_try_lock(place->list, &place->newest))) {
        if (place->lane == 0 && !tn_pool_has(parent, TN_POOL_LAYERED) &&
            !tn_thread_is_cut_off(*self)) {
            tn_extra_add_lanes(self, parent);
            place->lane = tn_lane_for(parent, number);
            place->list = tn_children_of(parent, place->lane);
        }
        if (!tn_list_lock(*self, place->list, &place->newest))
            return false;
    }
    place->owns_slot = !tn_thread_is_cut_off(*self) && owns_slot(parent, place->lane, number);
    return true;
}

/* Takes a destroyed pool from its backlog's thread, unless that has claimed it. */
static bool detach(tarn_pool *pool)
{
    return atomic_compare_exchange_strong(&pool->state, &(uint8_t){TN_POOL_QUEUED},
                                          TN_POOL_DETACHED);
}

static bool is_in_backlog(const tarn_pool *pool)
{
    return TN_LOAD(pool->state) >= TN_POOL_QUEUED;
}

static tarn_pool *newest_to_die(const struct tn_thread *self, struct tarn_children *list)
{
    for (unsigned turns = 0; !tn_children_are_none(list); tn_os_back_off(&turns)) {
        tarn_pool *newest;
        tn_list_lock(self, list, &newest);
        tarn_pool *child = tn_slot_of(list);
        if (child && is_in_backlog(child) && detach(child))
            tn_slot_set(list, child = nullptr);
        /* A detached pool may be freed at once, so its link is read first. */
        for (tarn_pool *older; !child && (child = newest) && is_in_backlog(child);
             child = nullptr) {
            older = child->older;
            if (!detach(child))
                break;
            newest = older;
        }
        const bool is_claimed = child && is_in_backlog(child);
        tn_list_unlock(list, newest);
        if (!is_claimed)
            return child;
    }
    return nullptr;
}

/* A signal handler cannot wait for the lock or for a claim. It is about to end the process, so it
 * only steps past the dead. */
static tarn_pool *newest_to_die_cut_off(struct tarn_children *list)
{
    tarn_pool *const in_slot = tn_slot_of(list);
    if (in_slot && !tn_pool_is_gone(in_slot))
        return in_slot;
    tarn_pool *newest = tn_list_newest(list);
    while (newest && tn_pool_is_gone(newest))
        newest = newest->older;
    tn_slot_set(list, nullptr);
    tn_list_unlock(list, newest);
    return newest;
}

tarn_pool *tn_siblings_next_to_die_slowly(tarn_pool *parent)
{
    struct tn_thread *const self = tn_thread_enter();
    tarn_pool *child = nullptr;
    /* The parent's own list comes last, since its children are older than those on the lanes. */
    for (unsigned lane = tn_lanes_of(parent) ? TN_LANE_COUNT : 1; !child && lane-- > 0;) {
        struct tarn_children *const list = tn_children_of(parent, lane);
        child =
            tn_thread_is_cut_off(self) ? newest_to_die_cut_off(list) : newest_to_die(self, list);
    }
    tn_thread_leave(self);
    return child;
}
