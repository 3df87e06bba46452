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

static bool add_arena(struct tn_meta *meta)
{
    const size_t bytes = SLABS_PER_ARENA * tn_os_page_bytes();
    struct slab *const slabs = tn_os_map(bytes, bytes);
    if (!slabs)
        return false;
    resident_bytes += tn_os_page_bytes();
    for (size_t i = SLABS_PER_ARENA - 1; i > 0; i--)
        tn_list_push(&meta->released, &slabs[i].link);
    return true;
}

static void cut_into_records(struct slab *slab, size_t record_bytes)
{
    char *const memory = memory_of(slab);
    slab->unused = NULL;
    size_t i = tn_os_page_bytes() / record_bytes;
    do {
        struct unused_record *const record = (void *)(memory + --i * record_bytes);
        record->next = slab->unused;
        slab->unused = record;
    } while (i > 0);
    resident_bytes += tn_os_page_bytes();
}

static bool open_slab(struct tn_meta *meta)
{
    if (!meta->idle) {
        if (!meta->released && !add_arena(meta))
            return false;
        cut_into_records((struct slab *)meta->released, meta->record_bytes);
    }
    tn_list_move(&meta->open, meta->idle ? meta->idle : meta->released);
    return true;
}

void *tn_meta_take(struct tn_meta *meta)
{
    if (!meta->open && !open_slab(meta))
        return NULL;
    struct slab *const slab = (struct slab *)meta->open;
    struct unused_record *const record = slab->unused;
    slab->unused = record->next;
    slab->used_records++;
    if (!slab->unused)
        tn_list_remove(&slab->link);
    return memset(record, 0, meta->record_bytes);
}

void tn_meta_give(struct tn_meta *meta, void *record)
{
    struct slab *const slab = slab_of(record);
    struct unused_record *const unused = record;
    if (!slab->unused)
        tn_list_push(&meta->open, &slab->link);
    unused->next = slab->unused;
    slab->unused = unused;
    if (--slab->used_records == 0)
        tn_list_move(&meta->idle, &slab->link);
}

void tn_meta_shrink(struct tn_meta *meta)
{
    while (meta->idle) {
        tn_os_release(memory_of((struct slab *)meta->idle), tn_os_page_bytes());
        resident_bytes -= tn_os_page_bytes();
        tn_list_move(&meta->released, meta->idle);
    }
}

size_t tn_meta_resident_bytes(void)
{
    return resident_bytes;
}
