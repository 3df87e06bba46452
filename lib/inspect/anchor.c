#include "inspect/anchor.h"

#include "check/quarantine.h"
#include "check/watch_state.h"
#include "heap/central.h"
#include "heap/shelves.h"
#include "pool/siblings.h"

/* Before the constructors of the program, which may crash. */
#define PRIORITY 101

static struct tn_anchor anchor __attribute__((used)) = {
    .magic = TN_ANCHOR_MAGIC, .layout_version = TN_LAYOUT_VERSION, .word_bytes = sizeof(void *)};

uint64_t tn_anchor_shape(void)
{
    size_t central_bytes;
    tn_central_books(&central_bytes);
    const size_t measures[] = {sizeof(struct tn_anchor),
                               sizeof(struct tarn_pool),
                               offsetof(struct tarn_pool, head.children),
                               offsetof(struct tarn_pool, head.flags),
                               offsetof(struct tarn_pool, parent),
                               offsetof(struct tarn_pool, lane),
                               offsetof(struct tarn_pool, tag),
                               TN_POOL_TAGGED,
                               sizeof(struct tn_extra),
                               offsetof(struct tn_extra, limit),
                               offsetof(struct tn_extra, tag),
                               sizeof(struct tn_lanes),
                               sizeof(struct tn_watch),
                               sizeof(struct tn_shelves),
                               sizeof(struct tn_thread_cache),
                               offsetof(struct tn_thread_cache, cache),
                               TN_MAX_THREADS,
                               central_bytes};
    uint64_t shape = 0;
    for (size_t i = 0; i < sizeof measures / sizeof *measures; i++)
        shape = tn_rescatter(shape + measures[i]);
    return shape;
}

__attribute__((constructor(PRIORITY))) static void drop_anchor(void)
{
    size_t central_bytes;
    anchor.shape = tn_anchor_shape();
    anchor.world = (uintptr_t)&tn_world;
    anchor.shelves = (uintptr_t)&tn_shelves;
    anchor.central_books = (uintptr_t)tn_central_books(&central_bytes);
    anchor.records_table = (uintptr_t)tn_records_table();
    anchor.guests_counter = (uintptr_t)tn_explicit_guests_counter();
    anchor.metadata_counter = (uintptr_t)tn_meta_resident_counter();
    anchor.quarantine_counter = (uintptr_t)tn_quarantine_counter();
    atomic_signal_fence(memory_order_release);
    anchor.self = (uintptr_t)&anchor;
}
