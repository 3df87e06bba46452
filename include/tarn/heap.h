/* The shared heap: how much free memory the process keeps.
 *
 * By default it keeps a reserve of 16 MiB, plus what the program has lately taken again. The
 * kernel may take that extra whenever it needs memory, and it decays while calls continue. Any
 * thread may call these at any time, and none fails. */
#ifndef TARN_HEAP_H
#define TARN_HEAP_H

#include <tarn/base.h>

/** Fixes one ceiling on free resident memory, over every allocator, thread and tier. Any excess is
 * back with the kernel when the call returns. Pages that are partly in use do not count.
 * The ceiling no longer adapts afterwards. TARN_MAX_FREE in the environment does the same at start.
 */
TARN_API void tarn_heap_set_max_free(size_t bytes);

/** Returns the ceiling in force now. */
TARN_API size_t tarn_heap_max_free(void);

/** Gives all free memory back to the kernel, and returns how many bytes that was. It empties the
 * caches of sleeping threads without waking them. */
TARN_API size_t tarn_heap_trim(void);

#endif
