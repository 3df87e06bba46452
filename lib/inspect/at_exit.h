/* The reports that the environment asks for: TARN_PROFILE and TARN_LEAKS. */
#ifndef TN_INSPECT_AT_EXIT_H
#define TN_INSPECT_AT_EXIT_H

#include "os/base.h"

/* Says that the program uses tarn. Every subprocess inherits a preloaded drop-in, so beside that
 * library tarn prints nothing and touches no file until this call, or until it finds at exit that
 * the heap was used. Returns whether any report is asked for. */
TN_LAYER_API bool tn_inspect_note_use(void);

/* Writes the reports, once in each process. It is a destructor; a layer calls it for programs that
 * end without running those. After tn_inspect_note_use it needs neither malloc nor a stream. */
TN_LAYER_API void tn_inspect_report_at_exit(void);

#endif
