/* Replays the pool calls that were recorded from a program.
 *
 * A trace has one call a line, as `KIND POOL ARGUMENT`. Pool 0 is the root, and pool numbers are
 * used again. Loading resolves all it can, so that the timed loop is little more than the calls.
 * For a backend with no tree it spells out the destruction of each child, at no cost. */
#include "workloads/steps.h"

#include <stdio.h>

enum { MAX_STEPS = 1 << 20, MAX_POOLS = 1 << 14, LINE_BYTES = 64, DECIMAL_BASE = 10 };

enum kind : char {
    NEW = 'N',      /* the argument is the parent */
    ALLOCATE = 'A', /* the size; in a step, how many sizes in a row */
    REGISTER = 'R', /* the cleanup's number */
    CANCEL = 'K',   /* the cleanup's number */
    CLEAR = 'C',
    DESTROY = 'D',
    TAG = 'T', /* the tag's length */
    /* These have the number of a raw node in place of the pool's. */
    TAKE_NODE = 'B', /* the size */
    FREE_NODE = 'F',
};

/* Each tag is an end of this text, so tags of one length are the same. */
static const char tag_text[] = "the quick brown fox jumps over the lazy dog, and then runs away";

struct step {
    enum kind kind;
    uint16_t pool;
    uint32_t argument;
};

static struct step steps[MAX_STEPS];
static size_t step_count;
static uint32_t sizes[MAX_STEPS];
static long call_count;

/* While loading: one more than each live pool's parent, and 0 for a number that is free. */
static unsigned parent_marks[MAX_POOLS];
static unsigned highest_pool;

static void add_step(struct step step)
{
    if (step_count == MAX_STEPS)
        fail("the trace is too long");
    steps[step_count++] = step;
}

static void forget_children(unsigned parent)
{
    for (unsigned child = highest_pool; child > 0; child--) {
        if (parent_marks[child] != parent + 1)
            continue;
        forget_children(child);
        parent_marks[child] = 0;
        if (!BACKEND_HAS_TREE)
            add_step((struct step){DESTROY, (uint16_t)child, 0});
    }
}

/* What the argument of a call must be below; 0 for an unknown kind. */
static unsigned long argument_bound(char kind)
{
    switch (kind) {
    case NEW:
        return MAX_POOLS;
    case ALLOCATE:
    case TAKE_NODE:
        return UINT32_MAX;
    case TAG:
        return sizeof tag_text;
    case REGISTER:
    case CANCEL:
    case CLEAR:
    case DESTROY:
    case FREE_NODE:
        return MAX_STEPS;
    default:
        return 0;
    }
}

static struct step parse_call(const char *line)
{
    char *rest;
    const unsigned long number = strtoul(line + 1, &rest, DECIMAL_BASE);
    const unsigned long argument = strtoul(rest, &rest, DECIMAL_BASE);
    if (*rest != '\n' || number >= MAX_POOLS || argument >= argument_bound(*line))
        fail("the trace has a line that is no call");
    return (struct step){*line, (uint16_t)number, (uint32_t)argument};
}

static void add_allocation(struct step call)
{
    static size_t size_count;
    if (size_count == MAX_STEPS)
        fail("the trace is too long");
    sizes[size_count++] = call.argument ? call.argument : 1;
    struct step *const last = step_count ? &steps[step_count - 1] : nullptr;
    if (last && last->kind == ALLOCATE && last->pool == call.pool)
        last->argument++;
    else
        add_step((struct step){ALLOCATE, call.pool, 1});
}

static void load_trace(void)
{
    for (char line[LINE_BYTES]; fgets(line, sizeof line, stdin); call_count++) {
        const struct step call = parse_call(line);
        if (call.kind == ALLOCATE) {
            add_allocation(call);
            continue;
        }
        if (call.kind == CLEAR || call.kind == DESTROY)
            forget_children(call.pool);
        if (call.kind == NEW || call.kind == DESTROY)
            parent_marks[call.pool] = call.kind == NEW ? call.argument + 1 : 0;
        if (call.pool > highest_pool)
            highest_pool = call.pool;
        add_step(call);
    }
    if (call_count == 0)
        fail("the trace is empty");
    forget_children(0);
    add_step((struct step){DESTROY, 0, 0});
}

/* The first batch loads the trace. */
long replay(void)
{
    static pool *live[MAX_POOLS];
    static cleanup *handles[MAX_STEPS];
    static void *raw_nodes[MAX_POOLS];
    allocator *const source = thread_node_source();
    if (step_count == 0)
        load_trace();
    const uint32_t *size = sizes;
    live[0] = pool_create(root);
    for (const struct step *step = steps, *const end = steps + step_count; step < end; step++) {
        pool *const p = live[step->pool];
        switch (step->kind) {
        case ALLOCATE:
            for (uint32_t left = step->argument; left > 0; left--)
                use(p, *size++);
            break;
        case NEW:
            live[step->pool] = pool_create(live[step->argument]);
            break;
        case CLEAR:
            live[step->pool] = pool_clear(p);
            break;
        case DESTROY:
            pool_destroy(p);
            break;
        case REGISTER:
            handles[step->argument] = defer(p, handles + step->argument);
            break;
        case CANCEL:
            cancel(p, handles[step->argument], handles + step->argument);
            break;
        case TAG:
            pool_offer_tag(p, &tag_text[sizeof tag_text - 1 - step->argument]);
            break;
        case TAKE_NODE:
            raw_nodes[step->pool] = node_alloc(source, step->argument);
            touch(node_data(raw_nodes[step->pool]));
            break;
        case FREE_NODE:
            node_free(source, raw_nodes[step->pool]);
            break;
        }
    }
    return call_count;
}
