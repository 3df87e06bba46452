/* The general paths of <tarn/object.h>. */
#include "object/hooks.h"
#include "object/large.h"
#include "os/message.h"
#include "pool/hooks.h"
#include "pool/wipe.h"

#include <stdckdint.h>
#include <stdlib.h>

/* An object that moves to grow gains one part in this many, which keeps the copying linear. */
enum { GROWTH_PARTS = 3 };

uintptr_t tarn_object_inline_mask = TN_PAGE_BYTES - 1;

/* A live object. */
struct object {
    char *memory;
    tarn_pool *pool;
    size_t size; /* its usable bytes */
    uint64_t header;
};

static bool is_large(struct object object)
{
    return tn_header_stride(object.header) == TN_CHUNK_LARGE;
}

[[noreturn]] TN_SLOW static void report_slip(const void *memory, const char *slip)
{
    if (tn_checking_settle())
        tn_object_checker.report_slip(memory, slip);
    struct tn_message line = {.length = 0};
    tn_message_format(&line, "tarn: %s (%p); run with TARN_CHECK=1 to see its pool", slip, memory);
    tn_message_send(&line);
    abort();
}

/* Reports `slip` unless `memory` is a live object. A freed large object may have been unmapped, so
 * the page map is asked before its header is read. */
TN_FAST struct object identify(const void *memory, const char *slip)
{
    const struct tn_block *block = nullptr;
    if (tn_checking_may_be_on() || (uintptr_t)memory % TN_PAGE_BYTES == TARN_LARGE_OBJECT_OFFSET) {
        block = tn_pages_block_of(memory);
        if (!block || !block->owner || (uintptr_t)memory % TARN_ALIGNMENT_BYTES != 0)
            report_slip(memory, slip);
    }
    const uint64_t header = tn_chunk_header(memory);
    struct object object = {(char *)memory, tn_header_owner(header),
                            tn_header_stride(header) - TN_WORD_BYTES, header};
    const struct tn_extra *const extra = is_large(object) ? nullptr : tn_header_owner(header);
    if (!(header & TARN_OBJECT_LIVE) ||
        (block && tn_header_owner(header) != (extra ? tn_extra_of(block->owner) : block->owner)))
        report_slip(memory, slip);
    if (extra && !(object.pool = extra->block.owner))
        report_slip(memory, slip);
    tn_pool_check_use(object.pool);
    if (is_large(object))
        object.size = tn_large_size(memory);
    else if (tn_pool_is_checked(object.pool))
        object.size = tn_object_checker.size(object.pool, object.memory);
    return object;
}

/* The sampler sees a large object as the plain allocation that it is. */
TN_FAST void begin_sample(tarn_pool *pool, char *memory, size_t size)
{
    if (tn_pool_is_sampled(pool) &&
        tn_sampler_hooks.charge_alone(pool, memory,
                                      tn_round_up(tn_max(size, 1), TARN_ALIGNMENT_BYTES)))
        tn_chunk_set_flags(memory, TARN_OBJECT_SAMPLED, true);
}

TN_FAST void end_sample(struct object object)
{
    if (TN_UNLIKELY(object.header & TARN_OBJECT_SAMPLED)) {
        tn_sampler_hooks.note_free(object.pool, object.memory);
        tn_chunk_set_flags(object.memory, TARN_OBJECT_SAMPLED, false);
    }
}

static size_t stride_for(size_t size)
{
    return size <= TARN_QUICK_OBJECT_BYTES
               ? 2 * tarn_quick_weight_for(size)
               : tarn_object_stride_for(tn_min(size, TN_MAX_SMALL_OBJECT_BYTES));
}

/* Returns an object that can grow to `room` bytes in place, or NULL with nothing reported. */
TN_FAST char *take(tarn_pool *pool, size_t size, size_t room, bool must_be_zero)
{
    tn_pool_check_use(pool);
    const bool is_checked = tn_pool_is_checked(pool);
    if (is_checked && __atomic_load_n(&tarn_object_inline_mask, __ATOMIC_RELAXED))
        tn_objects_divert(true);
    if (size > TN_MAX_SMALL_OBJECT_BYTES)
        return tn_large_take(pool, size, room, must_be_zero);
    char *const memory =
        tn_arena_take(pool, is_checked ? tarn_object_stride_for(size + TN_OBJECT_RED_ZONE_BYTES)
                                       : stride_for(room));
    if (!memory)
        return nullptr;
    if (is_checked)
        tn_object_checker.begin(pool, memory, size);
    begin_sample(pool, memory, size);
    return must_be_zero ? memset(memory, 0, size) : memory;
}

