#include "check/watch_strip.h"

#include "check/pattern.h"
#include "check/watch_state.h"
#include "os/poison.h"
#include "pool/wipe.h"

static constexpr size_t LABEL_BYTES = sizeof(uint64_t);
static constexpr size_t MIN_RED_ZONE_BYTES = TARN_ALIGNMENT_BYTES - LABEL_BYTES;

/* A label holds, from its top bit down: a size, a kind and a checksum. */
enum { CHECKSUM_BITS = 13, KIND_BITS = 3, LABEL_BITS = 64 };
enum kind { BROKEN, LIVE, FREED, PADDING, END };

struct chunk {
    char *memory;
    size_t size;
    enum kind kind;
};

/* From a chunk's allocation to the next one's. */
static size_t stride_of(size_t size)
{
    return tn_round_up(size + MIN_RED_ZONE_BYTES + LABEL_BYTES, TARN_ALIGNMENT_BYTES);
}

/* The allocation and its red zone. */
static size_t body_bytes(size_t size)
{
    return stride_of(size) - LABEL_BYTES;
}

static uint64_t label_for(const char *memory, uint64_t contents)
{
    const uint64_t mixed = tn_scatter(contents ^ tn_scatter((uintptr_t)memory));
    return contents << CHECKSUM_BITS | mixed >> (LABEL_BITS - CHECKSUM_BITS);
}

static void write_label(char *memory, size_t size, enum kind kind)
{
    uint64_t *const label = (uint64_t *)memory - 1;
    tn_poison_allow(label, LABEL_BYTES);
    *label = label_for(memory, (uint64_t)size << KIND_BITS | kind);
    tn_poison_forbid(label, LABEL_BYTES);
}

static struct chunk read_label(char *memory)
{
    const uint64_t *const place = (uint64_t *)memory - 1;
    tn_poison_allow(place, LABEL_BYTES);
    const uint64_t label = *place;
    tn_poison_forbid(place, LABEL_BYTES);
    const uint64_t contents = label >> CHECKSUM_BITS;
    const unsigned kind = (unsigned)(contents % (1U << KIND_BITS));
    if (label != label_for(memory, contents) || kind > END)
        return (struct chunk){memory, 0, BROKEN};
    return (struct chunk){memory, (size_t)(contents >> KIND_BITS), (enum kind)kind};
}

/* The red zone must be poisoned again before the program runs. */
static char *open_red_zone(char *memory, size_t size)
{
    tn_poison_allow(memory + size, body_bytes(size) - size);
    return memory + size;
}

static void close_red_zone(char *memory, size_t size)
{
    tn_poison_forbid(memory + size, body_bytes(size) - size);
}

static void make_live(char *memory, size_t size)
{
    write_label(memory, size, LIVE);
    tn_pattern_fill(open_red_zone(memory, size), body_bytes(size) - size, TN_RED_ZONE_BYTE);
    close_red_zone(memory, size);
}

struct tn_strip tn_strip_within(char *start, char *end)
{
    const uintptr_t first = tn_round_up((uintptr_t)start + LABEL_BYTES, TARN_ALIGNMENT_BYTES);
    return (struct tn_strip){(char *)first - LABEL_BYTES, end};
}

size_t tn_strip_bytes_for(size_t size, size_t alignment)
{
    const size_t padding = tn_excess(alignment, TARN_ALIGNMENT_BYTES);
    if (padding > TN_MAX_BLOCK_BYTES || size > TN_MAX_BLOCK_BYTES - padding)
        return 0;
    return padding + stride_of(size) + LABEL_BYTES;
}

void tn_strip_open(struct tn_strip strip)
{
    tn_poison_forbid(strip.start, (size_t)(strip.end - strip.start));
    write_label(strip.start + LABEL_BYTES, 0, END);
}

void *tn_strip_take(struct tn_strip *room, size_t size, size_t alignment, bool is_zero)
{
    if (tn_strip_bytes_for(size, alignment) > (size_t)(room->end - room->start))
        return nullptr;
    char *const first = room->start + LABEL_BYTES;
    char *const memory = (char *)tn_round_up((uintptr_t)first, alignment);
    if (memory != first)
        write_label(first, (size_t)(memory - first) - stride_of(0), PADDING);
    if (is_zero)
        tn_poison_allow(memory, size);
    else
        tn_pattern_make_junk(memory, size);
    make_live(memory, size);
    write_label(memory + stride_of(size), 0, END);
    room->start = memory + body_bytes(size);
    return memory;
}

