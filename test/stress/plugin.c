/* A plugin that uses tarn, for a host that does not link it. */
#include "stress/plugin.h"

#include <tarn/tarn.h>

static tarn_pool *plugin_pool;

__attribute__((constructor)) static void load(void)
{
    plugin_pool = tarn_pool_create(nullptr);
}

__attribute__((destructor)) static void unload(void)
{
    tarn_pool_destroy(plugin_pool);
}

static void count_call(void *counter)
{
    ++*(size_t *)counter;
}

static bool serve(size_t *unloads_seen)
{
    const size_t buffer_bytes = 20000;
    tarn_pool *const kept = tarn_pool_create(plugin_pool);
    tarn_pool *const scratch = kept ? tarn_pool_create(kept) : nullptr;
    if (!scratch || !tarn_calloc(scratch, 1, buffer_bytes))
        return false;
    tarn_pool_destroy(scratch);
    return tarn_cleanup_register(kept, count_call, unloads_seen) != nullptr;
}

const struct plugin plugin = {.serve = serve};
