/* A large object is a plain allocation with a node of its own: its size, a header, and the object.
 * The pool's user calls these outside its gate. */
#ifndef TN_OBJECT_LARGE_H
#define TN_OBJECT_LARGE_H

#include "object/chunk.h"

constexpr size_t TN_LARGE_PREFIX_BYTES = 2 * TN_WORD_BYTES;

/* Returns an object that can grow to `room` bytes in place, or NULL with nothing reported. */
char *tn_large_take(tarn_pool *pool, size_t size, size_t room, bool must_be_zero);

void tn_large_give(tarn_pool *pool, char *object);

/* Whether tn_large_resize would serve as well as a move to a new object. */
bool tn_large_suits(tarn_pool *pool, char *object, size_t size);

/* Returns the object at its new place, or NULL with nothing reported. */
char *tn_large_resize(tarn_pool *pool, char *object, size_t size);

static inline size_t tn_large_size(const char *object)
{
    return (size_t)tn_word_load(object - TN_LARGE_PREFIX_BYTES);
}

#endif
