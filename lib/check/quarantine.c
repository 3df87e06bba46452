#include "check/quarantine.h"

#include "check/watch_state.h"
#include "os/poison.h"

/* More would catch later uses, and swell each process of a forking server. Headers have a queue of
 * their own, so that large nodes do not push out the last ten thousand pools. */
static constexpr size_t MAX_NODE_BYTES = 16 * TN_MIB;
static constexpr size_t MAX_HEADER_BYTES = 4 * TN_MIB;

enum kind { NODE, HEADER, KIND_COUNT };

struct queue {
    struct tn_block *oldest;
    struct tn_block *newest;
    _Atomic size_t bytes; /* may be read without the lock */
};

/* The lock is taken inside the gate, and no other is taken under it. */
static struct tn_spin_lock lock;
static struct queue queues[KIND_COUNT];
static _Atomic size_t total_bytes; /* of both queues; it may be read without the lock */

static size_t bytes_of(enum kind kind, struct tn_block *block)
{
    return kind == NODE ? tn_node_bytes(tn_node_of(block)) : ((tarn_pool *)block)->head.first_bytes;
}

/* Lifts the poison from a node's identity. */
static struct tn_identity *open_identity(enum kind kind, struct tn_block *block)
{
    if (kind == HEADER)
        return &tn_watch_of((tarn_pool *)block)->remains;
    tarn_memnode *const node = tn_node_of(block);
    tn_poison_allow(tn_node_data(node),
                    (size_t)(tn_watch_node_strip(node).start - tn_node_data(node)));
    return tn_watch_node_identity(node);
}

static void set_free(struct tn_thread *self, enum kind kind, struct tn_block *block)
{
    const struct tn_identity *const owner = open_identity(kind, block);
    const struct tn_fault fault =
        tn_strip_revive(kind == NODE ? tn_watch_node_strip(tn_node_of(block))
                                     : tn_watch_first_strip((tarn_pool *)block));
    if (fault.name)
        tn_report_fault(fault, owner, nullptr);
    tn_thread_cache_give_block(self, block, bytes_of(kind, block));
}

static struct tn_block *take_if_over(enum kind kind, size_t kept_bytes)
{
    struct queue *const queue = &queues[kind];
    tn_spin_lock(&lock);
    struct tn_block *const block = TN_LOAD(queue->bytes) > kept_bytes ? queue->oldest : nullptr;
    if (block) {
        queue->oldest = block->next;
        TN_SUBTRACT(queue->bytes, bytes_of(kind, block));
        TN_SUBTRACT(total_bytes, bytes_of(kind, block));
    }
    tn_spin_unlock(&lock);
    return block;
}

static void shed(struct tn_thread *self, enum kind kind, size_t kept_bytes)
{
    for (struct tn_block *block;
         TN_LOAD(queues[kind].bytes) > kept_bytes && (block = take_if_over(kind, kept_bytes));)
        set_free(self, kind, block);
}

static void admit(struct tn_thread *self, enum kind kind, struct tn_block *block, size_t max_bytes)
{
    struct queue *const queue = &queues[kind];
    *block = (struct tn_block){};
    if (bytes_of(kind, block) > max_bytes) {
        set_free(self, kind, block);
        return;
    }
    tn_spin_lock(&lock);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = block;
    queue->newest = block;
    TN_ADD(queue->bytes, bytes_of(kind, block));
    TN_ADD(total_bytes, bytes_of(kind, block));
    tn_spin_unlock(&lock);
    shed(self, kind, max_bytes);
}

void tn_quarantine_node(struct tn_thread *self, tarn_memnode *node, const struct tn_identity *owner)
{
    struct tn_identity *const identity = open_identity(NODE, &node->block);
    const struct tn_strip strip = tn_watch_node_strip(node);
    *identity = *owner;
    tn_poison_forbid(identity, (size_t)(strip.start - (char *)identity));
    tn_strip_kill(strip);
    admit(self, NODE, &node->block, MAX_NODE_BYTES);
}

void tn_quarantine_header(struct tn_thread *self, tarn_pool *pool)
{
    admit(self, HEADER, &pool->block, MAX_HEADER_BYTES);
}

const _Atomic size_t *tn_quarantine_counter(void)
{
    return &total_bytes;
}

void tn_quarantine_empty(struct tn_thread *self)
{
    for (enum kind kind = NODE; kind < KIND_COUNT; kind++)
        shed(self, kind, 0);
}

bool tn_quarantine_find(const struct tn_block *block, struct tn_identity *owner)
{
    if (tn_thread_is_interrupted())
        return false;
    struct tn_block *found = nullptr;
    struct tn_thread *const self = tn_thread_enter();
    tn_spin_lock(&lock);
    for (enum kind kind = NODE; kind < KIND_COUNT && !found; kind++) {
        for (found = queues[kind].oldest; found && found != block;)
            found = found->next;
        if (found)
            *owner = *open_identity(kind, found);
    }
    tn_spin_unlock(&lock);
    tn_thread_leave(self);
    return found != nullptr;
}

/* A short run may never fill the quarantine. Lifting the poison would let LeakSanitizer see stale
 * pointers, but patterns have overwritten those. */
__attribute__((destructor)) static void check_at_exit(void)
{
    if (!tn_watch_uses_patterns() || tn_thread_is_interrupted())
        return;
    struct tn_thread *const self = tn_thread_enter();
    tn_quarantine_empty(self);
    tn_thread_leave(self);
}
