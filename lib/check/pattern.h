/* Bytes that show a stray write later. They are written only if TARN_CHECK is on. */
#ifndef TN_CHECK_PATTERN_H
#define TN_CHECK_PATTERN_H

#include "os/base.h"

/* As pointers none of these is mapped, and as text none ends a string. */
enum { TN_JUNK_BYTE = 0xA5, TN_RED_ZONE_BYTE = 0xFB, TN_DEAD_BYTE = 0xDD };

/* The caller has lifted any poison for these two. */
void tn_pattern_fill(char *start, size_t bytes, int pattern);

/* The first byte that is not as tn_pattern_fill left it, or NULL. */
const char *tn_pattern_find_change(const char *start, size_t bytes, int pattern);

/* Fills and poisons memory whose life has ended. */
void tn_pattern_make_dead(char *start, size_t bytes);

/* Fills memory that is being handed out, and lifts its poison. */
void tn_pattern_make_junk(char *start, size_t bytes);

#endif
