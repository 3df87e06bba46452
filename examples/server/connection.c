#include "connection.h"

#include "routes.h"

#include <errno.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/socket.h>

enum {
    FIRST_INPUT_BYTES = 1024,   /* most heads fit */
    MAX_HEAD_BYTES = 16 * 1024, /* twice what common servers allow one header line */
    DISCARD_BYTES = 16 * 1024   /* read and dropped at a time, on the stack */
};

struct request {
    tarn_pool *pool;
    char *input; /* head, body, and perhaps the start of the next request */
    size_t input_bytes;
    size_t capacity_bytes;
    size_t head_bytes; /* 0 until the head is parsed into `message` */
    struct http_request message;
};

static struct request *request_create(tarn_pool *parent, size_t capacity_bytes)
{
    tarn_pool *const pool = tarn_pool_create(parent);
    if (!pool)
        return nullptr;
    struct request *const request = tarn_alloc(pool, sizeof *request);
    char *const input = tarn_alloc(pool, capacity_bytes);
    if (!request || !input || tarn_pool_set_tag(pool, "request") != 0) {
        tarn_pool_destroy(pool);
        return nullptr;
    }
    *request = (struct request){.pool = pool, .input = input, .capacity_bytes = capacity_bytes};
    return request;
}

static bool request_reserve(struct request *request, size_t bytes)
{
    if (bytes <= request->capacity_bytes)
        return true;
    char *const input = tarn_realloc(request->pool, request->input, request->capacity_bytes, bytes);
    if (!input)
        return false;
    request->input = input;
    request->capacity_bytes = bytes;
    return true;
}

/* However far the request got, this frees all that it has. */
static void drop_request(struct connection *connection)
{
    if (connection->request)
        tarn_pool_destroy(connection->request->pool);
    connection->request = nullptr;
}

static void queue(struct connection *connection, enum connection_phase phase, const char *head,
                  const char *body, size_t body_bytes)
{
    connection->phase = phase;
    connection->unsent[0] = (struct iovec){(void *)head, strlen(head)};
    connection->unsent[1] = (struct iovec){(void *)body, body_bytes};
}

/* Dropping the request first makes room for the error under the connection's limit. */
static void refuse(struct connection *connection, enum http_status status)
{
    drop_request(connection);
    const struct http_response response = http_error(status);
    const char *const head = http_format_head(connection->pool, &response, false);
    if (head)
        queue(connection, PHASE_LAST_REPLY, head, response.body, response.body_bytes);
    else
        connection->phase = PHASE_OUT_OF_MEMORY;
}

static enum http_status reply(struct connection *connection)
{
    struct request *const request = connection->request;
    struct http_request *const message = &request->message;
    message->body = request->input + request->head_bytes;
    const struct http_response response = route(request->pool, message);
    const char *const head = http_format_head(request->pool, &response, message->keep_alive);
    if (!head)
        return HTTP_UNAVAILABLE;
    queue(connection, message->keep_alive ? PHASE_REPLYING : PHASE_LAST_REPLY, head, response.body,
          strcmp(message->method, "HEAD") == 0 ? 0 : response.body_bytes);
    return HTTP_OK;
}

/* Parses the head if it is all there, and makes room for what is still to come. */
static enum http_status take_head(struct request *request)
{
    request->head_bytes = http_head_bytes(request->input, request->input_bytes);
    if (request->head_bytes == 0) {
        if (request->input_bytes >= MAX_HEAD_BYTES)
            return HTTP_HEAD_TOO_LARGE;
        const bool is_full = request->input_bytes == request->capacity_bytes;
        return !is_full || request_reserve(request, MAX_HEAD_BYTES) ? HTTP_OK : HTTP_UNAVAILABLE;
    }

    const enum http_status status =
        http_parse(request->pool, request->input, request->head_bytes, &request->message);
    if (status != HTTP_OK)
        return status;

    /* The pool's limit is the only bound on a body. */
    size_t total_bytes;
    if (ckd_add(&total_bytes, request->head_bytes, request->message.body_bytes) ||
        !request_reserve(request, total_bytes))
        return HTTP_CONTENT_TOO_LARGE;
    return HTTP_OK;
}

