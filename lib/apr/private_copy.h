/* The layer is linked with a libapr, so preloading it brings that one into every process. A library
 * or plugin that has a libapr of its own would then get the wrong one. */
#ifndef TN_APR_PRIVATE_COPY_H
#define TN_APR_PRIVATE_COPY_H

#include "apr/loaded.h"

#include <limits.h>

/* Returns whether, but for `layer`, the process would use another libapr than `apr`; and if so
 * gives its path. */
bool tn_apr_find_private_copy(const struct tn_loaded *layer, const struct tn_loaded *apr,
                              char path[static PATH_MAX]);

#endif
