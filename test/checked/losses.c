#include "checked/losses.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tarn/tarn.h>

/* A large array lies in a block of its own, and reaches past checked mode's patterns. */
enum { HELD_BYTES = 4321, SMALL_ARRAY_BYTES = 64, LARGE_ARRAY_BYTES = 1 << 20 };

struct loss {
    const char *name;
    void (*run)(tarn_pool *pool);
};

static void *store_last(void *array, size_t bytes)
{
    ((void **)array)[bytes / sizeof(void *) - 1] = malloc(HELD_BYTES);
    return array;
}

static void *new_array(tarn_pool *pool, size_t bytes)
{
    return store_last(tarn_alloc(pool, bytes), bytes);
}

static void keep(tarn_pool *pool)
{
    new_array(pool, SMALL_ARRAY_BYTES);
}

static void destroy(tarn_pool *pool)
{
    keep(pool);
    tarn_pool_destroy(pool);
}

static void destroy_large(tarn_pool *pool)
{
    new_array(pool, LARGE_ARRAY_BYTES);
    tarn_pool_destroy(pool);
}

static void clear(tarn_pool *pool)
{
    keep(pool);
    tarn_pool_clear(pool);
}

static void free_array(tarn_pool *pool)
{
    tarn_free(pool, new_array(pool, SMALL_ARRAY_BYTES), SMALL_ARRAY_BYTES);
}

static void free_object(tarn_pool *pool)
{
    tarn_object_free(store_last(tarn_object_alloc(pool, SMALL_ARRAY_BYTES), SMALL_ARRAY_BYTES));
}

static void shrink(tarn_pool *pool)
{
    tarn_realloc(pool, new_array(pool, SMALL_ARRAY_BYTES), SMALL_ARRAY_BYTES, 1);
}

static void ignore(void *data)
{
    (void)data;
}

static void destroy_with_cleanup(tarn_pool *pool)
{
    tarn_cleanup_register(pool, ignore, malloc(HELD_BYTES));
    tarn_pool_destroy(pool);
}

static void destroy_with_data(tarn_pool *pool)
{
    tarn_pool_set_data(pool, "key", malloc(HELD_BYTES));
    tarn_pool_destroy(pool);
}

static void free_node(tarn_pool *pool)
{
    tarn_memnode *const node = tarn_allocator_alloc(tarn_pool_allocator(pool), SMALL_ARRAY_BYTES);
    store_last(tarn_memnode_data(node), SMALL_ARRAY_BYTES);
    tarn_allocator_free(tarn_pool_allocator(pool), node);
}

static const struct loss losses[] = {
    {"lose_by_destroy", destroy},
    {"lose_by_large_destroy", destroy_large},
    {"lose_by_clear", clear},
    {"lose_by_free", free_array},
    {"lose_by_object_free", free_object},
    {"lose_by_shrinking", shrink},
    {"lose_with_cleanup", destroy_with_cleanup},
    {"lose_with_data", destroy_with_data},
    {"lose_with_node", free_node},
    {nullptr, nullptr},
};

static void *run_in_new_pool(void *data)
{
    const struct loss *const loss = data;
    loss->run(tarn_pool_create(nullptr));
    return nullptr;
}

/* On a thread of its own, so that no copy of the pointer stays in a register or on the stack. */
static void run_apart(struct loss loss)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, run_in_new_pool, &loss) != 0)
        abort();
    pthread_join(thread, nullptr);
}

void hold_pointer(void)
{
    run_apart((struct loss){.run = keep});
}

void list_losses(void)
{
    for (const struct loss *loss = losses; loss->name; loss++)
        puts(loss->name);
}

bool lose_pointer(const char *name)
{
    const struct loss *loss = losses;
    while (loss->name && strcmp(name, loss->name) != 0)
        loss++;
    if (loss->name)
        run_apart(*loss);
    return loss->name != nullptr;
}