/* Acts on the input so far. The phase stays PHASE_READING if more is needed. */
static void examine_input(struct connection *connection)
{
    struct request *const request = connection->request;
    enum http_status status = request->head_bytes ? HTTP_OK : take_head(request);
    if (status == HTTP_OK && request->head_bytes) {
        if (request->input_bytes - request->head_bytes >= request->message.body_bytes) {
            status = reply(connection);
        } else if (request->message.expects_continue) {
            request->message.expects_continue = false;
            queue(connection, PHASE_INVITING, "HTTP/1.1 100 Continue\r\n\r\n", "", 0);
        }
    }
    if (status != HTTP_OK)
        refuse(connection, status);
}

/* Returns how many bytes came, which may be 0, or -1 if the client is gone. */
static ssize_t receive(int socket, char *buffer, size_t buffer_bytes)
{
    const ssize_t received = recv(socket, buffer, buffer_bytes, 0);
    if (received > 0)
        return received;
    return received < 0 && errno == EAGAIN ? 0 : -1;
}

/* Returns false if the connection cannot go on. */
static bool read_input(struct connection *connection)
{
    if (!connection->request) {
        connection->request = request_create(connection->pool, FIRST_INPUT_BYTES);
        connection->milestones++;
    }
    struct request *const request = connection->request;
    if (!request)
        return false;
    const ssize_t received = receive(connection->socket, request->input + request->input_bytes,
                                     request->capacity_bytes - request->input_bytes);
    if (received < 0)
        return false;
    request->input_bytes += (size_t)received;
    if (request->input_bytes == 0)
        drop_request(connection);
    return true;
}

/* Returns true once all is sent; otherwise errno says why not. */
static bool send_output(struct connection *connection)
{
    struct iovec *const unsent = connection->unsent;
    const struct msghdr message = {.msg_iov = unsent, .msg_iovlen = 2};
    while (unsent[0].iov_len + unsent[1].iov_len > 0) {
        const ssize_t sent = sendmsg(connection->socket, &message, MSG_NOSIGNAL);
        if (sent < 0)
            return false;
        size_t left = (size_t)sent;
        for (struct iovec *part = unsent; left > 0; part++) {
            const size_t step = left < part->iov_len ? left : part->iov_len;
            *part = (struct iovec){(char *)part->iov_base + step, part->iov_len - step};
            left -= step;
        }
    }
    return true;
}

/* Ends the answered request. Input that was pipelined behind it starts the next. */
static void next_request(struct connection *connection)
{
    const struct request *const done = connection->request;
    const size_t used_bytes = done->head_bytes + done->message.body_bytes;
    const size_t extra_bytes = done->input_bytes - used_bytes;
    struct request *const next =
        extra_bytes ? request_create(connection->pool, extra_bytes) : nullptr;
    if (next) {
        memcpy(next->input, done->input + used_bytes, extra_bytes);
        next->input_bytes = extra_bytes;
    }
    drop_request(connection);
    connection->request = next;
    connection->milestones++;
    connection->phase = PHASE_READING;
    if (extra_bytes && !next)
        refuse(connection, HTTP_UNAVAILABLE);
}

static void finish_output(struct connection *connection)
{
    if (connection->phase == PHASE_INVITING) {
        connection->phase = PHASE_READING;
    } else if (connection->phase == PHASE_REPLYING) {
        next_request(connection);
    } else {
        drop_request(connection);
        shutdown(connection->socket, SHUT_WR);
        connection->phase = PHASE_DISCARDING;
    }
}

static enum connection_wait discard_input(const struct connection *connection)
{
    char ignored[DISCARD_BYTES];
    return receive(connection->socket, ignored, sizeof ignored) < 0 ? WAIT_NO_MORE : WAIT_READABLE;
}

enum connection_wait connection_advance(struct connection *connection)
{
    if (connection->phase == PHASE_READING && !read_input(connection))
        return WAIT_NO_MORE;
    for (;;) {
        if (connection->phase == PHASE_READING && connection->request)
            examine_input(connection);
        switch (connection->phase) {
        case PHASE_READING:
            return WAIT_READABLE;
        case PHASE_DISCARDING:
            return discard_input(connection);
        case PHASE_OUT_OF_MEMORY:
            return WAIT_NO_MORE;
        case PHASE_INVITING:
        case PHASE_REPLYING:
        case PHASE_LAST_REPLY:
            if (!send_output(connection))
                return errno == EAGAIN ? WAIT_WRITABLE : WAIT_NO_MORE;
            finish_output(connection);
        }
    }
}
