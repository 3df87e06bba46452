#include "object/large.h"

#include "object/arena.h"
#include "pool/hooks.h"
#include "pool/resize.h"
#include "pool/sizing.h"

static_assert(TARN_LARGE_OBJECT_OFFSET == sizeof(tarn_memnode) + TN_LARGE_PREFIX_BYTES,
              "inline code knows a large object by its address");

static char *object_in(const tarn_pool *pool, char *memory, size_t size)
{
    if (!memory)
        return nullptr;
    char *const object = memory + TN_LARGE_PREFIX_BYTES;
    tn_word_store(memory, size);
    tn_chunk_set_header(object, tn_header_for(pool, TN_CHUNK_LARGE));
    return object;
}

char *tn_large_take(tarn_pool *pool, size_t size, size_t room, bool must_be_zero)
{
    if (size > TN_MAX_BLOCK_BYTES)
        return nullptr;
    tn_arena_tidy(pool, size);
    const struct tn_request request = {.size = TN_LARGE_PREFIX_BYTES + size,
                                       .alignment = TARN_ALIGNMENT_BYTES,
                                       .solo_size = TN_LARGE_PREFIX_BYTES + room,
                                       .must_be_zero = must_be_zero};
    return object_in(pool, tn_allocate(pool, &request), size);
}

void tn_large_give(tarn_pool *pool, char *object)
{
    tn_chunk_set_flags(object, TARN_OBJECT_LIVE, false);
    tarn_free(pool, object - TN_LARGE_PREFIX_BYTES, TN_LARGE_PREFIX_BYTES + tn_large_size(object));
}

/* tarn_realloc doubles a buffer of moderate size when it moves it, and lets one shrink to a quarter
 * in place. Either would break the bound on what a pool holds. */
bool tn_large_suits(tarn_pool *pool, char *object, size_t size)
{
    char *const memory = object - TN_LARGE_PREFIX_BYTES;
    const size_t old_size = tn_large_size(object);
    size_t capacity;
    if (tn_pool_is_checked(pool))
        capacity = tn_checker.capacity(pool, memory, TN_LARGE_PREFIX_BYTES + old_size,
                                       tn_node_of(tn_pages_block_of(memory)));
    else
        capacity = (size_t)(tn_node_end((tarn_memnode *)memory - 1) - memory);
    capacity -= TN_LARGE_PREFIX_BYTES;
    if (size > capacity)
        return size > TN_MAX_SHARED_BLOCK_BYTES / 2 && size <= TN_MAX_BLOCK_BYTES;
    return size >= old_size || (size > TN_MAX_SMALL_OBJECT_BYTES && size >= capacity / 2);
}

char *tn_large_resize(tarn_pool *pool, char *object, size_t size)
{
    char *const memory = object - TN_LARGE_PREFIX_BYTES;
    const size_t old_size = tn_large_size(object);
    if (size > old_size)
        tn_arena_tidy(pool, size - old_size);
    if (tn_pool_is_checked(pool))
        tn_poison_allow(memory, TN_LARGE_PREFIX_BYTES);
    return object_in(
        pool,
        tn_resize(pool, memory, TN_LARGE_PREFIX_BYTES + old_size, TN_LARGE_PREFIX_BYTES + size),
        size);
}
