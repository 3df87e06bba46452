#include "profile/samples.h"

#include "heap/meta.h"

#include <math.h>
#include <string.h>

/* Chains stay short up to several GiB of live memory at the default mean. */
enum { TABLE_BITS = 13, TABLE_SLOTS = 1 << TABLE_BITS };

struct sample {
    struct tn_link in_list;
    struct tn_link in_table;
    const void *memory;
    struct tn_bucket *bucket;
    struct tn_estimate weight;
};

static struct tn_lock lock;

/* Under the lock, though any thread may read the atomic ones. */
static struct tn_meta bucket_records = {.record_bytes = sizeof(struct tn_bucket)};
static struct tn_meta sample_records = {.record_bytes = sizeof(struct sample)};
static struct tn_bucket *buckets_by_stack[TABLE_SLOTS] TN_TABLE;
static struct tn_link *samples_by_memory[TABLE_SLOTS] TN_TABLE;
static _Atomic size_t bucket_count;
static atomic_bool exists;

static struct tn_link **samples_near(const void *memory)
{
    return &samples_by_memory[tn_hash((uintptr_t)memory, TABLE_BITS)];
}

static struct tn_bucket *bucket_for_locked(const struct tn_stack *stack)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->depth; i++)
        hash = tn_scatter(hash) + (uintptr_t)stack->frames[i];
    struct tn_bucket **const chain = &buckets_by_stack[tn_hash(hash, TABLE_BITS)];
    const size_t frame_bytes = stack->depth * sizeof *stack->frames;
    struct tn_bucket *bucket = *chain;
    while (bucket && (bucket->stack.depth != stack->depth ||
                      memcmp(bucket->stack.frames, stack->frames, frame_bytes) != 0))
        bucket = bucket->next;
    if (!bucket && (bucket = tn_meta_take(&bucket_records))) {
        bucket->stack.depth = stack->depth;
        memcpy(bucket->stack.frames, stack->frames, frame_bytes);
        bucket->next = *chain;
        *chain = bucket;
        bucket_count++;
    }
    return bucket;
}

void tn_samples_add(struct tn_link **list, const struct tn_stack *stack, const void *memory,
                    size_t bytes, float mean_bytes)
{
    /* The inverse of the chance that so many bytes contain a point. */
    const double allocations = -1 / expm1(-(double)bytes / (double)mean_bytes);
    const struct tn_estimate weight = {(uint64_t)llround(allocations * TN_ESTIMATE_ONE),
                                       (uint64_t)llround(allocations * (double)bytes)};
    tn_lock(&lock);
    struct tn_bucket *const bucket = bucket_for_locked(stack);
    struct sample *const sample = bucket ? tn_meta_take(&sample_records) : nullptr;
    if (sample) {
        *sample = (struct sample){.memory = memory, .bucket = bucket, .weight = weight};
        tn_list_push(list, &sample->in_list);
        tn_list_push(samples_near(memory), &sample->in_table);
        tn_estimate_add(&bucket->live, weight);
        tn_estimate_add(&bucket->cumulative, weight);
    }
    tn_unlock(&lock);
}

static void end_locked(struct sample *sample)
{
    sample->bucket->live.allocations -= sample->weight.allocations;
    sample->bucket->live.bytes -= sample->weight.bytes;
    tn_list_remove(&sample->in_list);
    tn_list_remove(&sample->in_table);
    tn_meta_give(&sample_records, sample);
}

void tn_samples_end_at(const void *memory)
{
    tn_lock(&lock);
    for (struct tn_link *link = *samples_near(memory); link;) {
        struct sample *const sample = TN_LINKED(link, struct sample, in_table);
        link = link->next;
        if (sample->memory == memory)
            end_locked(sample);
    }
    tn_unlock(&lock);
}

void tn_samples_end_all(struct tn_link **list)
{
    tn_lock(&lock);
    while (*list)
        end_locked((struct sample *)*list);
    tn_unlock(&lock);
}

void tn_samples_reset(void)
{
    exists = true;
    if (bucket_count == 0)
        return;
    tn_lock(&lock);
    for (size_t slot = 0; slot < TABLE_SLOTS; slot++)
        while (samples_by_memory[slot])
            end_locked(TN_LINKED(samples_by_memory[slot], struct sample, in_table));
    for (size_t slot = 0; slot < TABLE_SLOTS; slot++)
        for (struct tn_bucket *bucket; (bucket = buckets_by_stack[slot]);) {
            buckets_by_stack[slot] = bucket->next;
            tn_meta_give(&bucket_records, bucket);
        }
    bucket_count = 0;
    tn_meta_shrink(&sample_records);
    tn_meta_shrink(&bucket_records);
    tn_unlock(&lock);
}

bool tn_samples_exist(void)
{
    return exists;
}

size_t tn_samples_bucket_count(void)
{
    return bucket_count;
}

/* The lock is taken for each slot, so that threads that are sampling never wait long. */
size_t tn_samples_copy_buckets(struct tn_bucket *copies, size_t capacity)
{
    size_t count = 0;
    for (size_t slot = 0; slot < TABLE_SLOTS; slot++) {
        tn_lock(&lock);
        for (const struct tn_bucket *bucket = buckets_by_stack[slot]; bucket && count < capacity;
             bucket = bucket->next)
            copies[count++] = *bucket;
        tn_unlock(&lock);
    }
    return count;
}
