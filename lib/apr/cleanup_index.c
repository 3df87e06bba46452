#include "apr/cleanup_index.h"

enum { HASH_BITS = 64 };

struct entry {
    struct entry *next;
    tarn_cleanup *record;
};

/* One node holds this, the buckets, and as many entries. Entries are not used again: building a new
 * index costs no more than the registrations that filled the last. */
struct tn_apr_index {
    tarn_memnode *node;
    struct entry *unused;
    struct entry *end;
    unsigned shift; /* brings a hash down to a bucket's number */
    struct entry *buckets[];
};

static struct entry **bucket_of(struct tn_apr_index *index, const void *data,
                                tn_apr_function function)
{
    const uint64_t hash = tn_scatter((uintptr_t)data + tn_scatter((uintptr_t)function));
    return &index->buckets[hash >> index->shift];
}

static void link_entry(struct tn_apr_index *index, struct entry *entry)
{
    struct entry **const bucket =
        bucket_of(index, entry->record->data, tn_apr_function_of(entry->record));
    entry->next = *bucket;
    *bucket = entry;
}

struct tn_apr_index *tn_apr_index_build(tarn_cleanup *list)
{
    size_t length = 1;
    for (const tarn_cleanup *record = list; record; record = record->next)
        length++;
    const unsigned bits = tn_log2(length) + 1;
    const size_t bucket_count = (size_t)1 << bits;
    const size_t buckets_bytes = bucket_count * sizeof(struct entry *);
    tarn_memnode *const node =
        tarn_allocator_alloc(tarn_allocator_default(), sizeof(struct tn_apr_index) + buckets_bytes +
                                                           2 * length * sizeof(struct entry));
    if (!node)
        return nullptr;

    struct tn_apr_index *const index = tarn_memnode_data(node);
    struct entry *const entries = (struct entry *)(index->buckets + bucket_count);
    struct entry *entry = entries;
    for (tarn_cleanup *record = list; record; record = record->next)
        if (record->callback)
            entry++->record = record;
    *index = (struct tn_apr_index){node, entry, entries + 2 * length, HASH_BITS - bits};
    memset(index->buckets, 0, buckets_bytes);
    while (entry > entries)
        link_entry(index, --entry);
    return index;
}

void tn_apr_index_free(struct tn_apr_index *index)
{
    tarn_allocator_free(tarn_allocator_default(), index->node);
}

struct tn_apr_index *tn_apr_index_add(struct tn_apr_index *index, tarn_cleanup *record)
{
    if (index->unused == index->end) {
        tn_apr_index_free(index);
        return nullptr;
    }
    index->unused->record = record;
    link_entry(index, index->unused++);
    return index;
}

tarn_cleanup *tn_apr_index_find(struct tn_apr_index *index, const void *data,
                                tn_apr_function function, bool should_remove)
{
    struct entry **link = bucket_of(index, data, function);
    for (struct entry *entry; (entry = *link);) {
        if (!entry->record->callback) {
            *link = entry->next;
        } else if (tn_apr_matches(entry->record, data, function)) {
            if (should_remove)
                *link = entry->next;
            return entry->record;
        } else {
            link = &entry->next;
        }
    }
    return nullptr;
}
