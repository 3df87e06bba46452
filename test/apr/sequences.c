/* Usage: sequences FIRST_SEED COUNT
 * Makes random calls to APR's pools, also from inside cleanups, and prints every call, result and
 * callback. The output depends only on the seeds and on how the pools behave. */
#include <apr_allocator.h>
#include <apr_general.h>
#include <apr_pools.h>
#include <apr_strings.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SLOT_COUNT = 12,
    /* Few enough that duplicates and hits are common. */
    KEY_COUNT = 24,
    CALLS_PER_SEED = 600,
    MAX_NESTING = 4,
    /* Enough to make a list long. */
    BURST_RECORDS = 70
};

struct slot {
    apr_pool_t *pool; /* NULL: vacant */
    struct slot *parent;
    unsigned callbacks_running;
    unsigned clears_running;
    const char *text; /* in the pool */
};

static struct slot slots[SLOT_COUNT];
static uint64_t random_state;
static unsigned calls_left;
static unsigned nesting;

static void make_call(struct slot *slot);

static unsigned random_below(unsigned bound)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(random_state >> 33) % bound;
}

static int number_of(const struct slot *slot)
{
    return slot ? (int)(slot - slots) : -1;
}

/* A cleanup's data names its slot and a key. The first of them is NULL. */
static void *random_data(const struct slot *slot)
{
    return (void *)(uintptr_t)((unsigned)number_of(slot) * KEY_COUNT + random_below(KEY_COUNT));
}

static struct slot *slot_of(const void *data)
{
    return &slots[(uintptr_t)data / KEY_COUNT];
}

static apr_status_t quiet(void *data)
{
    const char *const text = slot_of(data)->text;
    printf("quiet %zu sees %zu\n", (size_t)(uintptr_t)data, text ? strlen(text) : 0);
    return (apr_status_t)(uintptr_t)data;
}

static apr_status_t busy(void *data)
{
    struct slot *const slot = slot_of(data);
    printf("busy %zu\n", (size_t)(uintptr_t)data);
    slot->callbacks_running++;
    nesting++;
    for (unsigned count = nesting < MAX_NESTING ? random_below(4) : 0; count > 0; count--)
        make_call(random_below(2) ? slot : &slots[random_below(SLOT_COUNT)]);
    nesting--;
    slot->callbacks_running--;
    return APR_EGENERAL;
}

typedef apr_status_t (*cleanup_function)(void *data);

static cleanup_function random_function(void)
{
    return random_below(3) ? quiet : busy;
}

static apr_status_t killing_child_function(void *data)
{
    printf("child %zu\n", (size_t)(uintptr_t)data);
    apr_pool_cleanup_kill(slot_of(data)->pool, random_data(slot_of(data)), quiet);
    return APR_SUCCESS;
}

/* Children that are left were made too late, and nothing may use them again. */
static void vacate(struct slot *slot)
{
    *slot = (struct slot){};
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (slots[i].parent == slot)
            vacate(&slots[i]);
}

/* Always its pool's oldest cleanup. */
static apr_status_t last(void *data)
{
    struct slot *const slot = data;
    printf("last %d\n", number_of(slot));
    if (slot->clears_running == 0)
        vacate(slot);
    return APR_SUCCESS;
}

static void create(struct slot *slot)
{
    struct slot *const parent = &slots[random_below(SLOT_COUNT)];
    apr_allocator_t *allocator = nullptr;
    slot->parent = parent->pool ? parent : nullptr;
    if ((random_below(4) == 0 && apr_allocator_create(&allocator) != APR_SUCCESS) ||
        apr_pool_create_ex(&slot->pool, parent->pool, nullptr, allocator) != APR_SUCCESS)
        abort();
    if (allocator)
        apr_allocator_owner_set(allocator, slot->pool);
    if (random_below(3) == 0)
        apr_pool_tag(slot->pool, "tagged");
    apr_pool_cleanup_register(slot->pool, slot, last, apr_pool_cleanup_null);
    printf("create %d under %d\n", number_of(slot), number_of(slot->parent));
}

/* Destroying a pool from its own callback, or from a descendant's, is a double free. */
static bool has_busy_descendant(const struct slot *slot)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (slots[i].parent == slot &&
            (slots[i].callbacks_running > 0 || has_busy_descendant(&slots[i])))
            return true;
    return false;
}

