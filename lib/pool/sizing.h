/* How large a pool's blocks are.
 *
 * Pools that are made at one place in the code, under parents of one such kind, tend to be alike,
 * and share a hint in their creator's record. It gives the sizes of the first two blocks. A run of
 * pools that outgrow them raises the hint a step. Now and then a pool is reviewed, which forgives
 * some overflows; after a round of reviews the hint drops to what the largest of them needed. So a
 * hint settles where at least fifteen pools in sixteen fit. Later blocks double the pool.
 *
 * The hint also says whether such pools *travel*: whether their first child tends to be made on
 * another thread. If not, the creator owns their list from the start and saves claiming it.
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

/* A block is shared only if so many like requests fit, which bounds what is lost at its end. */
#define TN_REQUESTS_PER_SHARED_BLOCK 4U

/* Among mixed sizes, a longer run of middling requests is rare. */
#define TN_CHANCE_RUN_REQUESTS 5U

/* Fewer, and rare large pools would swell all their kind; more, and hints would learn slowly. */
#define TN_OVERFLOWS_PER_STEP 16U

/* Many times that, so that a hint seldom drops to where it must rise again: every change leaves
 * freed blocks of one size unused, and takes cold ones of another. */
#define TN_REVIEWS_PER_ROUND 128U

TN_FAST uint8_t tn_sizing_key(const tarn_pool *parent, const void *site)
{
    /* The low byte of the site is the same in every run. */
    return (uint8_t)(parent->hint_key + (uintptr_t)site);
}

TN_FAST struct tn_size_hint *tn_sizing_hint(struct tn_thread *self, const tarn_pool *pool)
{
    struct tn_thread *const creator = TN_LOAD(TN_LOAD(pool->holder)->list_owner);
    return &(creator ? creator : self)->size_hints[pool->hint_key];
}

/* The block that doubles a pool. One that is being reused aims higher, since it keeps only its
 * newest block. */
TN_FAST size_t tn_sizing_doubling_block(const tarn_pool *pool)
{
    const size_t bytes = (size_t)1
                         << (tn_log2(TN_LOAD(pool->held_bytes)) + (TN_LOAD(pool->clears) > 0));
    return tn_min(bytes, TN_MAX_BUMP_BLOCK_BYTES);
}

/* Whether a request for more than a page should share a doubling block. A node of its own is
 * quicker and can be freed, but is rounded to pages: that waste counts in a run of middling
 * requests. The count takes no branch, since mixed sizes cannot be predicted. */
TN_FAST bool tn_sizing_should_share(struct tn_thread *self, const tarn_pool *pool, size_t bytes)
{
    const unsigned is_middling = bytes <= TN_MAX_BUMP_BLOCK_BYTES / TN_REQUESTS_PER_SHARED_BLOCK;
    const unsigned run = (TN_LOAD(self->middling_run) + 1) * is_middling;
    TN_STORE(self->middling_run, run);
    return TN_UNLIKELY(run > TN_CHANCE_RUN_REQUESTS) &&
           bytes <= tn_sizing_doubling_block(pool) / TN_REQUESTS_PER_SHARED_BLOCK;
}

/* Counts a pool that outgrew its hint, and raises `*step` after a run of them. */
TN_FAST void tn_sizing_note_overflow(struct tn_size_hint *hint, _Atomic uint8_t *step,
                                     unsigned last_step)
{
    const unsigned overflows = TN_LOAD(hint->overflows) + 1U;
    if (TN_LIKELY(overflows < TN_OVERFLOWS_PER_STEP)) {
        TN_STORE(hint->overflows, (uint8_t)overflows);
    } else {
        TN_STORE(hint->overflows, TN_OVERFLOWS_PER_STEP / 2);
        TN_STORE(*step, (uint8_t)tn_min(TN_LOAD(*step) + 1U, last_step));
    }
}

/* Learns that the pool is too small, and returns the size of its next block for small requests. */
TN_FAST size_t tn_sizing_grow(struct tn_size_hint *hint, const tarn_pool *pool)
{
    const size_t held_bytes = TN_LOAD(pool->held_bytes);
    const size_t second_bytes = TN_SECOND_BLOCK_BYTES(TN_LOAD(hint->second_step));
    if (TN_LIKELY(held_bytes == TN_LARGEST_CLASS_BYTES))
        return second_bytes;
    if (held_bytes < TN_LARGEST_CLASS_BYTES) {
        if (held_bytes == tn_class_bytes[TN_LOAD(hint->first_class)])
            tn_sizing_note_overflow(hint, &hint->first_class, TN_CLASS_COUNT - 1);
        return TN_SMALL_GROWTH_BYTES;
    }
    if (held_bytes == TN_LARGEST_CLASS_BYTES + second_bytes &&
        pool->size_class == TN_CLASS_COUNT - 1)
        tn_sizing_note_overflow(hint, &hint->second_step, TN_MAX_SECOND_STEP);
    return tn_sizing_doubling_block(pool);
}

/* Reviews a pool that stands for `sixteens` times sixteen others. Another thread may be using it.
 */
void tn_sizing_review(struct tn_size_hint *hint, const tarn_pool *pool, unsigned sixteens);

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
