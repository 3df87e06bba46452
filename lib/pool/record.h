/* This tier's part of a thread's record. Its owner touches it while entered, and so may a visitor,
 * unless noted. A guest's is never written. */
#ifndef TN_POOL_RECORD_H
#define TN_POOL_RECORD_H

#include "pool/pool.h"

/* Enough that a program's kinds of pool seldom share a place. */
constexpr unsigned TN_KIND_COUNT = 128;

/* See sizing.h. The sizes include the header, and are 0 until something is known. */
struct tn_kind {
    struct tn_block *warm; /* see warm.h */
    uint16_t lent_units;
    _Atomic uint16_t loan_bytes; /* any thread may raise it; a lost update does no harm */
    uint16_t least_bytes;        /* the smallest use among the living, lately */
    uint16_t most_bytes;         /* and the largest */
};

struct tn_pool_record {
    struct tn_thread_cache below;
    struct tn_block *backlog; /* see backlog.h */
    unsigned backlog_count;
    unsigned lent_units; /* over all kinds */
    struct tn_kind kinds[TN_KIND_COUNT];

    /* Loans that have ended on other threads. Those add, and the owner collects. */
    alignas(TN_CACHE_LINE_BYTES) _Atomic uint16_t repaid_units;
    _Atomic uint16_t repaid_units_by_kind[TN_KIND_COUNT];
};

static_assert(sizeof(struct tn_pool_record) <= TN_THREAD_RECORD_BYTES, "it fits the record");

TN_FAST struct tn_pool_record *tn_pool_record_of(struct tn_thread *record)
{
    return (struct tn_pool_record *)record;
}

#endif
