/* Users' text in reports. What comes out is valid UTF-8 on one line, and cannot steer a terminal,
 * reorder the text around it or end its own quotes. */
#ifndef TN_INSPECT_QUOTE_H
#define TN_INSPECT_QUOTE_H

#include "text/report.h"

#include <tarn/inspect.h>

/* Writes the text in double quotes, with the escapes of a format. For Prometheus that is the folded
 * form, escaped once more to stand inside a label's value. */
void tn_quote(struct tn_report *report, const char *text, tarn_dump_format format);

#endif
