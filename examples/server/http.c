#include "http.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* What the header fields have said so far. */
struct fields {
    unsigned hosts;
    unsigned lengths;
    bool wants_close;
    bool wants_keep_alive;
};

size_t http_head_bytes(const char *input, size_t input_bytes)
{
    bool started = false; /* empty lines may come before the request line */
    bool line_is_empty = true;
    for (size_t i = 0; i < input_bytes; i++) {
        if (input[i] == '\n') {
            if (started && line_is_empty)
                return i + 1;
            line_is_empty = true;
        } else if (input[i] != '\r') {
            started = true;
            line_is_empty = false;
        }
    }
    return 0;
}

/* A NUL or a lone CR could make this server and a proxy before it read different requests. */
static bool has_stray_control(const char *head, size_t head_bytes)
{
    for (size_t i = 0; i + 1 < head_bytes; i++) {
        const bool ends_line = head[i] == '\n' || (head[i] == '\r' && head[i + 1] == '\n');
        if (iscntrl((unsigned char)head[i]) && head[i] != '\t' && !ends_line)
            return true;
    }
    return false;
}

static bool is_token(const char *text)
{
    const char *end = text;
    while (*end && (isalnum((unsigned char)*end) || strchr("!#$%&'*+-.^_`|~", *end)))
        end++;
    return end != text && !*end;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A target is a path, or a whole URL as proxies send it. */
static const char *path_of(char *target)
{
    static const char scheme[] = "http://";
    target[strcspn(target, "?")] = '\0';
    if (strncasecmp(target, scheme, strlen(scheme)) != 0)
        return target;
    const char *const path = strchr(target + strlen(scheme), '/');
    return path ? path : "/";
}

static enum http_status parse_field(char *line, struct fields *fields, struct http_request *request)
{
    const char *const name = strsep(&line, ":");
    if (!line || !is_token(name))
        return HTTP_BAD_REQUEST;
    char *value = trim(line);

    if (strcasecmp(name, "Host") == 0) {
        fields->hosts++;
    } else if (strcasecmp(name, "Content-Length") == 0) {
        if (fields->lengths++ > 0 || !*value || value[strspn(value, DIGITS)])
            return HTTP_BAD_REQUEST;
        request->body_bytes = strtoul(value, nullptr, 10); /* an overflow gives the maximum */
    } else if (strcasecmp(name, "Transfer-Encoding") == 0) {
        return HTTP_LENGTH_REQUIRED;
    } else if (strcasecmp(name, "Expect") == 0) {
        request->expects_continue = strcasecmp(value, "100-continue") == 0;
    } else if (strcasecmp(name, "Connection") == 0) {
        for (const char *word; (word = strsep(&value, "," BLANKS));) {
            fields->wants_close |= strcasecmp(word, "close") == 0;
            fields->wants_keep_alive |= strcasecmp(word, "keep-alive") == 0;
        }
    }
    return HTTP_OK;
}

enum http_status http_parse(tarn_pool *pool, const char *head, size_t head_bytes,
                            struct http_request *request)
{
    if (has_stray_control(head, head_bytes))
        return HTTP_BAD_REQUEST;
    char *const text = tarn_strndup(pool, head, head_bytes);
    if (!text)
        return HTTP_UNAVAILABLE;

    char *rest;
    char *line = strtok_r(text, "\r\n", &rest);
    *request = (struct http_request){.method = strsep(&line, " ")};
    char *const target = strsep(&line, " ");
    const char *const version = line;
    if (!version || !is_token(request->method) || !*target ||
        strncmp(version, "HTTP/", strlen("HTTP/")) != 0)
        return HTTP_BAD_REQUEST;
    const bool is_1_1 = strcmp(version, "HTTP/1.1") == 0;
    if (!is_1_1 && strcmp(version, "HTTP/1.0") != 0)
        return HTTP_VERSION_NOT_SUPPORTED;
    request->path = path_of(target);

    struct fields fields = {};
    while ((line = strtok_r(nullptr, "\r\n", &rest))) {
        const enum http_status status = parse_field(line, &fields, request);
        if (status != HTTP_OK)
            return status;
    }
    request->keep_alive = !fields.wants_close && (is_1_1 || fields.wants_keep_alive);
    request->expects_continue &= is_1_1;
    return is_1_1 && fields.hosts != 1 ? HTTP_BAD_REQUEST : HTTP_OK;
}

static const char *reason(enum http_status status)
{
    switch (status) {
    case HTTP_OK:
        return "OK";
    case HTTP_BAD_REQUEST:
        return "Bad Request";
    case HTTP_NOT_FOUND:
        return "Not Found";
    case HTTP_METHOD_NOT_ALLOWED:
        return "Method Not Allowed";
    case HTTP_LENGTH_REQUIRED:
        return "Length Required";
    case HTTP_CONTENT_TOO_LARGE:
        return "Content Too Large";
    case HTTP_HEAD_TOO_LARGE:
        return "Request Header Fields Too Large";
    case HTTP_UNAVAILABLE:
        return "Service Unavailable";
    case HTTP_VERSION_NOT_SUPPORTED:
        return "HTTP Version Not Supported";
    }
    return "";
}

struct http_response http_text(enum http_status status, const char *text)
{
    return (struct http_response){.status = status,
                                  .content_type = "text/plain; charset=utf-8",
                                  .body = text,
                                  .body_bytes = strlen(text)};
}

struct http_response http_error(enum http_status status)
{
    return http_text(status, reason(status));
}

char *http_format_head(tarn_pool *pool, const struct http_response *response, bool keep_alive)
{
    return tarn_sprintf(pool,
                        "HTTP/1.1 %d %s\r\n"
                        "Content-Type: %s\r\n"
                        "Content-Length: %zu\r\n"
                        "Connection: %s%s%s\r\n\r\n",
                        (int)response->status, reason(response->status), response->content_type,
                        response->body_bytes, keep_alive ? "keep-alive" : "close",
                        response->allow ? "\r\nAllow: " : "",
                        response->allow ? response->allow : "");
}
