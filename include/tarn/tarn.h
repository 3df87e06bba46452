/* tarn: a tree of memory pools with cleanups, on one shared heap.
 *
 * There is no call to initialise or terminate. Failure is NULL or -1, with errno set.
 * One thread uses a pool at a time; a pool may move between threads. */
#ifndef TARN_TARN_H
#define TARN_TARN_H

#include <tarn/allocator.h>
#include <tarn/cleanup.h>
#include <tarn/heap.h>
#include <tarn/inspect.h>
#include <tarn/memory.h>
#include <tarn/object.h>
#include <tarn/pool.h>

/** Returns the version of the library that the program runs on, as "MAJOR.MINOR.PATCH". The numbers
 * TARN_VERSION_MAJOR, TARN_VERSION_MINOR and TARN_VERSION_PATCH give that of the headers. */
TARN_API const char *tarn_version(void);

#endif
