/* Printing what changed between two looks at a process. */
#ifndef TOOLS_GROWTH_H
#define TOOLS_GROWTH_H

#include "look.h"

/* The snapshot has the pools of the first look, and then those of the second. */
struct growth {
    const struct tn_snapshot *snapshot;
    struct look before;
    struct look after;
    double seconds;
};

void print_growth(struct tn_report *report, const struct growth *growth, const char *process,
                  tarn_dump_format format);

#endif
