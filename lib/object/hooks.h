/* How objects reach the checker, which defines this table, and how it and the profiler reach every
 * call. A hook that finds a fault reports it and aborts. */
#ifndef TN_OBJECT_HOOKS_H
#define TN_OBJECT_HOOKS_H

#include "object/arena.h"

/* What a checked chunk has after its object, at least. */
constexpr unsigned TN_OBJECT_RED_ZONE_BYTES = 8;

struct tn_object_checker {
    /* The most that the checker adds to an allocation that has a node of its own. */
    size_t node_overhead_bytes;

    /* These are for small objects. `begin` opens `size` bytes of a chunk to the program. */
    void (*begin)(tarn_pool *pool, char *object, size_t size);
    /* Checks a live object, and returns that size. */
    size_t (*size)(tarn_pool *pool, char *object);
    /* Takes a live object, and vacates it later. */
    void (*free)(tarn_pool *pool, struct tn_arena *arena, char *object);
    /* Vacates all that it has taken. */
    void (*give_up)(tarn_pool *pool, struct tn_arena *arena);
    /* Checks every chunk, at the pool's teardown. */
    void (*finish)(tarn_pool *pool, struct tn_arena *arena);

    /* For an address that is not a live object. */
    void (*report_slip)(const void *object, const char *slip);
};

TN_SHARED const struct tn_object_checker tn_object_checker;

/* Closes the inline paths of all pools, or opens them unless pools are checked. */
static inline void tn_objects_divert(bool is_on)
{
    const bool is_closed = is_on || tn_checking_settle();
    __atomic_store_n(&tarn_object_inline_mask, is_closed ? 0 : TN_PAGE_BYTES - 1, __ATOMIC_SEQ_CST);
}

#endif
