#include "pool/owner.h"

#include "pool/extra.h"

/* Setting an owner cannot fail, so owners that could get no extra share this list. */
static struct tn_link *shared_list;
static atomic_bool is_shared_list_used; /* any thread sets it */

void tarn_allocator_set_owner(tarn_allocator *allocator, tarn_pool *pool)
{
    if (!tn_allocator_if_explicit(allocator))
        return;
    struct tn_extra *const extra = pool ? tn_extra_try_get(pool) : nullptr;
    if (pool)
        tn_pool_set_flags(pool, TN_POOL_OWNS_ALLOCATORS, true);
    if (pool && !extra)
        is_shared_list_used = true;
    struct tn_thread *const self = tn_thread_enter();
    tn_explicit_set_owner(self, allocator, extra ? &extra->owned_allocators : &shared_list, pool);
    tn_thread_leave(self);
}

void tn_owner_destroy_allocators(struct tn_thread *self, tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_of(pool);
    if (extra)
        tn_explicit_destroy_owned(self, &extra->owned_allocators, pool);
    if (is_shared_list_used)
        tn_explicit_destroy_owned(self, &shared_list, pool);
}
