#include "inspect/scratch.h"

#include "heap/block.h"
#include "os/os.h"

struct tn_scratch_piece {
    _Alignas(max_align_t) struct tn_scratch_piece *older;
    size_t bytes;
};

void *tn_scratch_take(struct tn_scratch *scratch, size_t count, size_t size)
{
    if (count > TN_MAX_BLOCK_BYTES / size)
        return NULL;
    const size_t bytes =
        tn_round_up(sizeof(struct tn_scratch_piece) + count * size, tn_os_page_bytes());
    struct tn_scratch_piece *const piece = tn_os_map(bytes, 1);
    if (!piece)
        return NULL;
    *piece = (struct tn_scratch_piece){scratch->newest, bytes};
    scratch->newest = piece;
    return piece + 1;
}

void tn_scratch_release(struct tn_scratch *scratch)
{
    for (struct tn_scratch_piece *piece; (piece = scratch->newest);) {
        scratch->newest = piece->older;
        tn_os_unmap(piece, piece->bytes);
    }
}
