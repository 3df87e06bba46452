/* The dump for people. */
#ifndef TN_INSPECT_DUMP_TEXT_H
#define TN_INSPECT_DUMP_TEXT_H

#include "inspect/snapshot.h"

void tn_dump_text(struct tn_report *report, const struct tn_snapshot *snapshot);

#endif
