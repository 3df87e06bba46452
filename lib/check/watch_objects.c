/* The small objects of a watched pool.
 *
 * A live object is followed by a red zone, whose last byte is the zone's length. A freed one waits
 * in its pool's own quarantine, which is kept small so that the pool stays in proportion to its
 * live objects. */
#include "check/pattern.h"
#include "check/quarantine.h"
#include "check/watch_state.h"
#include "object/hooks.h"

/* A quarantine holds this much, or one part in so many of the slabs; and always the last object. */
static constexpr size_t MIN_QUARANTINE_BYTES = 4 * TN_KIB;
enum { QUARANTINE_PARTS = 32 };

/* The object and its red zone. */
static size_t body_bytes(const char *object)
{
    return tn_header_stride(tn_chunk_header(object)) - TN_WORD_BYTES;
}

static void begin(tarn_pool *pool, char *object, size_t size)
{
    struct tn_watch *const watch = tn_watch_claim(pool);
    const size_t zone_bytes = body_bytes(object) - size;
    tn_pattern_make_junk(object, size);
    tn_poison_allow(object + size, zone_bytes);
    tn_pattern_fill(object + size, zone_bytes, TN_RED_ZONE_BYTE);
    object[size + zone_bytes - 1] = (char)zone_bytes;
    tn_poison_forbid(object + size, zone_bytes);
    TN_ADD(watch->allocations, 1);
    tn_watch_unclaim(watch);
}

static size_t checked_size(tarn_pool *pool, char *object)
{
    tn_watch_unclaim(tn_watch_claim(pool));
    const size_t bytes = body_bytes(object);
    const uint64_t last_word = tn_word_load(object + bytes - TN_WORD_BYTES);
    const size_t zone_bytes = ((const unsigned char *)&last_word)[TN_WORD_BYTES - 1];
    if (zone_bytes - TN_OBJECT_RED_ZONE_BYTES >= TARN_ALIGNMENT_BYTES || zone_bytes > bytes)
        tn_watch_report(pool,
                        (struct tn_fault){.name = "overrun of the object", .address = object});
    const size_t size = bytes - zone_bytes;
    tn_poison_allow(object + size, zone_bytes);
    const char *const change =
        tn_pattern_find_change(object + size, zone_bytes - 1, TN_RED_ZONE_BYTE);
    tn_poison_forbid(object + size, zone_bytes);
    if (change)
        tn_watch_report(pool, (struct tn_fault){"overrun", change, object, size});
    return size;
}

/* The link is in the red zone's last word, where a use after free is least likely to land. */
static char *link_of(char *object)
{
    return object + body_bytes(object) - TN_WORD_BYTES;
}

static void check_dead(const tarn_pool *pool, char *object)
{
    const size_t bytes = (size_t)(link_of(object) - object);
    tn_poison_allow(object, bytes);
    const char *const change = tn_pattern_find_change(object, bytes, TN_DEAD_BYTE);
    tn_poison_forbid(object, bytes);
    if (change)
        tn_watch_report(pool, (struct tn_fault){.name = "write after free", .address = change});
}

static void vacate_oldest(tarn_pool *pool, struct tn_arena *arena)
{
    char *const object = arena->quarantine.oldest;
    const size_t stride = tn_header_stride(tn_chunk_header(object));
    check_dead(pool, object);
    arena->quarantine.oldest = tn_link_load(link_of(object));
    arena->quarantine.bytes -= stride;
    tn_pool_count_used(pool, stride);
    tn_arena_vacate(pool, arena, object);
}

static void quarantine_object(tarn_pool *pool, struct tn_arena *arena, char *object)
{
    struct tn_object_quarantine *const quarantine = &arena->quarantine;
    const size_t stride = tn_header_stride(tn_chunk_header(object));
    tn_chunk_set_flags(object, TARN_OBJECT_LIVE, false);
    tn_pattern_make_dead(object, body_bytes(object));
    tn_word_store(link_of(object), 0);
    if (quarantine->oldest)
        tn_word_store(link_of(quarantine->newest), (uintptr_t)object);
    else
        quarantine->oldest = object;
    quarantine->newest = object;
    quarantine->bytes += stride;
    tn_pool_count_used(pool, -stride);
    while (quarantine->oldest != object &&
           quarantine->bytes > tn_max(MIN_QUARANTINE_BYTES, arena->slab_bytes / QUARANTINE_PARTS))
        vacate_oldest(pool, arena);
}

static void give_up(tarn_pool *pool, struct tn_arena *arena)
{
    while (arena->quarantine.oldest)
        vacate_oldest(pool, arena);
}

static void check_slab(tarn_pool *pool, struct tn_slab *slab)
{
    for (char *chunk = tn_slab_first_chunk(slab); chunk != tn_slab_end(slab);) {
        const uint64_t header = tn_chunk_header(chunk);
        const bool is_vacant = header & TN_CHUNK_VACANT;
        const size_t length = is_vacant ? tn_header_length(header) : tn_header_stride(header);
        if (length - 1 >= (size_t)(tn_slab_end(slab) - chunk) ||
            (!is_vacant && header >> TARN_OBJECT_ADDRESS_SHIFT != (uintptr_t)tn_extra_of(pool)))
            tn_watch_report(
                pool, (struct tn_fault){.name = "overrun or underrun into the 8 bytes that end",
                                        .address = chunk});
        if (header & TARN_OBJECT_LIVE)
            checked_size(pool, chunk);
        else if (!is_vacant)
            check_dead(pool, chunk);
        chunk += length;
    }
}

/* A signal handler may have cut into a call on the arena. */
static void finish(tarn_pool *pool, struct tn_arena *arena)
{
    if (!tn_watch_uses_patterns() || tn_watch_of(pool)->is_torn || tn_thread_is_interrupted())
        return;
    for (struct tn_link *link = arena->slabs; link; link = link->next)
        check_slab(pool, (struct tn_slab *)link);
}

static void report_slip(const void *object, const char *slip)
{
    const struct tn_block *const block = tn_pages_block_of(object);
    struct tn_identity owner;
    const bool is_known = block && (block->owner || tn_quarantine_find(block, &owner));
    if (block && block->owner)
        owner = tn_watch_identify(block->owner);
    tn_report_fault((struct tn_fault){.name = slip, .address = object}, is_known ? &owner : nullptr,
                    nullptr);
}

const struct tn_object_checker tn_object_checker = {
    /* The node's identity, and the strip's labels and red zone. */
    .node_overhead_bytes =
        (sizeof(struct tn_identity) / TARN_ALIGNMENT_BYTES + 3) * TARN_ALIGNMENT_BYTES,
    .begin = begin,
    .size = checked_size,
    .free = quarantine_object,
    .give_up = give_up,
    .finish = finish,
    .report_slip = report_slip};
