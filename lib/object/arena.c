#include "object/arena.h"

#include "object/hooks.h"
#include "pool/hooks.h"
#include "pool/sizing.h"

/* The arena and its first slab fit the smallest shared node. */
static constexpr size_t FIRST_BYTES = TN_MIN_SHARED_NODE_BYTES - sizeof(tarn_memnode);

/* One live object can pin a slab, so larger ones would shrink less after a burst. */
static constexpr size_t MAX_SLAB_NODE_BYTES = 32 * TN_KIB;

/* A shorter vacant chunk has no room for links, and waits for a neighbour to join it. */
static constexpr size_t MIN_BINNED_BYTES = 4 * TN_WORD_BYTES;

/* The quick lists hold no more than this, so that a pool shrinks after a burst. */
static constexpr size_t MAX_QUICK_BYTES = 256 * TN_KIB;

static constexpr size_t QUICK_LISTS_BYTES = TARN_QUICK_STRIDE_BYTES / 2;

enum {
    /* A new slab adds a half until that is a page, and later one part in this many. */
    GROWTH_PARTS = 16,
    /* The pool does not grow while more of it is on the quick lists. Less would make requests miss
     * them, and more would take the pool past twice its live objects. */
    MAX_QUICK_FIFTHS = 2,
    /* A pool that frees fewer objects is better off without the lists' memory. */
    FREES_BEFORE_QUICK_LISTS = 32,
    /* A bin is not sorted. Past this many chunks, the next bin is quicker. */
    MAX_CHUNKS_SEARCHED = 8
};

static void finish(tarn_pool *pool, struct tn_attachment *attachment)
{
    tn_extra_of(pool)->quick = (struct tarn_quick_lists){};
    if (tn_pool_is_checked(pool))
        tn_object_checker.finish(pool, (struct tn_arena *)attachment);
}

static const struct tn_attachment_type arena_type = {finish};

struct tn_arena *tn_arena_of(const tarn_pool *pool)
{
    return tn_attachment_find(pool, &arena_type);
}

static size_t bin_of(size_t length)
{
    return tn_log2(length / MIN_BINNED_BYTES | 1);
}

static_assert(MIN_BINNED_BYTES << TN_ARENA_BINS >= MAX_SLAB_NODE_BYTES, "each length has a bin");

/* A binned chunk begins with the addresses of the next and the previous one. */
TN_FAST void add_vacant(struct tn_arena *arena, char *chunk, size_t length)
{
    tn_chunk_set_header(chunk, (uint64_t)length << TARN_OBJECT_ADDRESS_SHIFT | TN_CHUNK_VACANT);
    tn_word_store(chunk + length - 2 * TN_WORD_BYTES, length);
    if (length < MIN_BINNED_BYTES)
        return;
    char **const bin = &arena->bins[bin_of(length)];
    tn_word_store(chunk, (uintptr_t)*bin);
    tn_word_store(chunk + TN_WORD_BYTES, 0);
    if (*bin)
        tn_word_store(*bin + TN_WORD_BYTES, (uintptr_t)chunk);
    *bin = chunk;
}

TN_FAST void remove_vacant(struct tn_arena *arena, const char *chunk, size_t length)
{
    if (length < MIN_BINNED_BYTES)
        return;
    char *const next = tn_link_load(chunk);
    char *const previous = tn_link_load(chunk + TN_WORD_BYTES);
    if (next)
        tn_word_store(next + TN_WORD_BYTES, (uintptr_t)previous);
    if (previous)
        tn_word_store(previous, (uintptr_t)next);
    else
        arena->bins[bin_of(length)] = next;
}

/* Returns the slab's one chunk, which is vacant. */
static char *add_slab(tarn_pool *pool, struct tn_arena *arena, struct tn_slab *slab, size_t bytes)
{
    slab->bytes = bytes;
    tn_list_push(&arena->slabs, &slab->link);
    arena->slab_bytes += bytes;
    tn_pool_count_used(pool, -bytes);
    char *const chunk = tn_slab_first_chunk(slab);
    const size_t length = (size_t)(tn_slab_end(slab) - chunk);
    if (tn_pool_is_checked(pool))
        tn_poison_forbid(chunk - TN_WORD_BYTES, length + TN_WORD_BYTES);
    add_vacant(arena, chunk, length);
    tn_chunk_set_header(chunk + length,
                        (uint64_t)length << TARN_OBJECT_ADDRESS_SHIFT | TN_CHUNK_FOLLOWS_VACANT);
    return chunk;
}

/* The first slab is not a node. The newest stays, or a pool on the edge would take and give one
 * with every object. */
