#include "os/checking.h"

#include "os/poison.h"
#include "os/settings.h"

_Atomic enum tn_checking tn_checking = TN_CHECKING_UNSETTLED;

static enum tn_checking choose(void)
{
    bool is_on;
    if (tn_setting_switch("TARN_CHECK", &is_on))
        return is_on ? TN_CHECKING_FULL : TN_CHECKING_OFF;
    return tn_poison_has_tool() ? TN_CHECKING_BY_TOOL : TN_CHECKING_OFF;
}

/* It takes no lock, so a signal handler or the child of a fork may get here at any moment. */
bool tn_checking_settle(void)
{
    enum tn_checking unsettled = TN_CHECKING_UNSETTLED;
    if (tn_checking == unsettled)
        atomic_compare_exchange_strong(&tn_checking, &unsettled, choose());
    return tn_checking != TN_CHECKING_OFF;
}
