/* The ceiling on free resident memory, and how it is shared.
 *
 * A cache above the page heap keeps only as many bytes as it has credit for, and the page heap may
 * keep dirty what is not granted. Unless the program fixes it, the ceiling is a reserve plus an
 * extra, which the page heap keeps only as lazy spans. Memory that was released and soon taken
 * again raises the extra, and each epoch lowers it to the swing in demand that the epoch saw. */
#ifndef TN_HEAP_BUDGET_H
#define TN_HEAP_BUDGET_H

#include "os/base.h"

/* Kept without proof of need. Less makes ordinary servers fault pages in again after every lull;
 * more is what a one-off burst leaves behind. */
constexpr size_t TN_RESERVE_BYTES = 16 * TN_MIB;

/* A cycle that is shorter keeps its memory; unneeded memory goes within two. */
constexpr unsigned TN_EPOCH_MS = 4000;

size_t tn_budget_ceiling(void);

/* The part of the ceiling that may be dirty: all of a fixed one, else the reserve. Grants come out
 * of it. Caches should leave the page heap a quarter, or its every give needs a system call. */
size_t tn_budget_dirty_ceiling(void);

/* The rest of the ceiling. */
size_t tn_budget_extra(void);

/* What the extra would be if the ceiling were neither fixed nor capped: how much more the page heap
 * would have had to keep, lately. */
size_t tn_budget_shortfall(void);

void tn_budget_fix_ceiling(size_t bytes);

/* Bounds both ceilings for as long as none is fixed; SIZE_MAX lifts the bound. The caller then
 * calls tn_pages_settle. */
void tn_budget_cap(size_t bytes);

size_t tn_budget_granted(void);

/* Grants as much as it can from `least` to `most` bytes of credit, or 0. The caller then calls
 * tn_pages_settle, since the page heap's share has shrunk. */
size_t tn_budget_grant(size_t least, size_t most);
void tn_budget_repay(size_t bytes);

/* True for one caller in each epoch, who then calls tn_pages_end_epoch. Epochs that passed
 * with no call end together. */
bool tn_budget_epoch_is_over(uint64_t now_ms);

/* Whether memory faulted in now counts as taken again, and so raises the extra. Under the page
 * heap's lock. */
bool tn_budget_would_keep_locked(void);

/* The page heap's reports, under its lock. `out_bytes` is all that it has handed out. */
void tn_budget_note_demand_locked(size_t out_bytes);
void tn_budget_note_given_locked(size_t span_bytes);
void tn_budget_note_released_locked(size_t bytes);
void tn_budget_note_faulted_locked(size_t bytes, size_t span_bytes, size_t out_bytes);
void tn_budget_end_epoch_locked(size_t out_bytes);

#endif
