#include "routes.h"

#include <stdlib.h>
#include <string.h>

/* Other threads go on making and destroying pools during the dump. */
static struct http_response pool_tree(tarn_pool *pool, tarn_dump_format format)
{
    char *text = nullptr;
    size_t text_bytes = 0;
    FILE *const stream = open_memstream(&text, &text_bytes);
    if (!stream)
        return http_error(HTTP_UNAVAILABLE);
    const int dumped = tarn_pool_dump(nullptr, stream, format);
    const int closed = fclose(stream);

    /* The copy counts against the connection's limit while a slow client reads it. */
    const char *const body = dumped == 0 && closed == 0 ? tarn_strdup(pool, text) : nullptr;
    free(text);
    if (!body)
        return http_error(HTTP_UNAVAILABLE);
    struct http_response response = http_text(HTTP_OK, body);
    if (format == TARN_DUMP_JSON)
        response.content_type = "application/json";
    else if (format == TARN_DUMP_PROMETHEUS)
        response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    return response;
}

static struct http_response hello(tarn_pool *pool, const struct http_request *request)
{
    (void)pool, (void)request;
    return http_text(HTTP_OK, "Hello from tarn.\n");
}

static struct http_response echo(tarn_pool *pool, const struct http_request *request)
{
    (void)pool;
    return (struct http_response){.status = HTTP_OK,
                                  .content_type = "application/octet-stream",
                                  .body = request->body,
                                  .body_bytes = request->body_bytes};
}

static struct http_response pools(tarn_pool *pool, const struct http_request *request)
{
    const char *const extension = strchr(request->path, '.');
    if (!extension)
        return pool_tree(pool, TARN_DUMP_TEXT);
    return pool_tree(pool, strcmp(extension, ".json") == 0 ? TARN_DUMP_JSON : TARN_DUMP_FOLDED);
}

static struct http_response metrics(tarn_pool *pool, const struct http_request *request)
{
    (void)request;
    return pool_tree(pool, TARN_DUMP_PROMETHEUS);
}

static const struct route {
    const char *path;
    bool is_post; /* otherwise it takes GET and HEAD */
    struct http_response (*respond)(tarn_pool *pool, const struct http_request *request);
} routes[] = {
    {"/", false, hello},           {"/echo", true, echo},           {"/pools", false, pools},
    {"/pools.json", false, pools}, {"/pools.folded", false, pools}, {"/metrics", false, metrics},
};

struct http_response route(tarn_pool *pool, const struct http_request *request)
{
    const bool is_post = strcmp(request->method, "POST") == 0;
    const bool is_get = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (strcmp(request->path, routes[i].path) != 0)
            continue;
        if (routes[i].is_post ? is_post : is_get)
            return routes[i].respond(pool, request);
        struct http_response response = http_error(HTTP_METHOD_NOT_ALLOWED);
        response.allow = routes[i].is_post ? "POST" : "GET, HEAD";
        return response;
    }
    return http_error(HTTP_NOT_FOUND);
}
