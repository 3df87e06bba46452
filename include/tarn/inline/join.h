/* The inline path of tarn_strcat, for optimized C. The compiler knows the lengths of literals, and
 * drops the steps for the pieces that a call does not have. */
#ifndef TARN_INLINE_JOIN_H
#define TARN_INLINE_JOIN_H

#include <tarn/inline/memory.h>

#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__cplusplus)

#define TARN_JOIN_STEP static inline __attribute__((always_inline))

/* Calls with more pieces go to the library. */
#define TARN_JOIN_PIECES 6U
#define TARN_JOIN_EACH(step) (step(0), step(1), step(2), step(3), step(4), step(5))

/* Any pointer converts to this without a warning, as it may be passed for the dots. */
typedef const volatile void *tarn_join_argument;

union tarn_join_view {
    tarn_join_argument argument;
    tarn_pool *pool;
    const char *text;
};

struct tarn_join {
    const tarn_join_argument *pieces;
    size_t lengths[TARN_JOIN_PIECES]; /* 0 after the end of the list */
    size_t size;
    bool has_ended;
};

TARN_JOIN_STEP void tarn_join_measure(struct tarn_join *join, size_t index)
{
    const union tarn_join_view piece = {join->has_ended ? NULL : join->pieces[index]};
    join->has_ended = !piece.text;
    join->lengths[index] = piece.text ? strlen(piece.text) : 0;
    /* No pool can give SIZE_MAX, so an overflow fails like any other exhaustion. */
    if (__builtin_add_overflow(join->size, join->lengths[index], &join->size))
        join->size = SIZE_MAX;
}

TARN_JOIN_STEP char *tarn_join_copy(const struct tarn_join *join, size_t index, char *to)
{
    const size_t length = join->lengths[index];
    if (length > 0) {
        union tarn_join_view piece = {join->pieces[index]};
        /* Hides a short array's bounds, or GCC warns about the copy of a long string. */
        if (!__builtin_constant_p(length))
            __asm__("" : "+r"(piece.text));
        tarn_copy_short(to, piece.text, length);
    }
    return to + length;
}

/* `array` holds the pool, the pieces and NULL. */
TARN_JOIN_STEP char *tarn_join_inline(const void *array)
{
    const tarn_join_argument *const arguments = (const tarn_join_argument *)array;
    const union tarn_join_view first = {arguments[0]};
    struct tarn_join join = {arguments + 1, {0}, 1, false};
#define TARN_JOIN_MEASURE(index) tarn_join_measure(&join, index)
    TARN_JOIN_EACH(TARN_JOIN_MEASURE);
    char *const joined = (char *)tarn_alloc_aligned(first.pool, join.size, 1);
    char *to = joined;
    if (TARN_UNLIKELY(!joined))
        return NULL;
#define TARN_JOIN_COPY(index) (to = tarn_join_copy(&join, index, to))
    (void)TARN_JOIN_EACH(TARN_JOIN_COPY);
    *to = '\0';
    return joined;
}

#define TARN_JOIN_ARRAY(...) ((const tarn_join_argument[]){__VA_ARGS__, NULL})

/* Besides the pieces, the array has the pool, the caller's NULL and one more. */
#define TARN_JOIN_IS_SHORT(...)                                                                    \
    (sizeof(__typeof__(TARN_JOIN_ARRAY(__VA_ARGS__))) <=                                           \
     (TARN_JOIN_PIECES + 3) * sizeof(tarn_join_argument))

/* Only one branch is evaluated, but the compiler always checks the call of the function. */
#define tarn_strcat(...)                                                                           \
    __builtin_choose_expr(TARN_JOIN_IS_SHORT(__VA_ARGS__),                                         \
                          tarn_join_inline(&TARN_JOIN_ARRAY(__VA_ARGS__)),                         \
                          (tarn_strcat)(__VA_ARGS__))

#endif

#endif
