/* How large a pool's blocks are.
 *
 * Pools that are made at one place in the code, under parents of one such kind, tend to be alike,
 * and share a hint in their creator's record. It gives the sizes of the first two blocks. A pool
 * that outgrows one raises the hint a step; now and then a pool that would have fitted in less
 * lowers it a step. So a hint settles where nearly all its pools fit. Later blocks double the pool.
 *
 * No hint makes a pool hold 3 KiB before it has used more than 1 KiB. */
#ifndef TN_POOL_SIZING_H
#define TN_POOL_SIZING_H

#include "pool/pool.h"

/* Whatever is larger cannot come from the window, so it has a node that tarn_free can return. */
#define TN_MAX_BUMP_BLOCK_BYTES (64 * TN_KIB)

/* A pool that holds less than the largest class grows by this much. */
#define TN_SMALL_GROWTH_BYTES TN_KIB

/* The second block after a first of the largest class: from 512 bytes, doubling, to 16 KiB. */
#define TN_SECOND_BLOCK_BYTES(step) ((size_t)512 << (step))
#define TN_MAX_SECOND_STEP 5U

TN_FAST uint8_t tn_sizing_key(const tarn_pool *parent, const void *site)
{
    /* Only the site's offset in its page, which is the same in every run. Odd factors keep a chain
     * of pools from one site on different keys. */
    const unsigned offset = (unsigned)((uintptr_t)site % TN_PAGE_BYTES);
    const unsigned factor = 5;
    return (uint8_t)(parent->hint_key * factor + ((offset ^ offset >> 4) | 1));
}

TN_FAST struct tn_size_hint *tn_sizing_hint(struct tn_thread *self, const tarn_pool *pool)
{
    struct tn_thread *const creator = TN_LOAD(TN_LOAD(pool->holder)->list_owner);
    return &(creator ? creator : self)->size_hints[pool->hint_key];
}

/* The size of the pool's next block, for small requests. */
TN_FAST size_t tn_sizing_next_block(const struct tn_size_hint *hint, const tarn_pool *pool)
{
    const size_t held_bytes = TN_LOAD(pool->held_bytes);
    if (held_bytes == TN_LARGEST_CLASS_BYTES)
        return TN_SECOND_BLOCK_BYTES(TN_LOAD(hint->second_step));
    if (held_bytes < TN_LARGEST_CLASS_BYTES)
        return TN_SMALL_GROWTH_BYTES;
    /* A pool that is being reused aims higher, since it keeps only its newest block. */
    const size_t bytes = (size_t)1 << (tn_log2(held_bytes) + (TN_LOAD(pool->clears) > 0));
    return tn_min(bytes, TN_MAX_BUMP_BLOCK_BYTES);
}

/* Learns that the pool, as it is now, is too small. */
TN_FAST void tn_sizing_raise(struct tn_size_hint *hint, const tarn_pool *pool)
{
    const size_t held_bytes = TN_LOAD(pool->held_bytes);
    const unsigned step = TN_LOAD(hint->second_step);
    if (TN_UNLIKELY(held_bytes < TN_LARGEST_CLASS_BYTES)) {
        if (TN_LOAD(hint->first_class) == pool->size_class)
            TN_STORE(hint->first_class, (uint8_t)(pool->size_class + 1));
    } else if (TN_UNLIKELY(held_bytes == TN_LARGEST_CLASS_BYTES + TN_SECOND_BLOCK_BYTES(step)) &&
               step < TN_MAX_SECOND_STEP) {
        TN_STORE(hint->second_step, (uint8_t)(step + 1));
    }
}

/* Learns from a pool that may be smaller than its hint. Another thread may be using it. */
static inline void tn_sizing_lower(struct tn_size_hint *hint, const tarn_pool *pool)
{
    const size_t needed_bytes = TN_POOL_HEADER_BYTES + tn_pool_used_bytes(pool);
    const unsigned size_class = TN_LOAD(hint->first_class);
    const unsigned step = TN_LOAD(hint->second_step);
    if (size_class > 0 && needed_bytes <= tn_class_bytes[size_class - 1])
        TN_STORE(hint->first_class, (uint8_t)(size_class - 1));
    if (step > 0 && needed_bytes + sizeof(tarn_memnode) <=
                        TN_LARGEST_CLASS_BYTES + TN_SECOND_BLOCK_BYTES(step - 1))
        TN_STORE(hint->second_step, (uint8_t)(step - 1));
}

/* The node for one allocation that needs `bytes`. Where the index has a list for each size, there
 * are four sizes to a doubling, so that few cached nodes serve many requests. Each is a page above
 * a round size, which leaves room for the header. */
TN_FAST size_t tn_sizing_solo_node(size_t bytes)
{
    if (TN_UNLIKELY(bytes <= TN_LARGEST_CLASS_BYTES || bytes > TN_INDEXED_BYTES))
        return tn_block_bytes_for(bytes);
    const size_t further_pages = (bytes - 1) >> TN_PAGE_SHIFT;
    const size_t unit = (size_t)1 << (tn_log2(further_pages | 4) - 2);
    return (tn_round_up(further_pages, unit) + 1) << TN_PAGE_SHIFT;
}

#endif
