/* APR names a cleanup by its data and function, not by a handle. An index finds those in a long
 * list: a hash table whose chains are newest first.
 *
 * Every record on the list that will run has an entry. An entry may also point to a blank record
 * that a teardown took off the list; those are not used again while the index lasts. The list is
 * the truth, so an index can be dropped at any time. The pool's user touches it. */
#ifndef TN_APR_CLEANUP_INDEX_H
#define TN_APR_CLEANUP_INDEX_H

#include "apr/layer.h"

typedef apr_status_t (*tn_apr_function)(void *data);

struct tn_apr_index;

/* A record's fields have tarn's types. The casts go through the one that suits any function. */
static inline tn_apr_function tn_apr_function_of(const tarn_cleanup *record)
{
    return (tn_apr_function)(void (*)(void))record->callback;
}

static inline bool tn_apr_matches(const tarn_cleanup *record, const void *data,
                                  tn_apr_function function)
{
    return record->data == data && tn_apr_function_of(record) == function;
}

/* An index is out of its slot while it or its list changes, so that a signal handler or the child
 * of a fork finds either a whole one or none. */
static inline struct tn_apr_index *tn_apr_index_detach(struct tn_apr_index **slot)
{
    struct tn_apr_index *const index = *slot;
    *slot = nullptr;
    TN_KEEP_ORDER();
    return index;
}

static inline void tn_apr_index_attach(struct tn_apr_index **slot, struct tn_apr_index *index)
{
    TN_KEEP_ORDER();
    *slot = index;
}

/* Indexes a list, with room for as many records again. Returns NULL, with nothing reported, if
 * memory is exhausted. It takes nothing from the pool. */
struct tn_apr_index *tn_apr_index_build(tarn_cleanup *list);

void tn_apr_index_free(struct tn_apr_index *index);

/* Adds the list's newest record. Returns the index; or, if that was full, frees it and returns
 * NULL. */
struct tn_apr_index *tn_apr_index_add(struct tn_apr_index *index, tarn_cleanup *record);

/* Returns the newest match, or NULL. */
tarn_cleanup *tn_apr_index_find(struct tn_apr_index *index, const void *data,
                                tn_apr_function function, bool should_remove);

#endif
