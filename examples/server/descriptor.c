#include "descriptor.h"

#include <unistd.h>

static void close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
}

int descriptor_adopt(tarn_pool *pool, int descriptor)
{
    if (descriptor < 0 ||
        tarn_cleanup_register(pool, close_descriptor, (void *)(intptr_t)descriptor))
        return descriptor;
    close(descriptor);
    return -1;
}
