/* The report that TARN_LEAKS asks for. */
#ifndef TN_INSPECT_LEAKS_H
#define TN_INSPECT_LEAKS_H

#include "text/report.h"

/* Trims the heap, then says where the resident memory lies and lists the live pools. */
void tn_leaks_print(struct tn_report *report);

#endif
