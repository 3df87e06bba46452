/* Reporting exhaustion, and calls on destroyed pools. */
#include "os/message.h"
#include "pool/hooks.h"
#include "pool/layer.h"

#include <errno.h>
#include <stdlib.h>

void *tn_pool_fail(tarn_pool *pool, size_t size)
{
    void (*const handler)(void) = TN_LOAD(pool->oom_handler);
    errno = ENOMEM;
    if (tn_pool_has(pool, TN_POOL_LAYERED))
        pool->layer->report_exhaustion(pool);
    else if (handler)
        ((void (*)(tarn_pool *, size_t))handler)(pool, size);
    errno = ENOMEM;
    return nullptr;
}

void tn_pool_report_slip(const tarn_pool *pool, const char *slip)
{
    if (tn_thread_is_interrupted())
        return;
    if (tn_pool_is_checked(pool))
        tn_checker.report_slip(pool, slip);
    struct tn_message line = {.length = 0};
    tn_message_format(&line, "tarn: %s (pool %p); run with TARN_CHECK=1 to see which", slip,
                      (const void *)pool);
    tn_message_send(&line);
    abort();
}
