#include "pool/sizing.h"

/* Brings the hint down to the smallest blocks that hold `bytes`, headers and all. */
static void lower(struct tn_size_hint *hint, size_t bytes)
{
    unsigned step = TN_LOAD(hint->second_step);
    while (step > 0 &&
           bytes + sizeof(tarn_memnode) <= TN_LARGEST_CLASS_BYTES + TN_SECOND_BLOCK_BYTES(step - 1))
        step--;
    TN_STORE(hint->second_step, (uint8_t)step);
    if (bytes <= tn_class_bytes[TN_LOAD(hint->first_class)])
        TN_STORE(hint->first_class, (uint8_t)tn_class_of(bytes));
}

void tn_sizing_review(struct tn_size_hint *hint, const tarn_pool *pool, unsigned sixteens)
{
    const size_t needed_bytes = TN_POOL_HEADER_BYTES + tn_pool_used_bytes(pool);
    const size_t peak_bytes = tn_max(TN_LOAD(hint->peak_bytes), tn_min(needed_bytes, UINT16_MAX));
    const unsigned reviews = (TN_LOAD(hint->reviews) + 1U) % TN_REVIEWS_PER_ROUND;
    TN_STORE(hint->overflows, (uint8_t)tn_excess(TN_LOAD(hint->overflows), sixteens));
    TN_STORE(hint->reviews, (uint8_t)reviews);
    TN_STORE(hint->peak_bytes, (uint16_t)(reviews > 0 ? peak_bytes : 0));
    if (reviews == 0)
        lower(hint, peak_bytes);
}
