/* Cleanups and teardown. The model follows a teardown lazily: each callback moves it on to the
 * cleanup that is due, which must be the one that tarn called. */
#include "stress/model/model.h"

/* Callbacks nest this deep at most. */
enum { MAX_CALLBACK_DEPTH = 4 };

struct teardown {
    struct pool *top;
    struct pool *current; /* NULL once the teardown is complete */
};

static bool has_cleanups(const struct world *world, const struct pool *top)
{
    return pool_totals(world, top).cleanups != 0;
}

/* Returns the child that must die next, given that tarn is calling `called`. One thread's children
 * die newest first. Between threads the order is open, so the model takes tarn's word for it, and
 * gives up the other threads' children that could have died unseen. */
static struct pool *next_child(const struct world *world, const struct pool *pool,
                               const struct cleanup *called)
{
    const struct pool *chosen = called ? called->pool : nullptr;
    while (chosen && chosen->parent != pool)
        chosen = chosen->parent;
    if (!chosen)
        return LIST_FIRST(&pool->children);

    struct pool *newest = nullptr;
    for (struct pool *each = LIST_FIRST(&pool->children); each; each = LIST_NEXT(each, sibling)) {
        if (each->maker != chosen->maker && !has_cleanups(world, each))
            return each;
        if (each->maker == chosen->maker && !newest)
            newest = each;
    }
    return newest;
}

/* Takes one step of a teardown whose current pool has no cleanup due. */
static void leave_phase(struct world *world, struct teardown *teardown,
                        const struct cleanup *called)
{
    struct pool *const pool = teardown->current;
    const bool has_children = !LIST_EMPTY(&pool->children);
    if (pool->phase == PHASE_PRE_CLEANUPS) {
        pool->phase = PHASE_CHILDREN;
    } else if (pool->phase == PHASE_CHILDREN && has_children) {
        teardown->current = next_child(world, pool, called);
        teardown->current->phase = PHASE_PRE_CLEANUPS;
    } else if (pool->phase == PHASE_CHILDREN) {
        pool->phase = PHASE_CLEANUPS;
    } else if (has_children || !LIST_EMPTY(&pool->pre_cleanups)) {
        pool->phase = PHASE_PRE_CLEANUPS;
    } else if (pool == teardown->top) {
        teardown->current = nullptr;
    } else {
        teardown->current = pool->parent;
        teardown->current->phase = PHASE_PRE_CLEANUPS; /* any new ones precede the next child */
        world_remove_pool(world, pool);
    }
}

/* Returns the next cleanup of the innermost teardown, or NULL if it has no more. */
static const struct cleanup *next_due(struct world *world, const struct cleanup *called)
{
    struct teardown *const teardown = world->teardown;
    while (teardown && teardown->current) {
        const struct pool *const pool = teardown->current;
        if (pool->phase == PHASE_PRE_CLEANUPS && !LIST_EMPTY(&pool->pre_cleanups))
            return LIST_FIRST(&pool->pre_cleanups);
        if (pool->phase == PHASE_CLEANUPS && !LIST_EMPTY(&pool->cleanups))
            return LIST_FIRST(&pool->cleanups);
        leave_phase(world, teardown, called);
    }
    return nullptr;
}

/* Performs a few operations from inside a callback of `pool`. */
static void reenter(struct world *world, struct pool *pool)
{
    for (struct pool *each = pool; each; each = each->parent)
        each->pins++;
    world->callback_depth++;
    for (size_t left = 1 + draw(world, 4); left > 0; left--)
        world_step(world);
    if (one_in(world, 4))
        (one_in(world, 2) ? op_register : op_create)(world, pool);
    world->callback_depth--;
    for (struct pool *each = pool; each; each = each->parent)
        each->pins--;
}

static void on_cleanup(void *data)
{
    struct cleanup *const cleanup = data;
    struct world *const world = cleanup->world;
    struct pool *const pool = cleanup->pool;
    tarn_cleanup *const handle = cleanup->handle;
    const bool is_teardown = !world->running;

    REQUIRE(cleanup == (is_teardown ? next_due(world, cleanup) : world->running));
    world->running = nullptr;
    world_remove_cleanup(world, cleanup);
    if (pool->block_count > 0)
        block_check(&pool->blocks[draw(world, pool->block_count)]);
    if (world->callback_depth < MAX_CALLBACK_DEPTH && one_in(world, 4))
        reenter(world, pool);
    if (one_in(world, 8))
        tarn_cleanup_cancel(pool->real, one_in(world, 2) ? handle : pool->spent);
    if (is_teardown && one_in(world, 2))
        pool->spent = handle;
}

/* Has `call` tear the pool down, and follows it, unless the pool is spared. */
static bool tear_down(struct world *world, struct pool *pool, void (*call)(tarn_pool *real))
{
    if (pool->pins > 0 || (world->is_growing && !one_in(world, 16)))
        return false;
    pool_check_blocks(pool);
    struct teardown teardown = {.top = pool, .current = pool};
    struct teardown *const outer = world->teardown;
    world->teardown = &teardown;
    pool->phase = PHASE_PRE_CLEANUPS;
    call(pool->real);
    REQUIRE(next_due(world, nullptr) == nullptr);
    world->teardown = outer;
    return true;
}

void op_clear(struct world *world, struct pool *pool)
{
    if (!tear_down(world, pool, tarn_pool_clear))
        return;
    pool->phase = PHASE_LIVE;
    pool->spent = nullptr;
    pool->block_count = 0;
    pool->clears++;
    memset(pool->data, 0, sizeof pool->data);
}

void op_destroy(struct world *world, struct pool *pool)
{
    if (tear_down(world, pool, tarn_pool_destroy))
        world_remove_pool(world, pool);
}

void op_register(struct world *world, struct pool *pool)
{
    struct cleanup *const cleanup = LIST_FIRST(&world->vacant_cleanups);
    if (!cleanup)
        return;
    const bool is_pre = one_in(world, 4);
    cleanup->handle = is_pre ? tarn_cleanup_register_pre(pool->real, on_cleanup, cleanup)
                             : tarn_cleanup_register(pool->real, on_cleanup, cleanup);
    if (!was_granted(world, pool, cleanup->handle, 0))
        return;
    struct cleanup_list *const list = is_pre ? &pool->pre_cleanups : &pool->cleanups;
    cleanup->pool = pool;
    LIST_REMOVE(cleanup, link);
    LIST_INSERT_HEAD(list, cleanup, link);
}

static struct cleanup *draw_cleanup(struct world *world, const struct pool *pool)
{
    struct cleanup *cleanup = LIST_FIRST(one_in(world, 4) ? &pool->pre_cleanups : &pool->cleanups);
    while (cleanup && LIST_NEXT(cleanup, link) && !one_in(world, 3))
        cleanup = LIST_NEXT(cleanup, link);
    return cleanup;
}

void op_cancel(struct world *world, struct pool *pool)
{
    struct cleanup *const cleanup = draw_cleanup(world, pool);
    tarn_cleanup_cancel(pool->real, cleanup ? cleanup->handle : nullptr);
    if (cleanup)
        world_remove_cleanup(world, cleanup);
}

void op_run(struct world *world, struct pool *pool)
{
    const struct cleanup *const cleanup = draw_cleanup(world, pool);
    world->running = cleanup;
    tarn_cleanup_run(pool->real, cleanup ? cleanup->handle : nullptr);
    REQUIRE(world->running == nullptr);
}