TN_FAST void give(struct object object)
{
    if (is_large(object)) {
        tn_large_give(object.pool, object.memory);
        return;
    }
    struct tn_arena *const arena = tn_arena_of(object.pool);
    if (!arena)
        report_slip(object.memory, "free of an object after its pool's clear");
    end_sample(object);
    tn_wipe_if_asked(object.pool, object.memory, object.size);
    if (tn_pool_is_checked(object.pool))
        tn_object_checker.free(object.pool, arena, object.memory);
    else
        tn_arena_give(object.pool, arena, object.memory);
}

void *tarn_object_alloc_slow(tarn_pool *pool, size_t size)
{
    void *const memory = take(pool, size, size, false);
    return memory ? memory : tn_pool_fail(pool, size);
}

void *tarn_object_calloc(tarn_pool *pool, size_t count, size_t size)
{
    size_t total;
    if (ckd_mul(&total, count, size))
        return tn_pool_fail(pool, SIZE_MAX);
    if (total >= TARN_QUICK_STRIDE_BYTES) {
        void *const memory = take(pool, total, total, true);
        return memory ? memory : tn_pool_fail(pool, total);
    }
    void *const memory = tarn_object_alloc(pool, total);
    return memory ? memset(memory, 0, total) : nullptr;
}

void tarn_object_free_slow(void *object)
{
    if (object)
        give(identify(object, "double free of an object"));
}

size_t tarn_object_size(const void *object)
{
    return object ? identify(object, "size of a freed object").size : 0;
}

/* A checked object always moves, so that a use of the old pointer shows. */
static bool small_suits(struct object object, size_t size)
{
    return size <= object.size && !tn_pool_is_checked(object.pool) &&
           stride_for(size) > tn_header_stride(object.header) / 2;
}

/* Returns the new object, or NULL with nothing changed or reported. */
static char *move(struct object old, size_t size)
{
    const size_t room = size > old.size ? tn_max(size, old.size + old.size / GROWTH_PARTS) : size;
    char *const memory = take(old.pool, size, room, false);
    if (memory) {
        memcpy(memory, old.memory, tn_min(old.size, size));
        give(old);
    }
    return memory;
}

TN_SLOW static void *resize_generally(tarn_pool *pool, void *object, size_t size)
{
    const struct object old = identify(object, "realloc of a freed object");
    if (old.pool != pool)
        report_slip(object, "realloc of another pool's object");
    if (is_large(old) && tn_large_suits(pool, object, size)) {
        char *const resized = tn_large_resize(pool, object, size);
        return resized ? resized : tn_pool_fail(pool, size);
    }
    if (is_large(old) || !small_suits(old, size)) {
        char *const moved = move(old, size);
        if (moved || size > old.size)
            return moved ? moved : tn_pool_fail(pool, size);
    } else {
        end_sample(old);
        begin_sample(pool, object, size);
    }
    tn_wipe_if_asked(pool, old.memory + size, old.size - size);
    return object;
}

/* Whether a small object that no tool watches, and no pool wipes, is the right size already. */
TN_FAST bool plainly_suits(const tarn_pool *pool, void *object, size_t size)
{
    if (!tarn_object_header_is_readable(object) || tn_pool_has(pool, TN_POOL_WIPED))
        return false;
    const uint64_t header = *tarn_object_header(object) & ~(uint64_t)TN_CHUNK_FOLLOWS_VACANT;
    const size_t stride = tn_header_stride(header);
    return header == tn_header_for(tn_extra_of(pool), stride) && size <= stride - TN_WORD_BYTES &&
           size >= stride / 2;
}

void *tarn_object_realloc(tarn_pool *pool, void *object, size_t size)
{
    if (!object)
        return tarn_object_alloc(pool, size);
    return plainly_suits(pool, object, size) ? object : resize_generally(pool, object, size);
}
