/* Objects that come and go in a pool that lasts. */
#include "workloads/steps.h"

enum {
    LIVE_OBJECTS = 1024,
    CHANGES_PER_BATCH = 100000,
    /* A growing object starts again beyond this, as a message does once it is sent. */
    MESSAGE_BYTES = 4 * KIB,
    LIVE_LARGE_OBJECTS = 64,
    LARGE_CHANGES_PER_BATCH = 5000,
    LARGE_OCTAVES = 7, /* up to 512 KiB */
};

static void *live[LIVE_OBJECTS];

HOT void replace(void **slot, size_t size)
{
    object_free(*slot);
    *slot = touch(object_alloc(root, size));
}

long objects(void)
{
    for (unsigned i = 0; i < CHANGES_PER_BATCH; i++)
        replace(&live[next_random() % LIVE_OBJECTS], small_sizes[i % (2 * SMALL_RUN)]);
    return CHANGES_PER_BATCH;
}

long growing_objects(void)
{
    static size_t sizes[LIVE_OBJECTS];
    for (unsigned i = 0; i < CHANGES_PER_BATCH; i++) {
        const unsigned index = next_random() % LIVE_OBJECTS;
        const size_t step = *small_run(i);
        if (sizes[index] > MESSAGE_BYTES)
            replace(&live[index], sizes[index] = step);
        else
            live[index] = touch(object_realloc(root, live[index], sizes[index] += step));
    }
    return CHANGES_PER_BATCH;
}

long large_objects(void)
{
    for (unsigned i = 0; i < LARGE_CHANGES_PER_BATCH; i++) {
        void **const slot = &live[next_random() % LIVE_LARGE_OBJECTS];
        replace(slot, random_block_bytes(LARGE_OCTAVES));
    }
    return LARGE_CHANGES_PER_BATCH;
}
