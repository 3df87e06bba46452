/* How closely the program's use of memory is watched. TARN_CHECK decides; if it is unset, the
 * presence of a memory checker does. That is settled once, when it first matters. */
#ifndef TN_OS_CHECKING_H
#define TN_OS_CHECKING_H

#include "os/base.h"

enum tn_checking {
    TN_CHECKING_OFF,
    TN_CHECKING_UNSETTLED,
    TN_CHECKING_BY_TOOL, /* a sanitizer or Valgrind looks for bad accesses or leaks */
    TN_CHECKING_FULL     /* tarn looks for stray writes itself too */
};

/* Set once, by any thread. */
TN_SHARED _Atomic enum tn_checking tn_checking;

/* Settles it if need be, and tells whether it is on. */
bool tn_checking_settle(void);

/* The cheap test that goes before any poisoning. */
static inline bool tn_checking_may_be_on(void)
{
    return TN_UNLIKELY(TN_LOAD(tn_checking) != TN_CHECKING_OFF);
}

#endif
