#ifndef TN_INSPECT_PROFILE_H
#define TN_INSPECT_PROFILE_H

#include "inspect/report.h"

/* Adds what tarn_profile_write writes to the report. */
void tn_profile_print(struct tn_report *report);

#endif
