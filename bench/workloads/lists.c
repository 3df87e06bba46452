/* Long lists of cleanups and of pools. */
#include "workloads/steps.h"

enum {
    CANCEL_POOLS_PER_BATCH = 20,
    CLEANUPS_PER_POOL = 256,
    WIDE_POOLS = 10000,
    /* Some peers destroy a tree by recursion, and must not run out of stack. */
    DEEP_POOLS = 1000,
};

long cancels(void)
{
    static char resources[CLEANUPS_PER_POOL];
    cleanup *handles[CLEANUPS_PER_POOL];
    for (unsigned i = 0; i < CANCEL_POOLS_PER_BATCH; i++) {
        pool *const p = pool_create(root);
        for (unsigned k = 0; k < CLEANUPS_PER_POOL; k++)
            handles[k] = defer(p, resources + k);
        for (unsigned k = 0; k < CLEANUPS_PER_POOL; k++)
            cancel(p, handles[k], resources + k);
        pool_destroy(p);
    }
    return CANCEL_POOLS_PER_BATCH * CLEANUPS_PER_POOL;
}

/* Where the library has no tree, an array stands in for it. */
HOT long build_and_destroy_tree(unsigned count, bool is_chain)
{
    static pool *members[WIDE_POOLS];
    pool *const top = pool_create(root);
    pool *parent = top;
    for (unsigned i = 0; i < count; i++) {
        pool *const child = accept_into(pool_create(parent));
        if (is_chain)
            parent = child;
        if (!BACKEND_HAS_TREE)
            members[i] = child;
    }
    if (!BACKEND_HAS_TREE)
        for (unsigned i = count; i > 0; i--)
            pool_destroy(members[i - 1]);
    pool_destroy(top);
    return count;
}

long wide(void)
{
    return build_and_destroy_tree(WIDE_POOLS, false);
}

long deep(void)
{
    return build_and_destroy_tree(DEEP_POOLS, true);
}