static void clear(struct slot *slot)
{
    if (has_busy_descendant(slot))
        return;
    slot->clears_running++;
    apr_pool_clear(slot->pool);
    slot->clears_running--;
    slot->text = nullptr;
    apr_pool_cleanup_register(slot->pool, slot, last, apr_pool_cleanup_null);
}

static void destroy(struct slot *slot)
{
    if (slot->callbacks_running == 0 && !has_busy_descendant(slot))
        apr_pool_destroy(slot->pool);
}

static void register_one(struct slot *slot)
{
    void *const data = random_data(slot);
    apr_pool_cleanup_register(slot->pool, data, random_function(), killing_child_function);
}

/* During a clear, libapr might leave the record in rewound memory. */
static void register_pre(struct slot *slot)
{
    void *const data = random_data(slot);
    if (slot->clears_running == 0)
        apr_pool_pre_cleanup_register(slot->pool, data, random_function());
}

static void kill_one(struct slot *slot)
{
    void *const data = random_data(slot);
    apr_pool_cleanup_kill(slot->pool, data, random_function());
}

static void burst(struct slot *slot)
{
    void (*const calls[])(struct slot *) = {register_one, register_pre, kill_one, kill_one};
    void (*const call)(struct slot *) = calls[random_below(sizeof calls / sizeof *calls)];
    for (unsigned count = random_below(BURST_RECORDS); count > 0; count--)
        call(slot);
}

static void run_one(struct slot *slot)
{
    void *const data = random_data(slot);
    printf("ran with %d\n", apr_pool_cleanup_run(slot->pool, data, random_function()));
}

static void set_child_function(struct slot *slot)
{
    void *const data = random_data(slot);
    apr_pool_child_cleanup_set(slot->pool, data, random_function(), quiet);
}

static void use_data(struct slot *slot)
{
    const char key[] = {(char)('a' + random_below(6)), '\0'};
    void *data;
    apr_pool_userdata_get(&data, key, slot->pool);
    printf("data %s is %zu\n", key, (size_t)(uintptr_t)data);
    data = random_data(slot);
    apr_pool_userdata_set(data, key, random_below(2) ? quiet : nullptr, slot->pool);
}

static void allocate(struct slot *slot)
{
    const size_t size = random_below(random_below(8) ? 100 : 20000);
    memset(apr_palloc(slot->pool, size), 0xEE, size);
    slot->text = apr_psprintf(slot->pool, "%*s", (int)random_below(3000), "text");
}

static void ask_ancestry(struct slot *slot)
{
    const struct slot *const other = &slots[random_below(SLOT_COUNT)];
    printf("ancestor %d, parent %d\n", apr_pool_is_ancestor(other->pool, slot->pool),
           apr_pool_parent_get(slot->pool) == other->pool);
}

static void make_call(struct slot *slot)
{
    static void (*const calls[])(struct slot *) = {
        clear,        destroy,  register_one, register_one, register_one,
        register_pre, kill_one, burst,        burst,        run_one,
        use_data,     allocate, ask_ancestry, kill_one,     set_child_function};
    if (calls_left == 0)
        return;
    calls_left--;
    if (!slot->pool) {
        create(slot);
        return;
    }
    const unsigned call = random_below(sizeof calls / sizeof *calls);
    printf("call %u on %d {\n", call, number_of(slot));
    calls[call](slot);
    puts("}");
}

static void run_seed(unsigned long seed)
{
    printf("seed %lu\n", seed);
    random_state = seed;
    memset(slots, 0, sizeof slots);
    if (apr_initialize() != APR_SUCCESS)
        abort();
    for (calls_left = CALLS_PER_SEED; calls_left > 0;)
        make_call(&slots[random_below(SLOT_COUNT)]);
    if (seed % 2) {
        apr_pool_cleanup_for_exec();
        for (size_t i = 0; i < SLOT_COUNT; i++)
            slots[i].text = nullptr;
    }
    apr_terminate();
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: sequences FIRST_SEED COUNT\n", stderr);
        return EXIT_FAILURE;
    }
    const unsigned long first = strtoul(argv[1], nullptr, 0);
    for (unsigned long seed = first; seed < first + strtoul(argv[2], nullptr, 0); seed++)
        run_seed(seed);
    return EXIT_SUCCESS;
}
