#include "pool/wipe.h"

#include "os/checking.h"
#include "os/poison.h"
#include "pool/extra.h"

int tarn_pool_set_wipe(tarn_pool *pool)
{
    tn_pool_check_use(pool);
    tn_pool_set_flags(pool, TN_POOL_WIPED, true);
    /* Inline code would not wipe the objects that it frees. */
    struct tn_extra *const extra = tn_extra_of(pool);
    if (extra) {
        extra->quick.room -= extra->quick.capacity;
        extra->quick.capacity = 0;
    }
    return 0;
}

static bool is_zero(const char *start, size_t bytes)
{
    return *start == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

void tn_wipe(void *start, size_t bytes)
{
    if (tn_checking_may_be_on())
        tn_poison_allow(start, bytes);
    for (char *piece = start; bytes > 0;) {
        const size_t piece_bytes = tn_min(bytes, TN_PAGE_BYTES - (uintptr_t)piece % TN_PAGE_BYTES);
        /* Reading a page that was never written maps the kernel's one page of zeroes. */
        if (piece_bytes < TN_PAGE_BYTES || !is_zero(piece, piece_bytes))
            explicit_bzero(piece, piece_bytes);
        piece += piece_bytes;
        bytes -= piece_bytes;
    }
}

void tn_wipe_nodes(struct tn_block *chain)
{
    for (tarn_memnode *node = tn_node_of(chain); node; node = tn_node_of(node->block.next))
        tn_wipe(tn_node_data(node), tn_node_bytes(node) - sizeof *node);
}

void tn_wipe_at_clear(tarn_pool *pool)
{
    const size_t header_bytes = tarn_head_bytes(&pool->head);
    tn_wipe((char *)pool + header_bytes, pool->head.first_bytes - header_bytes);
    tn_wipe_nodes(pool->block.next);
}

void tn_wipe_at_destroy(tarn_pool *pool)
{
    const size_t end =
        tn_pool_has(pool, TN_POOL_CHECKED) ? TARN_POOL_HEADER_BYTES : pool->head.first_bytes;
    tn_wipe((char *)pool + offsetof(tarn_pool, tag), end - offsetof(tarn_pool, tag));
}
