#include "heap/block.h"

const uint16_t tn_class_bytes[TN_CLASS_COUNT] = {
    TN_CLASS_BYTES(16), TN_CLASS_BYTES(10), TN_CLASS_BYTES(8), TN_CLASS_BYTES(6),
    TN_CLASS_BYTES(5),  TN_CLASS_BYTES(4),  TN_CLASS_BYTES(3), TN_CLASS_BYTES(2)};

/* clang-format off */
const uint8_t tn_class_by_lines[] = {
    0, 0, 0, 0, 0,                   /* up to 256 bytes */
    1, 1,                            /* 384 */
    2, 2,                            /* 512 */
    3, 3,                            /* 640 */
    4, 4,                            /* 768 */
    5, 5, 5, 5,                      /* 1,024 */
    6, 6, 6, 6, 6,                   /* 1,344 */
    7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, /* 2,048 */
};
/* clang-format on */

struct tn_batch tn_batch_split(struct tn_batch *batch, unsigned count)
{
    struct tn_batch front = *batch;
    if (batch->count <= count) {
        *batch = (struct tn_batch){};
        return front;
    }
    struct tn_block *last = front.first;
    for (unsigned i = 1; i < count; i++)
        last = last->next;
    *batch = (struct tn_batch){last->next, batch->count - count};
    last->next = nullptr;
    front.count = count;
    return front;
}

size_t tn_block_chain_length(const struct tn_block *chain)
{
    size_t length = 0;
    for (; chain; chain = chain->next)
        length++;
    return length;
}
