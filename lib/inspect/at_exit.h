#ifndef TN_INSPECT_AT_EXIT_H
#define TN_INSPECT_AT_EXIT_H

#include "os/base.h"

/* Writes the reports that the environment asked for, if any. It is a destructor; a layer calls it
 * for programs that end without running those. */
TN_LAYER_API void tn_inspect_report_at_exit(void);

#endif
