#ifndef TN_PROFILE_OUTPUT_H
#define TN_PROFILE_OUTPUT_H

#include "text/report.h"

/* Adds what tarn_profile_write writes to the report. */
void tn_profile_print(struct tn_report *report);

#endif
