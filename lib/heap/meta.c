#include "heap/meta.h"

#include "os/os.h"

#include <string.h>

/* An arena's first slab describes the others, so a released slab is never touched. Their
 * descriptions must fit in 4 KiB. */
enum { SLABS_PER_ARENA = 64 };

struct unused_record {
    struct unused_record *next;
};

struct slab {
    struct tn_link link; /* on a list of its tn_meta, unless full */
    struct unused_record *unused;
    size_t used_records;
};

static _Atomic size_t resident_bytes; /* any thread adds and subtracts */

static uintptr_t arena_of(const void *address)
{
    return tn_round_down((uintptr_t)address, SLABS_PER_ARENA * tn_os_page_bytes());
}

static char *memory_of(const struct slab *slab)
{
    const uintptr_t arena = arena_of(slab);
    return (char *)arena + (size_t)(slab - (struct slab *)arena) * tn_os_page_bytes();
}

static struct slab *slab_of(const void *record)
{
    const uintptr_t arena = arena_of(record);
    return (struct slab *)arena + (((uintptr_t)record - arena) >> tn_log2(tn_os_page_bytes()));
}

static size_t records_per_slab(const struct tn_meta *meta)
{
    return tn_os_page_bytes() / meta->record_bytes;
}

static void drop_lock(const struct tn_meta *meta)
{
    if (meta->lock)
        tn_unlock(meta->lock);
}

static void retake_lock(const struct tn_meta *meta)
{
    if (meta->lock)
        tn_lock(meta->lock);
}

bool tn_meta_reserve(struct tn_meta *meta, size_t count)
{
    while (meta->spare_records < count) {
        const size_t bytes = SLABS_PER_ARENA * tn_os_page_bytes();
        drop_lock(meta);
        struct slab *const slabs = tn_os_map(bytes, bytes);
        retake_lock(meta);
        if (!slabs)
            break;
        resident_bytes += tn_os_page_bytes();
        for (size_t i = SLABS_PER_ARENA - 1; i > 0; i--)
            tn_list_push(&meta->released, &slabs[i].link);
        meta->spare_records += (SLABS_PER_ARENA - 1) * records_per_slab(meta);
    }
    return meta->spare_records >= count;
}

static void cut_into_records(struct slab *slab, size_t record_bytes)
{
    char *const memory = memory_of(slab);
    slab->unused = nullptr;
    size_t i = tn_os_page_bytes() / record_bytes;
    do {
        struct unused_record *const record = (void *)(memory + --i * record_bytes);
        record->next = slab->unused;
        slab->unused = record;
    } while (i > 0);
    resident_bytes += tn_os_page_bytes();
}

static TN_SLOW void open_slab(struct tn_meta *meta)
{
    struct tn_link *const link = meta->idle ? meta->idle : meta->released;
    if (meta->idle)
        meta->idle_slabs--;
    else
        cut_into_records((struct slab *)link, meta->record_bytes);
    tn_list_move(&meta->open, link);
}

void *tn_meta_take_spare(struct tn_meta *meta)
{
    if (meta->spare_records == 0)
        return nullptr;
    meta->spare_records--;
    if (!meta->open)
        open_slab(meta);
    struct slab *const slab = (struct slab *)meta->open;
    struct unused_record *const record = slab->unused;
    slab->unused = record->next;
    slab->used_records++;
    if (!slab->unused)
        tn_list_remove(&slab->link);
    return record;
}

void *tn_meta_take(struct tn_meta *meta)
{
    void *const record = tn_meta_reserve(meta, 1) ? tn_meta_take_spare(meta) : nullptr;
    return record ? memset(record, 0, meta->record_bytes) : nullptr;
}

void tn_meta_give(struct tn_meta *meta, void *record)
{
    struct slab *const slab = slab_of(record);
    struct unused_record *const unused = record;
    if (!slab->unused)
        tn_list_push(&meta->open, &slab->link);
    unused->next = slab->unused;
    slab->unused = unused;
    meta->spare_records++;
    if (--slab->used_records == 0) {
        tn_list_move(&meta->idle, &slab->link);
        meta->idle_slabs++;
    }
}

void tn_meta_shrink(struct tn_meta *meta)
{
    /* Slabs that fall idle while the lock is dropped wait for the next call. */
    for (size_t left = meta->idle_slabs; left > 0 && meta->idle; left--) {
        struct slab *const slab = (struct slab *)meta->idle;
        tn_list_remove(&slab->link);
        meta->idle_slabs--;
        meta->spare_records -= records_per_slab(meta);
        drop_lock(meta);
        const bool is_released = tn_os_release(memory_of(slab), tn_os_page_bytes());
        retake_lock(meta);
        meta->spare_records += records_per_slab(meta);
        tn_list_push(is_released ? &meta->released : &meta->idle, &slab->link);
        if (!is_released) {
            meta->idle_slabs++;
            return;
        }
        resident_bytes -= tn_os_page_bytes();
    }
}

size_t tn_meta_resident_bytes(void)
{
    return resident_bytes;
}

const _Atomic size_t *tn_meta_resident_counter(void)
{
    return &resident_bytes;
}
