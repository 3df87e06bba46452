/* The text of HTTP/1.1 messages. Nothing here touches a socket. */
#ifndef SERVER_HTTP_H
#define SERVER_HTTP_H

#include <tarn/tarn.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_LENGTH_REQUIRED = 411,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_UNAVAILABLE = 503,
    HTTP_VERSION_NOT_SUPPORTED = 505
};

struct http_request {
    const char *method;
    const char *path; /* without the query */
    const char *body;
    size_t body_bytes;
    bool keep_alive;
    bool expects_continue; /* the client holds the body back until it is told to go on */
};

struct http_response {
    enum http_status status;
    const char *content_type;
    const char *allow; /* the methods of the path, with HTTP_METHOD_NOT_ALLOWED */
    const char *body;
    size_t body_bytes;
};

/* Returns the length of the head that `input` begins with, or 0 if its end has not arrived. */
size_t http_head_bytes(const char *input, size_t input_bytes);

/* Fills in all of `request` but its body, with strings from `pool`. Returns HTTP_OK, or the status
 * to refuse it with. A chunked body is refused with HTTP_LENGTH_REQUIRED. */
enum http_status http_parse(tarn_pool *pool, const char *head, size_t head_bytes,
                            struct http_request *request);

/* Returns a response that carries `text`. */
struct http_response http_text(enum http_status status, const char *text);

/* Returns a response that only names its status. */
struct http_response http_error(enum http_status status);

/* Returns the response's head, or NULL if the pool has no room. */
char *http_format_head(tarn_pool *pool, const struct http_response *response, bool keep_alive);

#endif
