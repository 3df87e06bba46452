/* Printing one look at an image. */
#ifndef TOOLS_TREE_H
#define TOOLS_TREE_H

#include "look.h"

/* Prints where the memory is, and the pools. Folded stacks have no place for the first, so it then
 * goes to standard error. `process` is the process id, or NULL for a core file. */
void print_tree(struct tn_report *report, const struct tn_snapshot *snapshot,
                const struct look *look, const char *process, tarn_dump_format format);

#endif
