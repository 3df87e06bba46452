#include "pool/layer.h"

#include "os/checking.h"

void *tn_layer_take_record(void)
{
    struct tn_thread *self = tn_thread_enter();
    tarn_memnode *const node =
        tn_node_take(&self, nullptr, &(struct tn_node_request){.bytes = TN_SMALLEST_CLASS_BYTES});
    if (node)
        node->block = (struct tn_block){};
    tn_thread_leave(self);
    return node ? tn_node_data(node) : nullptr;
}

void tn_layer_give_record(void *record)
{
    struct tn_thread *const self = tn_thread_enter();
    tn_node_give(self, nullptr, &((tarn_memnode *)record - 1)->block);
    tn_thread_leave(self);
}

bool tn_layer_has_plain_nodes(void)
{
    return !tn_checking_settle();
}
