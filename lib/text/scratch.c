#include "text/scratch.h"

#include "heap/block.h"
#include "os/os.h"

/* Other threads' calls to map memory wait for each unmapping, so a long one is done in parts. */
static constexpr size_t MAX_UNMAPPED_BYTES = 4 * TN_MIB;

struct tn_scratch_piece {
    alignas(max_align_t) struct tn_scratch_piece *older;
    size_t bytes;
};

void *tn_scratch_take(struct tn_scratch *scratch, size_t count, size_t size)
{
    if (count > TN_MAX_BLOCK_BYTES / size)
        return nullptr;
    const size_t bytes =
        tn_round_up(sizeof(struct tn_scratch_piece) + count * size, tn_os_page_bytes());
    struct tn_scratch_piece *const piece = tn_os_map(bytes, 1);
    if (!piece)
        return nullptr;
    *piece = (struct tn_scratch_piece){scratch->newest, bytes};
    scratch->newest = piece;
    return piece + 1;
}

void tn_scratch_release(struct tn_scratch *scratch)
{
    for (struct tn_scratch_piece *piece; (piece = scratch->newest);) {
        scratch->newest = piece->older;
        for (size_t end = piece->bytes, start; end > 0; end = start) {
            start = tn_excess(end, MAX_UNMAPPED_BYTES);
            tn_os_unmap((char *)piece + start, end - start);
        }
    }
}