static struct tn_fault check_chunk(struct chunk chunk)
{
    struct tn_fault fault = {.memory = chunk.memory, .size = chunk.size};
    const size_t bytes = body_bytes(chunk.size);
    if (chunk.kind == LIVE) {
        fault.name = "overrun";
        fault.address = tn_pattern_find_change(open_red_zone(chunk.memory, chunk.size),
                                               bytes - chunk.size, TN_RED_ZONE_BYTE);
        close_red_zone(chunk.memory, chunk.size);
    } else if (chunk.kind == FREED) {
        fault.name = "write after free or clear";
        tn_poison_allow(chunk.memory, bytes);
        fault.address = tn_pattern_find_change(chunk.memory, bytes, TN_DEAD_BYTE);
        tn_poison_forbid(chunk.memory, bytes);
    }
    return fault.address ? fault : (struct tn_fault){};
}

struct tn_fault tn_strip_check_allocation(void *memory, size_t size)
{
    const bool is_aligned = (uintptr_t)memory % TARN_ALIGNMENT_BYTES == 0;
    const struct chunk chunk = is_aligned ? read_label(memory) : (struct chunk){.kind = BROKEN};
    if (chunk.kind == FREED)
        return (struct tn_fault){.name = "free or realloc of freed memory", .address = memory};
    if (chunk.kind != LIVE)
        return (struct tn_fault){.name = "free or realloc of no allocation, or an underrun",
                                 .address = memory};
    if (chunk.size != size)
        return (struct tn_fault){"free or realloc with the wrong size", memory, memory, chunk.size};
    return check_chunk(chunk);
}

size_t tn_strip_capacity(const void *memory, const char *strip_end)
{
    return (size_t)(strip_end - (const char *)memory) - stride_of(0);
}

void tn_strip_resize(void *memory, size_t old_size, size_t new_size)
{
    char *const start = memory;
    const size_t old_stride = stride_of(old_size);
    const size_t new_stride = stride_of(new_size);
    if (new_size > old_size)
        tn_pattern_make_junk(start + old_size, new_size - old_size);
    else
        tn_poison_forget_pointers(start + new_size, old_size - new_size);
    if (new_stride > old_stride) {
        write_label(start + new_stride, 0, END);
    } else if (new_stride < old_stride) {
        tn_poison_forbid(start + new_stride, old_stride - new_stride - LABEL_BYTES);
        write_label(start + new_stride, old_stride - new_stride - stride_of(0), PADDING);
    }
    make_live(start, new_size);
}

void tn_strip_free(void *memory, size_t size)
{
    write_label(memory, size, FREED);
    tn_pattern_make_dead(memory, body_bytes(size));
}

/* The chunk at `memory`, which is BROKEN unless it fits in the strip. */
static struct chunk chunk_at(struct tn_strip strip, char *memory)
{
    struct chunk chunk = read_label(memory);
    if (chunk.kind != END && stride_of(chunk.size) > (size_t)(strip.end - memory))
        chunk.kind = BROKEN;
    return chunk;
}

static struct chunk first_chunk(struct tn_strip strip)
{
    return chunk_at(strip, strip.start + LABEL_BYTES);
}

static struct chunk next_chunk(struct tn_strip strip, struct chunk chunk)
{
    return chunk_at(strip, chunk.memory + stride_of(chunk.size));
}

struct tn_fault tn_strip_check(struct tn_strip strip)
{
    struct tn_fault fault = {};
    if (!tn_watch_uses_patterns())
        return fault;
    for (struct chunk chunk = first_chunk(strip); chunk.kind != END;
         chunk = next_chunk(strip, chunk)) {
        if (chunk.kind == BROKEN)
            return (struct tn_fault){.name = "overrun or underrun into the 8 bytes that end",
                                     .address = chunk.memory};
        if ((fault = check_chunk(chunk)).name)
            break;
    }
    return fault;
}

void tn_strip_free_all(struct tn_strip strip, bool must_wipe)
{
    for (struct chunk chunk = first_chunk(strip); chunk.kind != END && chunk.kind != BROKEN;
         chunk = next_chunk(strip, chunk)) {
        if (chunk.kind == LIVE && must_wipe)
            tn_wipe(chunk.memory, chunk.size);
        if (chunk.kind == LIVE)
            tn_strip_free(chunk.memory, chunk.size);
    }
}

void tn_strip_kill(struct tn_strip strip)
{
    tn_pattern_make_dead(strip.start, (size_t)(strip.end - strip.start));
}

struct tn_fault tn_strip_revive(struct tn_strip strip)
{
    const size_t bytes = (size_t)(strip.end - strip.start);
    tn_poison_allow(strip.start, bytes);
    const char *const change = tn_pattern_find_change(strip.start, bytes, TN_DEAD_BYTE);
    return (struct tn_fault){.name = change ? "write after free, clear or destroy" : nullptr,
                             .address = change};
}
