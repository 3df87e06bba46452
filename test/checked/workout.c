#include "checked/workout.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <tarn/tarn.h>

enum {
    THREAD_COUNT = 3,
    SLOT_COUNT = 8,
    STEPS_PER_ROUND = 40,
    ROUNDS_PER_TRIM = 50,
    MAX_SIZE_BITS = 18,
    MAX_ALIGNMENT_BITS = 14
};

struct slot {
    char *memory;
    size_t size;
};

static tarn_pool *root;
static tarn_allocator *allocator;
static unsigned round_count;

/* Relaxed, so that only tarn and the mailbox order the threads. */
static atomic_long waiting_cleanups;
static atomic_bool has_failed;

static pthread_mutex_t mailbox_lock = PTHREAD_MUTEX_INITIALIZER;
static tarn_pool *mailbox;

static void expect(bool condition)
{
    if (!condition)
        has_failed = true;
}

static unsigned below(unsigned *seed, unsigned bound)
{
    return (unsigned)rand_r(seed) % bound;
}

static bool is_all(const char *memory, size_t size, char byte)
{
    return size == 0 || (*memory == byte && memcmp(memory, memory + 1, size - 1) == 0);
}

static void count_down(void *text)
{
    expect(strcmp(text, "cleanup 7") == 0);
    atomic_fetch_sub_explicit(&waiting_cleanups, 1, memory_order_relaxed);
}

static void change_slot(tarn_pool *pool, struct slot *slot, char mark, unsigned *seed)
{
    const size_t size = below(seed, 1U << below(seed, MAX_SIZE_BITS));
    const size_t alignment = (size_t)1 << below(seed, MAX_ALIGNMENT_BITS);
    expect(is_all(slot->memory, slot->size, mark));
    switch (below(seed, 5)) {
    case 0:
        tarn_free(pool, slot->memory, slot->size);
        slot->memory = tarn_alloc(pool, size);
        break;
    case 1:
        slot->memory = tarn_calloc(pool, size, 1);
        expect(is_all(slot->memory, size, 0));
        break;
    case 2:
        slot->memory = tarn_alloc_aligned(pool, size, alignment);
        expect((uintptr_t)slot->memory % alignment == 0);
        break;
    default:
        slot->memory = tarn_realloc(pool, slot->memory, slot->size, size);
        expect(is_all(slot->memory, size < slot->size ? size : slot->size, mark));
    }
    slot->size = size;
    memset(slot->memory, mark, size);
    tarn_check_lifetime(pool, slot->memory);
}

static void use_objects(tarn_pool *pool, const struct slot *slots)
{
    char *kept = nullptr;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        const size_t size = slots[i].size;
        char *const object = tarn_object_calloc(pool, size, 1);
        expect(is_all(object, size, 0));
        kept = tarn_object_realloc(pool, kept, size);
        memset(kept, 1, tarn_object_size(kept));
        tarn_object_free(object);
    }
}

static void use(tarn_pool *pool, unsigned *seed)
{
    struct slot slots[SLOT_COUNT] = {{}};
    for (unsigned step = 0; step < STEPS_PER_ROUND; step++) {
        const unsigned index = below(seed, SLOT_COUNT);
        change_slot(pool, &slots[index], (char)('a' + index), seed);
    }
    if (below(seed, 4) == 0)
        tarn_pool_set_wipe(pool);
    use_objects(pool, slots);
    atomic_fetch_add_explicit(&waiting_cleanups, 2, memory_order_relaxed);
    char *const text = tarn_strcat(pool, "cleanup", tarn_sprintf(pool, " %d", 7), nullptr);
    tarn_cleanup_register(tarn_pool_create(pool), count_down, text);
    tarn_cleanup_run(pool, tarn_cleanup_register_pre(pool, count_down, text));
    tarn_cleanup_cancel(pool, tarn_cleanup_register(pool, count_down, text));
    tarn_check_lifetime(pool, root);

    tarn_allocator *const source = tarn_pool_allocator(pool);
    tarn_memnode *const node = tarn_allocator_alloc(source, slots[0].size);
    memset(tarn_memnode_data(node), 1, tarn_memnode_capacity(node));
    tarn_allocator_free(source, node);
}

static tarn_pool *swap_with_mailbox(tarn_pool *pool)
{
    pthread_mutex_lock(&mailbox_lock);
    tarn_pool *const other = mailbox;
    mailbox = pool;
    pthread_mutex_unlock(&mailbox_lock);
    return other;
}

static void *work(void *number)
{
    unsigned seed = (unsigned)(uintptr_t)number;
    for (unsigned round = 1; round <= round_count; round++) {
        tarn_pool *pool = tarn_pool_create_with(root, below(&seed, 2) ? allocator : nullptr);
        use(pool, &seed);
        if ((pool = swap_with_mailbox(pool))) {
            tarn_pool_clear(pool);
            use(pool, &seed);
            tarn_pool_destroy(pool);
        }
        if (round % ROUNDS_PER_TRIM == 0)
            tarn_heap_trim();
    }
    return nullptr;
}

bool work_out(unsigned rounds)
{
    round_count = rounds;
    root = tarn_pool_create(nullptr);
    allocator = tarn_allocator_create();
    tarn_allocator_set_owner(allocator, root);
    pthread_t threads[THREAD_COUNT];
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        if (pthread_create(&threads[i], nullptr, work, (void *)i) != 0)
            abort();
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    tarn_pool_destroy(root);
    return !has_failed && waiting_cleanups == 0;
}
