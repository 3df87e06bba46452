#include "inspect/sighting.h"

#include "check/watch_state.h"
#include "pool/siblings.h"

static constexpr size_t TAG_OFFSET = offsetof(struct tarn_pool, tag);

static_assert(TAG_OFFSET + TN_TAG_BYTES <= TARN_POOL_HEADER_BYTES + TARN_FLAGS_STRETCH,
              "any tag fits the stretch");

static bool is_block_size(size_t bytes)
{
    return bytes >= TN_SMALLEST_CLASS_BYTES && bytes % TN_CACHE_LINE_BYTES == 0;
}

bool tn_sight(struct tn_source *source, uintptr_t address, struct tn_sighting *seen)
{
    struct tarn_pool *const header = &seen->header;
    seen->address = address;
    return address % TN_CACHE_LINE_BYTES == 0 &&
           source->read(source, address, header, sizeof seen->stretched_header) &&
           (!header->block.owner || (uintptr_t)header->block.owner == address) &&
           is_block_size(header->head.first_bytes) && is_block_size(TN_LOAD(header->block_bytes)) &&
           header->lane < TN_LANE_COUNT;
}

bool tn_sighting_is_alive(const struct tn_sighting *seen)
{
    return seen->header.block.owner && !tn_pool_has(&seen->header, TN_POOL_DEAD) &&
           !tn_pool_is_gone(&seen->header);
}

static void sight_watch(struct tn_source *source, struct tn_sighting *seen)
{
    struct tn_watch watch;
    const bool has_watch =
        tn_pool_is_checked(&seen->header) &&
        source->read(source, seen->address + TARN_POOL_HEADER_BYTES, &watch, sizeof watch) &&
        TN_LOAD(watch.life) == TN_WATCH_ALIVE;
    seen->site = has_watch ? (uintptr_t)watch.site : 0;
    seen->allocations = has_watch ? TN_LOAD(watch.allocations) : 0;
}

bool tn_sight_details(struct tn_source *source, struct tn_sighting *seen)
{
    const uintptr_t extra = (uintptr_t)seen->header.head.extra;
    /* Neither tn_world nor its extra has an owner. */
    seen->has_extra = extra && source->read(source, extra, &seen->extra, sizeof seen->extra) &&
                      seen->extra.block.owner == seen->header.block.owner;
    seen->stretched_header[TAG_OFFSET + TN_TAG_BYTES - 1] = '\0';
    seen->extra.tag[TN_TAG_BYTES - 1] = '\0';
    seen->extra.uuid[TN_UUID_TEXT_BYTES - 1] = '\0';
    sight_watch(source, seen);
    return seen->has_extra || !extra;
}

static bool has_own_limit(const struct tn_sighting *seen)
{
    return seen->has_extra && (uintptr_t)seen->header.limit == (uintptr_t)seen->header.head.extra +
                                                                   offsetof(struct tn_extra, limit);
}

tarn_pool_stats tn_sighting_figures(const struct tn_sighting *seen)
{
    /* With its pointer bent to the copy of the extra, the header is one that the pool tier can
     * read. */
    struct tarn_pool pool;
    memcpy(&pool, &seen->header, sizeof pool);
    pool.head.extra = seen->has_extra ? (void *)&seen->extra : nullptr;
    const size_t held_bytes = tn_pool_held_bytes(&pool);
    const size_t freed_bytes = seen->has_extra ? tn_quick_bytes(&seen->extra.quick) : 0;
    return (tarn_pool_stats){
        .pools = 1,
        .used_bytes = tn_min(tn_excess(tn_pool_used_bytes(&pool), freed_bytes), held_bytes),
        .held_bytes = held_bytes,
        .cleanups = tn_excess(pool.head.cleanups_listed, pool.head.cleanups_cancelled),
        .clears = pool.head.clears,
        .allocations = seen->allocations,
        .refusals = has_own_limit(seen) ? TN_LOAD(seen->extra.limit.refusals) : 0};
}

void tn_figures_add(tarn_pool_stats *sum, const tarn_pool_stats *part)
{
    sum->pools += part->pools;
    sum->used_bytes += part->used_bytes;
    sum->held_bytes += part->held_bytes;
    sum->cleanups += part->cleanups;
    sum->clears += part->clears;
    sum->allocations += part->allocations;
    sum->refusals += part->refusals;
}

const char *tn_sighting_tag(const struct tn_sighting *seen)
{
    if (!tn_pool_has(&seen->header, TN_POOL_TAGGED))
        return nullptr;
    if (!tn_pool_has(&seen->header, TN_POOL_LONG_TAG))
        return seen->stretched_header + TAG_OFFSET;
    return seen->has_extra ? seen->extra.tag : nullptr;
}

const char *tn_sighting_uuid(const struct tn_sighting *seen)
{
    const bool is_whole = seen->has_extra && seen->extra.uuid[0] &&
                          strspn(seen->extra.uuid, "0123456789abcdef-") == TN_UUID_TEXT_BYTES - 1;
    return is_whole ? seen->extra.uuid : nullptr;
}

size_t tn_sighting_limit(const struct tn_sighting *seen)
{
    return has_own_limit(seen) ? seen->extra.limit.max_bytes : TARN_UNLIMITED;
}

uintptr_t tn_sighting_lanes(const struct tn_sighting *seen)
{
    return seen->has_extra ? (uintptr_t)TN_LOAD(seen->extra.lanes) : 0;
}

bool tn_node_cursor_step(struct tn_source *source, struct tn_node_cursor *cursor)
{
    tarn_memnode node;
    if (!cursor->next || tn_loop_is_closed(&cursor->guard, cursor->next) ||
        !source->read(source, cursor->next, &node, sizeof node) ||
        (uintptr_t)node.block.owner != cursor->pool)
        return false;
    cursor->node = cursor->next;
    cursor->bytes = tn_node_bytes(&node);
    cursor->next = (uintptr_t)node.block.next;
    return true;
}
