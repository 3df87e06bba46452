/* One HTTP connection: reads requests and writes responses without ever blocking.
 *
 * Each request lives in a child of the connection's pool, so an idle connection holds no buffer. */
#ifndef SERVER_CONNECTION_H
#define SERVER_CONNECTION_H

#include <sys/uio.h>
#include <tarn/tarn.h>

enum connection_wait { WAIT_READABLE, WAIT_WRITABLE, WAIT_NO_MORE };

enum connection_phase {
    PHASE_READING,
    PHASE_INVITING,     /* sending "100 Continue" */
    PHASE_REPLYING,     /* another request may follow */
    PHASE_LAST_REPLY,   /* none may */
    PHASE_DISCARDING,   /* closing with unread input would reset the reply, so the client closes */
    PHASE_OUT_OF_MEMORY /* not even an error can be sent */
};

/* Only its worker's thread touches a connection. Set the first two fields and zero the rest. */
struct connection {
    tarn_pool *pool;
    int socket;
    unsigned milestones; /* counts the starts and ends of requests, for the worker's timeouts */
    enum connection_phase phase;
    struct request *request; /* NULL while idle */
    struct iovec unsent[2];  /* head and body */
};

/* Does all that can be done with one read, so that a busy client cannot starve the others. */
enum connection_wait connection_advance(struct connection *connection);

#endif
