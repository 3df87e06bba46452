/* Worker threads: each accepts connections and serves them from an epoll set of its own. */
#ifndef SERVER_WORKER_H
#define SERVER_WORKER_H

#include "options.h"

#include <tarn/tarn.h>

/* Starts a thread that runs until `server` is destroyed. Its connections are children of that
 * pool, which all workers share with no lock. Returns -1 with errno set if it cannot. */
int worker_start(tarn_pool *server, int listener, const struct options *options);

#endif
