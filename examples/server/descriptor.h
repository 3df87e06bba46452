/* File descriptors that a pool closes. */
#ifndef SERVER_DESCRIPTOR_H
#define SERVER_DESCRIPTOR_H

#include <tarn/tarn.h>

/* Gives `descriptor` to the pool, and returns it. If it is -1, or the pool has no room, returns -1
 * with errno set and leaves nothing open. */
int descriptor_adopt(tarn_pool *pool, int descriptor);

#endif
