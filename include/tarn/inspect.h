/* Looking inside: statistics, dumps, UUIDs, lifetime checks and the heap profiler.
 *
 * A NULL pool means every pool of the process; any other must outlive the call. Unless noted, any
 * thread may call these at any time. Figures of pools in use are approximate.
 *
 * No other thread waits for statistics, dumps or searches by address. A pool that lives throughout
 * such a call counts once; one that is made, moved or destroyed meanwhile may be left out. In a
 * signal handler that interrupted tarn, dumps and the profiler's calls fail with EDEADLK. */
#ifndef TARN_INSPECT_H
#define TARN_INSPECT_H

#include <stdio.h>
#include <tarn/base.h>

/** The totals of a subtree. Later releases may add fields at the end. */
typedef struct tarn_pool_stats {
    size_t pools;       /* the pool itself included */
    size_t used_bytes;  /* handed out, with alignment padding and cleanup records */
    size_t held_bytes;  /* in the pools' blocks, used or not; what a limit counts */
    size_t cleanups;    /* waiting to run */
    size_t clears;      /* of the pools now alive */
    size_t allocations; /* since each pool's last clear; counted in checked mode only */
    size_t refusals;    /* requests that the limits of the pools now alive have refused */
} tarn_pool_stats;

/** Where the heap's memory is. Later releases may add fields at the end. */
typedef struct tarn_heap_stats {
    size_t held_bytes;            /* in pools and in nodes that the program has */
    size_t free_bytes;            /* free and resident: the sum of the four tiers below */
    size_t returned_bytes;        /* mapped, but with the kernel */
    size_t thread_cache_bytes;    /* free in the default allocator, over all threads */
    size_t allocator_cache_bytes; /* free in explicit allocators */
    size_t central_cache_bytes;   /* free in the central cache's transfer slots */
    size_t page_heap_bytes;       /* free in the page heap */
    size_t fragment_bytes;        /* unused parts of pages partly in use, and the quarantine */
    size_t mapped_bytes;          /* held + free + returned + fragment */
    size_t metadata_bytes;        /* the heap's and the threads' records, outside mapped_bytes */
    size_t quarantine_bytes;      /* released, and held back by checked mode or for a sanitizer */
} tarn_heap_stats;

/** The forms of a dump. */
typedef enum {
    TARN_DUMP_TEXT,      /* for people: like siblings folded by tag, largest first */
    TARN_DUMP_JSON,      /* for programs: a flat list with parent ids */
    TARN_DUMP_FOLDED,    /* for flame-graph tools: one stack of tags a line */
    TARN_DUMP_PROMETHEUS /* for monitoring: the heap's figures, and the largest paths of tags */
} tarn_dump_format;

/** Fills in the totals of the pool's subtree, in time that follows its number of pools. Pass sizeof
 * *stats as `stats_size`. */
TARN_API void tarn_pool_get_stats(const tarn_pool *pool, tarn_pool_stats *stats, size_t stats_size);

/** Fills in the heap's figures. It only reads counters, so it is cheap and changes nothing. Pass
 * sizeof *stats as `stats_size`. */
TARN_API void tarn_heap_get_stats(tarn_heap_stats *stats, size_t stats_size);

/** Writes the pool's subtree to `out`. It takes nothing from the pools, and other threads do not
 * wait for `out`.
 * Failure: -1 with EINVAL for an unknown format, ENOMEM, or the error of the write. */
TARN_API int tarn_pool_dump(const tarn_pool *pool, FILE *out, tarn_dump_format format);

/** Returns the pool's random UUID as 36 characters. It is made on first request, and lasts until
 * the pool is destroyed.
 * Threads: this counts as a use of the pool.
 * Failure: NULL with ENOMEM, or the error of getrandom. */
TARN_API const char *tarn_pool_uuid(tarn_pool *pool);

/** Returns the pool whose memory contains `address`, or NULL. Any address may be asked about. */
TARN_API tarn_pool *tarn_pool_find(const void *address);

/** Tells whether the pool's lifetime covers `address`: whether that lies in the pool or in one of
 * its descendants. A pool's own pointer is an address inside it. */
TARN_API bool tarn_pool_covers(const tarn_pool *pool, const void *address);

/** States that an object in `holder` keeps a pointer to `address`, which may be a pool. Checked
 * mode aborts if that lies in a pool that can die first. Otherwise it does nothing. */
TARN_API void tarn_check_lifetime(const tarn_pool *holder, const void *address);

/** Starts sampling allocations with their stack traces, and forgets any earlier profile. 0 picks
 * the default interval. Where the C library has no unwinder, as on musl, a profile has only totals.
 * Failure: -1 with EBUSY if the profiler is running. */
TARN_API int tarn_profile_start(size_t mean_bytes_between_samples);

/** Writes the live and cumulative bytes of each sampled stack, in a format that pprof reads.
 * Failure: -1 with EINVAL if no profile was started, ENOMEM, or the error of the write. */
TARN_API int tarn_profile_write(FILE *out);

/** Stops sampling. The profile can still be written. */
TARN_API void tarn_profile_stop(void);

#endif
