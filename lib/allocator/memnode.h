/* A memnode is a block with a header that knows its size. */
#ifndef TN_ALLOCATOR_MEMNODE_H
#define TN_ALLOCATOR_MEMNODE_H

#include "heap/page_heap.h"

#include <tarn/inline/head.h>

/* Whoever has the node may touch it, inside their gate. */
struct tarn_memnode {
    alignas(TARN_ALIGNMENT_BYTES) struct tn_block block;
    union {
        struct tn_block **back; /* in a pool: what points to this node */
        tarn_allocator *origin; /* with the program: the explicit allocator it keeps alive */
    };
    size_t marked_bytes; /* the size, header included, plus TN_NODE_SOLO */
};

static_assert(alignof(max_align_t) <= TARN_ALIGNMENT_BYTES, "allocations suit any type");

/* Marks a node that a pool devotes to one allocation. */
constexpr size_t TN_NODE_SOLO = 1;

static_assert(sizeof(struct tarn_memnode) == sizeof(struct tarn_node_head) &&
                  offsetof(struct tarn_memnode, marked_bytes) ==
                      offsetof(struct tarn_node_head, marked_bytes),
              "inline code reads memnodes");

struct tn_node_request {
    size_t bytes;       /* a size that tn_block_bytes_for gives */
    size_t least_bytes; /* if not 0: the smaller such size that will do when memory is short */
    bool is_exact;      /* a somewhat larger node will not do */
    struct tn_page_request pages;
};

static inline tarn_memnode *tn_node_of(struct tn_block *block)
{
    return (tarn_memnode *)block;
}

static inline size_t tn_node_bytes(const tarn_memnode *node)
{
    return node->marked_bytes & ~TN_NODE_SOLO;
}

static inline bool tn_node_is_solo(const tarn_memnode *node)
{
    return node->marked_bytes & TN_NODE_SOLO;
}

static inline char *tn_node_data(tarn_memnode *node)
{
    return (char *)(node + 1);
}

static inline char *tn_node_end(tarn_memnode *node)
{
    return (char *)node + tn_node_bytes(node);
}

static inline void tn_chain_push(struct tn_block **chain, struct tn_block *block)
{
    block->next = *chain;
    block->owner = nullptr;
    *chain = block;
}

#endif
