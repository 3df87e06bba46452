/* How large a pool's blocks are.
 *
 * Pools of one kind tend to be alike. While few are alive, each new one is lent a first block that
 * would have held the largest of them, and so never needs a second. What the loans waste is bounded
 * for each thread. Beyond that bound pools are piling up, and start with what the living ones use.
 */
#ifndef TN_POOL_SIZING_H
#define TN_POOL_SIZING_H

#include "pool/limit.h"
#include "pool/record.h"

/* No allocation of this size can come from a window, so it has a node that tarn_free can return. A
 * cleared pool holds no more than this either. */
constexpr size_t TN_MAX_SHARED_BLOCK_BYTES = 64 * TN_KIB;

/* Half or twice this makes no difference to recorded servers. */
constexpr size_t TN_MAX_FIRST_BLOCK_BYTES = 32 * TN_KIB;

/* A smaller node would be mostly its header and its unusable end. */
constexpr unsigned TN_MIN_SHARED_NODE_BYTES = 512;

/* Loans are counted in whole units, which also bounds how many pools can start too small. A kind
 * may have enough out for the requests that one thread interleaves, and a thread for several such
 * kinds. */
constexpr size_t TN_LOAN_UNIT_BYTES = 8 * TN_KIB;
constexpr unsigned TN_MAX_KIND_UNITS = 256;
constexpr unsigned TN_MAX_THREAD_UNITS = 1024;

/* A node is shared only if so many like requests fit, which bounds what is lost at its end. */
constexpr unsigned TN_REQUESTS_PER_SHARED_NODE = 4;

/* The sizes that a pool starts with. */
struct tn_start {
    size_t first_bytes;
    size_t next_bytes; /* of the first shared node, which rounds it down to a power of two */
    bool is_loan;
};

TN_FAST uint8_t tn_kind_for(const tarn_pool *parent, const void *site)
{
    /* The low bits of the site are the same in every run. */
    return (uint8_t)((parent->kind + (uintptr_t)site) % TN_KIND_COUNT);
}

TN_FAST struct tn_kind *tn_kind_of(struct tn_thread *record, size_t kind)
{
    return &tn_pool_record_of(record)->kinds[kind];
}

/* Records a loan of `bytes` to a pool that has none. The caller is not a guest. */
void tn_sizing_lend(struct tn_thread *self, tarn_pool *pool, size_t bytes);

/* Ends the pool's loan, if it has one. `self` may be a record that the caller is visiting. */
void tn_sizing_repay(struct tn_thread *self, tarn_pool *pool);

/* Where a loan's pool starts to double its nodes. */
TN_FAST uint8_t tn_sizing_next_shift(size_t bytes)
{
    return (uint8_t)tn_log2(bytes | TN_MIN_SHARED_NODE_BYTES);
}

/* Plans a child of `parent`. */
struct tn_start tn_sizing_plan(struct tn_thread *self, const tarn_pool *parent, size_t kind);

/* Learns from the newest sibling, or NULL, of a pool that got no loan. The list is locked. */
void tn_sizing_observe(struct tn_thread *self, size_t kind, const tarn_pool *sibling);

/* Learns from a pool that is being destroyed. */
void tn_sizing_learn(struct tn_thread *self, const tarn_pool *pool);

/* Lends for a node that a cleared pool is to keep, if its last life needed one and the caller may.
 * Returns its size, or 0. */
size_t tn_sizing_lend_at_clear(struct tn_thread *self, tarn_pool *pool, size_t needed_bytes);

/* Starts the record's loans small again. The caller is its owner or its visitor. */
void tn_sizing_forget(struct tn_thread *record);

/* The node for one allocation that needs `bytes`. Where a cache has a bin for each size, there are
 * two sizes to a doubling, so that few cached nodes serve many requests. Each is a page above a
 * round size, which leaves room for the header. */
TN_FAST size_t tn_sizing_solo_node(size_t bytes)
{
    if (TN_UNLIKELY(bytes <= TN_LARGEST_CLASS_BYTES || bytes > TN_INDEXED_BYTES))
        return tn_block_bytes_for(bytes);
    const size_t further_pages = (bytes - 1) >> TN_PAGE_SHIFT;
    const size_t unit = (size_t)1 << (tn_log2(further_pages | 2) - 1);
    return (tn_round_up(further_pages, unit) + 1) << TN_PAGE_SHIFT;
}

#endif
