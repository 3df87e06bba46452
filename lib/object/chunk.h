/* A chunk is a header and the object that follows it; it goes by the object's address. Headers
 * hold:
 *
 *     live:    the extra, the stride, TARN_OBJECT_LIVE
 *     held:    the extra, the stride; it is on a quick list or in quarantine
 *     vacant:  a length, TN_CHUNK_VACANT; its last word is the length again
 *     large:   the pool, TN_CHUNK_LARGE, TARN_OBJECT_LIVE
 *     the end of a slab:  the length of all the slab's chunks
 *
 * In a checked pool every byte of a chunk but a live object's own is poisoned. */
#ifndef TN_OBJECT_CHUNK_H
#define TN_OBJECT_CHUNK_H

#include "os/checking.h"
#include "os/poison.h"
#include "pool/pool.h"

constexpr size_t TN_WORD_BYTES = sizeof(tarn_object_word);

enum {
    TN_CHUNK_VACANT = 4,
    TN_CHUNK_FOLLOWS_VACANT = 8,
    /* In place of a stride: the object has a node of its own. */
    TN_CHUNK_LARGE = TARN_OBJECT_STRIDE_BITS
};

/* These two reach a word that the program may not touch. */
TN_FAST uint64_t tn_word_load(const char *place)
{
    if (!tn_checking_may_be_on())
        return *(const tarn_object_word *)place;
    tn_poison_allow(place, TN_WORD_BYTES);
    const uint64_t word = *(const tarn_object_word *)place;
    tn_poison_forbid(place, TN_WORD_BYTES);
    return word;
}

TN_FAST void tn_word_store(char *place, uint64_t word)
{
    const bool is_poisoned = tn_checking_may_be_on();
    if (is_poisoned)
        tn_poison_allow(place, TN_WORD_BYTES);
    *(tarn_object_word *)place = word;
    if (is_poisoned)
        tn_poison_forbid(place, TN_WORD_BYTES);
}

TN_FAST char *tn_link_load(const char *place)
{
    return (char *)(uintptr_t)tn_word_load(place);
}

TN_FAST uint64_t tn_chunk_header(const char *chunk)
{
    return tn_word_load(chunk - TN_WORD_BYTES);
}

TN_FAST void tn_chunk_set_header(char *chunk, uint64_t header)
{
    tn_word_store(chunk - TN_WORD_BYTES, header);
}

TN_FAST void tn_chunk_set_flags(char *chunk, uint64_t flags, bool on)
{
    const uint64_t others = tn_chunk_header(chunk) & ~flags;
    tn_chunk_set_header(chunk, on ? others | flags : others);
}

static inline uint64_t tn_header_for(const void *owner, size_t stride)
{
    return (uint64_t)(uintptr_t)owner << TARN_OBJECT_ADDRESS_SHIFT | stride | TARN_OBJECT_LIVE;
}

static inline void *tn_header_owner(uint64_t header)
{
    return tarn_object_owner(header);
}

static inline size_t tn_header_stride(uint64_t header)
{
    return (size_t)(header & TARN_OBJECT_STRIDE_BITS);
}

static inline size_t tn_header_length(uint64_t header)
{
    return (size_t)(header >> TARN_OBJECT_ADDRESS_SHIFT);
}

#endif
