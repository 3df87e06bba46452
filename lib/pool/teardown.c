/* tarn's own manner of teardown. */
#include "pool/teardown.h"

TN_FAST void call(void (*callback)(void *data), void *data)
{
    callback(data);
}

static const struct tn_manner native = {.call = call, .repeats_steps = true, .release = tn_release};

TN_SLOW static void tear_down(tarn_pool *pool, bool is_destroyed)
{
    tn_tear_down(pool, is_destroyed, &native);
}

TN_SLOW static void destroy_generally(tarn_pool *pool)
{
    tear_down(pool, true);
    tn_release(pool);
}

void tarn_pool_destroy(tarn_pool *pool)
{
    if (TN_UNLIKELY(!pool))
        return;
    if (TN_LIKELY(tn_tear_down_leaf(pool, true, &native)))
        tn_release_plain(pool, false);
    else
        destroy_generally(pool);
}

void tarn_pool_clear_slow(tarn_pool *pool)
{
    if (!tn_tear_down_leaf(pool, false, &native))
        tear_down(pool, false);
    tn_rewind(pool);
}
