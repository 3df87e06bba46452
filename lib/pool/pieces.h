/* Builds a string from pieces that were measured first, so that it takes one allocation of the
 * exact size and each byte is copied once. */
#ifndef TN_POOL_PIECES_H
#define TN_POOL_PIECES_H

#include <tarn/memory.h>

/* Bytes that need no terminator. They must outlive the join. */
struct tn_piece {
    const char *text;
    size_t length;
};

/* Copies the pieces [piece, end) to `to`, and returns where they stop. */
static inline char *tn_pieces_copy(char *to, const struct tn_piece *piece,
                                   const struct tn_piece *end)
{
    for (; piece < end; piece++) {
        const size_t length = piece->length;
        tarn_copy_short(to, piece->text, length);
        to += length;
    }
    return to;
}

/* Returns the pieces [first, end), whose lengths add up to `length`, as one packed string. */
static inline char *tn_pieces_join(tarn_pool *pool, const struct tn_piece *first,
                                   const struct tn_piece *end, size_t length)
{
    char *const text = tarn_alloc_aligned(pool, length + 1, 1);
    if (TARN_LIKELY(text))
        *tn_pieces_copy(text, first, end) = '\0';
    return text;
}

/* Returns a packed, terminated copy of `length` bytes. */
static inline char *tn_string_copy(tarn_pool *pool, const char *text, size_t length)
{
    const struct tn_piece piece = {text, length};
    return tn_pieces_join(pool, &piece, &piece + 1, length);
}

#endif
