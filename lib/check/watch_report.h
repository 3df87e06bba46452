/* The report of a misuse. It takes no memory from tarn, so it works in any state. */
#ifndef TN_CHECK_WATCH_REPORT_H
#define TN_CHECK_WATCH_REPORT_H

#include "pool/extra.h"

/* Enough to name a pool after its death. */
struct tn_identity {
    const void *site;
    char tag[TN_TAG_BYTES]; /* empty if it has none */
};

struct tn_fault {
    const char *name;    /* NULL: there is no fault */
    const void *address; /* the byte, allocation or handle concerned, or NULL */
    const void *memory;  /* the allocation that it was found in or beside, or NULL */
    size_t size;         /* of that allocation */
};

/* Writes to standard error, and aborts. `holder` is a second pool that is involved, or NULL. */
[[noreturn]] void tn_report_fault(struct tn_fault fault, const struct tn_identity *pool,
                                  const struct tn_identity *holder);

#endif
