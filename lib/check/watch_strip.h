/* A strip is the part of a block that a watched pool allocates from: a run of chunks, then an end
 * mark. A chunk is a label of 8 bytes, the allocation, and a red zone of 8 to 23 bytes.
 *
 * Only live allocations are not poisoned. With patterns, red zones and freed chunks are also filled
 * with bytes that show a stray write later. A label has a checksum for the same purpose. */
#ifndef TN_CHECK_WATCH_STRIP_H
#define TN_CHECK_WATCH_STRIP_H

#include "check/watch_report.h"

struct tn_strip {
    char *start; /* where a label goes */
    char *end;
};

/* The strip that fits between two addresses. `end` is aligned. */
struct tn_strip tn_strip_within(char *start, char *end);

/* The bytes that a strip needs for one allocation, or 0 if no block could be so large. */
size_t tn_strip_bytes_for(size_t size, size_t alignment);

/* Makes a strip empty. */
void tn_strip_open(struct tn_strip strip);

/* Allocates from the start of `room`, the unused end of a strip; or returns NULL. The contents are
 * junk, unless `is_zero` says that they are zero already. */
void *tn_strip_take(struct tn_strip *room, size_t size, size_t alignment, bool is_zero);

/* Tells what is wrong, if `memory` is not a live allocation of `size` bytes with its red zone
 * whole. It lies in some strip. */
struct tn_fault tn_strip_check_allocation(void *memory, size_t size);

/* The most that a strip's last allocation can grow to. */
size_t tn_strip_capacity(const void *memory, const char *strip_end);

/* Only a strip's last allocation may grow. */
void tn_strip_resize(void *memory, size_t old_size, size_t new_size);
void tn_strip_free(void *memory, size_t size);

/* Looks for stray writes in a whole strip, if there are patterns. */
struct tn_fault tn_strip_check(struct tn_strip strip);

/* Frees every allocation of a strip that stays in use. */
void tn_strip_free_all(struct tn_strip strip, bool must_wipe);

/* Makes a whole strip dead memory. Reviving it lifts the poison, and looks for writes since. */
void tn_strip_kill(struct tn_strip strip);
struct tn_fault tn_strip_revive(struct tn_strip strip);

#endif
