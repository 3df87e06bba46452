#include "pool/layer.h"

void *tn_layer_take_record(void)
{
    struct tn_thread *self = tn_thread_enter();
    tarn_memnode *const node =
        tn_node_take(&self, NULL, &(struct tn_node_request){.bytes = TN_SMALLEST_CLASS_BYTES});
    if (node)
        node->block = (struct tn_block){0};
    tn_thread_leave(self);
    return node ? tn_node_data(node) : NULL;
}

void tn_layer_give_record(void *record)
{
    struct tn_thread *const self = tn_thread_enter();
    tn_node_give(self, NULL, &((tarn_memnode *)record - 1)->block);
    tn_thread_leave(self);
}

TN_SLOW static struct tn_layer_node take_node_generally(size_t bytes)
{
    tarn_memnode *const node = tarn_allocator_alloc(&tn_default_allocator, bytes - sizeof *node);
    return (struct tn_layer_node){node, node ? tn_node_bytes(node) : 0};
}

struct tn_layer_node tn_layer_take_node(size_t bytes)
{
    tarn_memnode *const node = tn_raw_node_try_take(bytes);
    return TN_LIKELY(node) ? (struct tn_layer_node){node, bytes} : take_node_generally(bytes);
}

void tn_layer_give_node(void *start, size_t bytes)
{
    tarn_memnode *const node = start;
    if (TN_LIKELY(tn_raw_node_try_give(node, bytes)))
        return;
    *node = (tarn_memnode){.marked_bytes = bytes};
    tarn_allocator_free(&tn_default_allocator, node);
}
