/* Where a pool's small objects lie: in slabs, which are cut into chunks of any stride.
 *
 * A freed chunk first waits on a quick list. Once it is *vacated*, it joins its vacant neighbours,
 * and can serve any size; a slab that is all vacant goes back to the allocator. The quick lists are
 * vacated before they make the pool grow by much, so a mix of sizes that drifts loses only the gaps
 * between live objects. The pool's used bytes count the chunks that are live or on a quick list.
 *
 * The pool's user calls these outside its gate. Nothing is reported on failure. */
#ifndef TN_OBJECT_ARENA_H
#define TN_OBJECT_ARENA_H

#include "object/chunk.h"
#include "os/list.h"
#include "pool/extra.h"

/* A larger object has a node of its own, which rounds it up by half at most. */
constexpr size_t TN_MAX_SMALL_OBJECT_BYTES = 8 * TN_KIB;

/* One for each doubling of length, from the shortest chunk that can hold links to a whole slab. */
constexpr unsigned TN_ARENA_BINS = 10;

/* Its chunks follow, and then the header that ends them. */
struct tn_slab {
    struct tn_link link;
    size_t bytes;
};

/* The freed objects of a checked pool, which the checker links from the oldest. */
struct tn_object_quarantine {
    char *oldest;
    char *newest;
    size_t bytes;
};

/* It lies in the pool's memory, and the first slab follows it. The pool's user touches it. */
struct tn_arena {
    alignas(TARN_ALIGNMENT_BYTES) struct tn_attachment attachment;
    struct tn_link *slabs; /* newest first */
    size_t slab_bytes;
    size_t frees; /* counted until the pool has quick lists */
    char *bins[TN_ARENA_BINS];
    struct tn_object_quarantine quarantine;
};

/* With the first chunk's header. */
#define TN_SLAB_HEADER_BYTES                                                                       \
    tn_round_up(sizeof(struct tn_slab) + TN_WORD_BYTES, TARN_ALIGNMENT_BYTES)

static inline char *tn_slab_first_chunk(struct tn_slab *slab)
{
    return (char *)slab + TN_SLAB_HEADER_BYTES;
}

/* The chunk that the slab's last header would begin. */
static inline char *tn_slab_end(struct tn_slab *slab)
{
    return (char *)slab + slab->bytes;
}

/* The pool's arena, or NULL. */
struct tn_arena *tn_arena_of(const tarn_pool *pool);

/* Returns a live chunk of at least `stride` bytes, or NULL. */
char *tn_arena_take(tarn_pool *pool, size_t stride);

/* Frees a live chunk, to a quick list if it can. */
void tn_arena_give(tarn_pool *pool, struct tn_arena *arena, char *chunk);

/* Vacates a chunk that is live or held, and counted as used. */
void tn_arena_vacate(tarn_pool *pool, struct tn_arena *arena, char *chunk);

/* Called before the pool takes `bytes` more for objects. Vacates what waits, if that is much or a
 * limit is near, and tells whether it did. */
bool tn_arena_tidy(tarn_pool *pool, size_t bytes);

#endif