static bool try_release_slab(tarn_pool *pool, struct tn_arena *arena, char *chunk)
{
    struct tn_slab *const slab = (struct tn_slab *)(chunk - TN_SLAB_HEADER_BYTES);
    if (!slab->link.next || arena->slabs == &slab->link)
        return false;
    tn_list_remove(&slab->link);
    arena->slab_bytes -= slab->bytes;
    tn_pool_count_used(pool, slab->bytes);
    tarn_free(pool, slab, slab->bytes);
    return true;
}

void tn_arena_vacate(tarn_pool *pool, struct tn_arena *arena, char *chunk)
{
    const uint64_t header = tn_chunk_header(chunk);
    char *end = chunk + tn_header_stride(header);
    tn_pool_count_used(pool, -tn_header_stride(header));
    /* The header may be left inside a longer chunk, where it must show a second free. */
    tn_chunk_set_header(chunk, 0);
    if (header & TN_CHUNK_FOLLOWS_VACANT) {
        const size_t length = (size_t)tn_word_load(chunk - 2 * TN_WORD_BYTES);
        remove_vacant(arena, chunk -= length, length);
    }
    uint64_t next_header = tn_chunk_header(end);
    if (next_header & TN_CHUNK_VACANT) {
        remove_vacant(arena, end, tn_header_length(next_header));
        next_header = tn_chunk_header(end += tn_header_length(next_header));
    }
    const size_t length = (size_t)(end - chunk);
    const bool is_whole_slab =
        tn_header_stride(next_header) == 0 && tn_header_length(next_header) == length;
    if (is_whole_slab && try_release_slab(pool, arena, chunk))
        return;
    add_vacant(arena, chunk, length);
    tn_chunk_set_header(end, next_header | TN_CHUNK_FOLLOWS_VACANT);
}

static void vacate_quick_lists(tarn_pool *pool, struct tn_arena *arena,
                               struct tarn_quick_lists *quick)
{
    for (size_t stride = TARN_ALIGNMENT_BYTES; tn_quick_bytes(quick) > 0;
         stride += TARN_ALIGNMENT_BYTES)
        for (char *chunk; (chunk = tarn_quick_pop(quick, stride / 2));)
            tn_arena_vacate(pool, arena, chunk);
}

static size_t room_under_limits(const tarn_pool *pool)
{
    if (!pool->limit)
        return SIZE_MAX;
    struct tn_thread *const self = tn_thread_enter();
    const size_t room_bytes = tn_limit_leeway(pool->limit).room_bytes;
    tn_thread_leave(self);
    return room_bytes;
}

static bool is_tight(const tarn_pool *pool, size_t bytes)
{
    return room_under_limits(pool) / 2 < tn_max(bytes, TN_PAGE_BYTES);
}

/* Whether the quick lists must serve before the pool takes `bytes` more. */
static bool has_surplus(const tarn_pool *pool, const struct tn_arena *arena, size_t bytes)
{
    return tn_quick_bytes(&tn_extra_of(pool)->quick) >
           (is_tight(pool, bytes) ? 0 : arena->slab_bytes / 5 * MAX_QUICK_FIFTHS);
}

bool tn_arena_tidy(tarn_pool *pool, size_t bytes)
{
    struct tn_arena *const arena = tn_arena_of(pool);
    if (!arena)
        return false;
    if (arena->quarantine.bytes > 0 && is_tight(pool, bytes))
        tn_object_checker.give_up(pool, arena);
    else if (has_surplus(pool, arena, bytes))
        vacate_quick_lists(pool, arena, &tn_extra_of(pool)->quick);
    else
        return false;
    return true;
}

static void *allocate_plainly(tarn_pool *pool, size_t size)
{
    return tn_allocate(pool, &(struct tn_request){.size = size, .alignment = TARN_ALIGNMENT_BYTES});
}

/* A free reports nothing, so this waits for a better time if memory is short. Inline code would not
 * wipe what it frees. */
static void open_quick_lists(tarn_pool *pool, struct tarn_quick_lists *quick)
{
    if (tn_pool_has(pool, TN_POOL_WIPED) || room_under_limits(pool) <= 2 * TN_PAGE_BYTES)
        return;
    const int caller_errno = errno;
    void *const lists = allocate_plainly(pool, QUICK_LISTS_BYTES);
    errno = caller_errno;
    if (!lists)
        return;
    quick->lists = memset(lists, 0, QUICK_LISTS_BYTES);
    quick->size_bound = TARN_QUICK_OBJECT_BYTES + 1;
    quick->room = quick->capacity = (int32_t)(MAX_QUICK_BYTES / 2);
}

