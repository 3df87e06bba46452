/* The inline path of <tarn/pool.h>. It hands what it cannot do to a _slow function. */
#ifndef TARN_INLINE_POOL_H
#define TARN_INLINE_POOL_H

#include <tarn/inline/head.h>

/* One clear in this many reaches the library, whose clock only the program's calls drive. */
#define TARN_CLEARS_PER_CALL 16U

TARN_API void tarn_pool_clear_slow(tarn_pool *pool);

/* Clears a pool that has only a window to rewind, and tells whether it did. Such a pool has one
 * node at most, which an earlier clear kept, and has not left the block that its window began in.
 */
static inline bool tarn_head_rewind(struct tarn_pool_head *head)
{
    const uint32_t clears = head->clears + 1;
    if (TARN_UNLIKELY(TARN_ADDRESS(head->cleanups) | TARN_LOAD(head->children.slot) |
                      TARN_LOAD(head->children.list) | TARN_ADDRESS(TARN_LOAD(head->extra)) |
                      (head->flags & TARN_FLAGS_AGAINST_REWIND) |
                      (clears % TARN_CLEARS_PER_CALL == 0)))
        return false;
    struct tarn_node_head *const kept = tarn_head_newest_node(head);
    char *const start = kept ? TARN_CAST(char *, TARN_CAST(void *, kept + 1))
                             : TARN_CAST(char *, TARN_CAST(void *, head)) + tarn_head_bytes(head);
    TARN_STORE(head->cursor, start);
    TARN_STORE(head->end, start + head->opened_bytes);
    TARN_STORE(head->spare_cleanups, TARN_NULL);
    TARN_STORE(head->cleanups_listed, 0);
    TARN_STORE(head->cleanups_cancelled, 0);
    TARN_STORE(head->clears, clears);
    return true;
}

TARN_INLINE void tarn_pool_clear(tarn_pool *pool)
{
    if (!tarn_head_rewind(TARN_HEAD(pool)))
        tarn_pool_clear_slow(pool);
}

#endif
