/* Where a process's resident memory is. */
#ifndef TN_INSPECT_SHARES_H
#define TN_INSPECT_SHARES_H

#include "os/base.h"
#include "text/report.h"

struct tn_shares {
    size_t total_bytes; /* 0 if it is not known, and then only inside_bytes means anything */
    size_t inside_bytes;
    size_t spare_bytes; /* tarn's free memory and records */
};

enum tn_share { TN_SHARE_INSIDE, TN_SHARE_SPARE, TN_SHARE_OUTSIDE, TN_SHARE_COUNT };

/* What each is called, for people and for programs. */
TN_SHARED const char *const tn_share_names[TN_SHARE_COUNT];
TN_SHARED const char *const tn_share_keys[TN_SHARE_COUNT];

size_t tn_share_bytes(const struct tn_shares *shares, enum tn_share share);

/* Writes a line for each share, after the caller's heading. */
void tn_shares_print(struct tn_report *report, const struct tn_shares *shares);

/* The kernel's figures, which are 0 if they cannot be read. */
struct tn_rollup {
    size_t resident_bytes;
    size_t anonymous_bytes;
    size_t lazy_bytes; /* the part that it may take at will */
};

/* Reads an smaps_rollup file of /proc. */
struct tn_rollup tn_rollup_read(const char *path);

#endif