void tn_arena_give(tarn_pool *pool, struct tn_arena *arena, char *chunk)
{
    struct tarn_quick_lists *const quick = &tn_extra_of(pool)->quick;
    const uint64_t header = tn_chunk_header(chunk);
    if (!quick->lists) {
        if (++arena->frees % FREES_BEFORE_QUICK_LISTS == 0)
            open_quick_lists(pool, quick);
    } else if (tn_header_stride(header) < TARN_QUICK_STRIDE_BYTES) {
        if (tarn_quick_push(quick, chunk, header))
            return;
        vacate_quick_lists(pool, arena, quick);
    }
    tn_arena_vacate(pool, arena, chunk);
}

/* Takes a freed chunk whose stride is at least `stride`, and below `end`. */
static char *take_quick(struct tarn_quick_lists *quick, size_t stride, size_t end)
{
    char *chunk = nullptr;
    for (; quick->lists && !chunk && stride < tn_min(end, TARN_QUICK_STRIDE_BYTES);
         stride += TARN_ALIGNMENT_BYTES)
        chunk = tarn_quick_pop(quick, stride / 2);
    return chunk;
}

static char *find_vacant(const struct tn_arena *arena, size_t stride)
{
    size_t bin = bin_of(stride);
    char *chunk = arena->bins[bin];
    for (unsigned tried = 0; chunk && tried < MAX_CHUNKS_SEARCHED; tried++) {
        if (tn_header_length(tn_chunk_header(chunk)) >= stride)
            return chunk;
        chunk = tn_link_load(chunk);
    }
    while (++bin < TN_ARENA_BINS)
        if (arena->bins[bin])
            return arena->bins[bin];
    return nullptr;
}

/* Adds a slab that is cut to whole chunks of this stride, and returns its vacant chunk or NULL. */
static char *grow(tarn_pool *pool, struct tn_arena *arena, size_t stride)
{
    const size_t node_overhead =
        sizeof(tarn_memnode) +
        (tn_pool_is_checked(pool) ? tn_object_checker.node_overhead_bytes : 0);
    const size_t overhead = node_overhead + TN_SLAB_HEADER_BYTES;
    const size_t step_bytes =
        tn_max(tn_min(arena->slab_bytes / 2, TN_PAGE_BYTES), arena->slab_bytes / GROWTH_PARTS);
    const size_t wanted_bytes = tn_min(tn_max(step_bytes, TN_MIN_SHARED_NODE_BYTES),
                                       tn_min(MAX_SLAB_NODE_BYTES, room_under_limits(pool) / 2));
    const size_t chunks = tn_max(tn_excess(wanted_bytes, overhead) / stride, 1);
    const size_t bytes = tn_block_bytes_for(overhead + chunks * stride) - node_overhead;
    struct tn_slab *const slab = tn_allocate_unsampled(
        pool,
        &(struct tn_request){.size = bytes, .alignment = TARN_ALIGNMENT_BYTES, .solo_size = bytes});
    return slab ? add_slab(pool, arena, slab, bytes) : nullptr;
}

static struct tn_arena *make_arena(tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_take(pool);
    struct tn_arena *const arena = extra ? allocate_plainly(pool, FIRST_BYTES) : nullptr;
    if (!arena)
        return nullptr;
    *arena = (struct tn_arena){};
    add_slab(pool, arena, (struct tn_slab *)(arena + 1), FIRST_BYTES - sizeof *arena);
    tn_attachment_add(extra, &arena->attachment, &arena_type);
    return arena;
}

char *tn_arena_take(tarn_pool *pool, size_t stride)
{
    struct tn_arena *arena = tn_arena_of(pool);
    if (!arena && !(arena = make_arena(pool)))
        return nullptr;
    struct tarn_quick_lists *const quick = &tn_extra_of(pool)->quick;
    char *chunk = take_quick(quick, stride, stride + 1);
    if (chunk)
        return chunk;
    chunk = find_vacant(arena, stride);
    /* Borrowing a somewhat longer chunk is far cheaper than vacating the lists. */
    if (!chunk && has_surplus(pool, arena, stride) &&
        (chunk = take_quick(quick, stride, stride + stride / 2 + 1)))
        return chunk;
    if (!chunk && tn_arena_tidy(pool, stride))
        chunk = find_vacant(arena, stride);
    if (!chunk && !(chunk = grow(pool, arena, stride)))
        return nullptr;

    const size_t length = tn_header_length(tn_chunk_header(chunk));
    remove_vacant(arena, chunk, length);
    if (length > stride)
        add_vacant(arena, chunk + stride, length - stride);
    else
        tn_chunk_set_flags(chunk + stride, TN_CHUNK_FOLLOWS_VACANT, false);
    tn_chunk_set_header(chunk, tn_header_for(tn_extra_of(pool), stride));
    tn_pool_count_used(pool, stride);
    return chunk;
}
