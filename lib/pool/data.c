/* User data: a hash table in the pool's own memory. */
#include "pool/extra.h"
#include "pool/watch.h"

#include <errno.h>

/* Most pools with data have one or two keys. */
enum { FIRST_BUCKET_COUNT = 4, HALF_HASH_BITS = 32 };

struct entry {
    struct entry *next;
    void *value;
    uint32_t hash;
    char key[];
};

struct tn_data_table {
    size_t entry_count;
    size_t bucket_count; /* a power of two */
    struct entry *buckets[];
};

static uint32_t hash_of(const char *key)
{
    uint64_t hash = 0;
    for (; *key; key++)
        hash = tn_scatter((hash ^ hash >> HALF_HASH_BITS) + (unsigned char)*key);
    return (uint32_t)(hash >> HALF_HASH_BITS);
}

static struct entry *find(const tarn_pool *pool, const char *key, uint32_t hash)
{
    tn_watch_check_use(pool);
    const struct tn_data_table *const table = pool->extra ? pool->extra->data : NULL;
    struct entry *entry = table ? table->buckets[hash & (table->bucket_count - 1)] : NULL;
    while (entry && (entry->hash != hash || strcmp(entry->key, key) != 0))
        entry = entry->next;
    return entry;
}

static void insert(struct tn_data_table *table, struct entry *entry)
{
    struct entry **const bucket = &table->buckets[entry->hash & (table->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = entry;
    table->entry_count++;
}

/* Makes sure that the table can take one more entry. */
static bool make_room(tarn_pool *pool, struct tn_extra *extra)
{
    struct tn_data_table *const old = extra->data;
    if (old && old->entry_count < old->bucket_count)
        return true;
    const size_t bucket_count = old ? 2 * old->bucket_count : FIRST_BUCKET_COUNT;
    struct tn_data_table *const table =
        tarn_calloc(pool, 1, sizeof *table + bucket_count * sizeof(struct entry *));
    if (!table)
        return false;
    table->bucket_count = bucket_count;
    for (size_t i = 0; old && i < old->bucket_count; i++) {
        for (struct entry *entry = old->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            insert(table, entry);
        }
    }
    extra->data = table;
    return true;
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
        if (!extra || !make_room(pool, extra) ||
            !(entry = tarn_alloc(pool, sizeof *entry + key_bytes)))
            return -1;
        entry->hash = hash;
        memcpy(entry->key, key, key_bytes);
        insert(extra->data, entry);
    }
    if (entry)
        entry->value = value;
    return 0;
}

void *tarn_pool_data(const tarn_pool *pool, const char *key)
{
    const struct entry *const entry = key ? find(pool, key, hash_of(key)) : NULL;
    return entry ? entry->value : NULL;
}
