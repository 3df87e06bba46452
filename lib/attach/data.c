/* User data: a hash table in the pool's own memory. */
#include "pool/extra.h"

#include <errno.h>

/* Most pools with data have one or two keys. */
enum { FIRST_BUCKET_COUNT = 4, HALF_HASH_BITS = 32 };

struct entry {
    struct entry *next;
    void *value;
    uint32_t hash;
    char key[];
};

/* A larger table is attached in front of the one that it replaces. */
struct table {
    struct tn_attachment attachment;
    size_t entry_count;
    size_t bucket_count; /* a power of two */
    struct entry *buckets[];
};

static const struct tn_attachment_type table_type;

static uint32_t hash_of(const char *key)
{
    uint64_t hash = 0;
    for (; *key; key++)
        hash = tn_scatter((hash ^ hash >> HALF_HASH_BITS) + (unsigned char)*key);
    return (uint32_t)(hash >> HALF_HASH_BITS);
}

static struct entry *find(const tarn_pool *pool, const char *key, uint32_t hash)
{
    tn_pool_check_use(pool);
    const struct table *const table = tn_attachment_find(pool, &table_type);
    struct entry *entry = table ? table->buckets[hash & (table->bucket_count - 1)] : nullptr;
    while (entry && (entry->hash != hash || strcmp(entry->key, key) != 0))
        entry = entry->next;
    return entry;
}

static void insert(struct table *table, struct entry *entry)
{
    struct entry **const bucket = &table->buckets[entry->hash & (table->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = entry;
    table->entry_count++;
}

/* Returns a table that can take one more entry, or fails as an allocation does. */
static struct table *table_with_room(tarn_pool *pool, struct tn_extra *extra)
{
    struct table *const old = tn_attachment_find(pool, &table_type);
    if (old && old->entry_count < old->bucket_count)
        return old;
    const size_t bucket_count = old ? 2 * old->bucket_count : FIRST_BUCKET_COUNT;
    struct table *const table =
        tarn_calloc(pool, 1, sizeof *table + bucket_count * sizeof(struct entry *));
    if (!table)
        return nullptr;
    table->bucket_count = bucket_count;
    for (size_t i = 0; old && i < old->bucket_count; i++) {
        for (struct entry *entry = old->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            insert(table, entry);
        }
    }
    tn_attachment_add(extra, &table->attachment, &table_type);
    return table;
}

int tarn_pool_set_data(tarn_pool *pool, const char *key, void *value)
{
    if (!key) {
        errno = EINVAL;
        return -1;
    }
    const uint32_t hash = hash_of(key);
    struct entry *entry = find(pool, key, hash);
    if (!entry && value) {
        struct tn_extra *const extra = tn_extra_get(pool);
        const size_t key_bytes = strlen(key) + 1;
        struct table *const table = extra ? table_with_room(pool, extra) : nullptr;
        if (!table || !(entry = tarn_alloc(pool, sizeof *entry + key_bytes)))
            return -1;
        entry->hash = hash;
        memcpy(entry->key, key, key_bytes);
        insert(table, entry);
    }
    if (entry)
        entry->value = value;
    return 0;
}

void *tarn_pool_data(const tarn_pool *pool, const char *key)
{
    const struct entry *const entry = key ? find(pool, key, hash_of(key)) : nullptr;
    return entry ? entry->value : nullptr;
}
