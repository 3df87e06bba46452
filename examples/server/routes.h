/* What the server answers. */
#ifndef SERVER_ROUTES_H
#define SERVER_ROUTES_H

#include "http.h"

/* Returns the response to a complete request. It lives as long as `pool`, the request's. */
struct http_response route(tarn_pool *pool, const struct http_request *request);

#endif
