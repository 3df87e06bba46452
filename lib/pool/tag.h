/* Setting tags. */
#ifndef TN_POOL_TAG_H
#define TN_POOL_TAG_H

#include "pool/pool.h"

/* Sets a pool's first tag, if it fits the header. Such a tag cannot overlap the place that it goes
 * to.
 */
TN_FAST bool tn_tag_try_set(tarn_pool *pool, const char *tag)
{
    if (TN_UNLIKELY(!tag || tn_pool_has(pool, TN_POOL_TAGGED | TN_POOL_DEAD)))
        return false;
    const size_t length = strnlen(tag, TN_SHORT_TAG_BYTES);
    if (TN_UNLIKELY(length == TN_SHORT_TAG_BYTES))
        return false;
    tarn_copy_short(pool->tag, tag, length + 1);
    tn_pool_set_flags(pool, TN_POOL_TAGGED, true);
    return true;
}

/* Sets any tag, and tells whether there was memory for it. Unless it `is_optional`, a failure is
 * reported. */
TN_LAYER_API bool tn_tag_set(tarn_pool *pool, const char *tag, bool is_optional);

#endif
