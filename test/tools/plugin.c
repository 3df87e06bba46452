/* A plugin with a copy of tarn of its own, which makes a pool as it is loaded. */
#include <tarn/tarn.h>

__attribute__((constructor)) static void start(void)
{
    tarn_pool_set_tag(tarn_pool_create(nullptr), "plugin");
}
