/* Fixed-size records for tarn's own use, mapped apart from the heap. A record's memory only ever
 * holds records of its kind or zeroes, so a stale pointer to one may still be read. The caller
 * locks. */
#ifndef TN_HEAP_META_H
#define TN_HEAP_META_H

#include "os/list.h"
#include "os/lock.h"

/* The smallest page that a kernel has. */
constexpr size_t TN_MAX_RECORD_BYTES = 4 * TN_KIB;

/* Zeroed apart from record_bytes, it is ready. A slab is one of the kernel's pages. */
struct tn_meta {
    size_t record_bytes;  /* at most TN_MAX_RECORD_BYTES */
    struct tn_lock *lock; /* if set, the caller's lock, which is dropped around system calls */
    size_t spare_records; /* that can be taken with no system call */
    size_t idle_slabs;
    struct tn_link *open;     /* slabs with both used and unused records */
    struct tn_link *idle;     /* unused and resident */
    struct tn_link *released; /* unused and with the kernel */
};

/* Returns a zeroed record, or NULL. */
void *tn_meta_take(struct tn_meta *meta);

/* Maps memory until `count` records are spare, and tells whether they are. */
bool tn_meta_reserve(struct tn_meta *meta, size_t count);

/* Returns a spare record, or NULL. Past its first word it is zero, or as it was given. */
void *tn_meta_take_spare(struct tn_meta *meta);

/* Overwrites the record's first word, and nothing else. */
void tn_meta_give(struct tn_meta *meta, void *record);

/* Gives idle slabs to the kernel, until it refuses one. */
void tn_meta_shrink(struct tn_meta *meta);

/* Resident bytes, over all kinds of record. Needs no lock. */
size_t tn_meta_resident_bytes(void);
const _Atomic size_t *tn_meta_resident_counter(void);

#endif
