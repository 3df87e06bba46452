#include "objects/libraries/library.h"

#include <nghttp2/nghttp2.h>

static nghttp2_session *client;
static nghttp2_session *server;
static unsigned answered;

static void *allocate(size_t size, void *pool)
{
    return tarn_object_alloc(pool, size);
}

static void release(void *object, void *pool)
{
    (void)pool;
    tarn_object_free(object);
}

static void *allocate_zeroed(size_t count, size_t size, void *pool)
{
    return tarn_object_calloc(pool, count, size);
}

static void *resize(void *object, size_t size, void *pool)
{
    return tarn_object_realloc(pool, object, size);
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    (void)data;
    if (frame->hd.type != NGHTTP2_HEADERS)
        return 0;
    if (session == client) {
        answered++;
        return 0;
    }
    const nghttp2_nv status = field(":status", "204");
    return nghttp2_submit_response(session, frame->hd.stream_id, &status, 1, nullptr);
}

bool library_open(tarn_pool *pool)
{
    nghttp2_mem hooks = {pool, allocate, release, allocate_zeroed, resize};
    const nghttp2_settings_entry streams = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 100};
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    const bool are_made =
        nghttp2_session_client_new3(&client, callbacks, nullptr, nullptr, &hooks) == 0 &&
        nghttp2_session_server_new3(&server, callbacks, nullptr, nullptr, &hooks) == 0;
    nghttp2_session_callbacks_del(callbacks);
    return are_made && nghttp2_submit_settings(client, 0, nullptr, 0) == 0 &&
           nghttp2_submit_settings(server, 0, &streams, 1) == 0;
}

static bool carry(nghttp2_session *from, nghttp2_session *to)
{
    const uint8_t *bytes;
    ssize_t length;
    while ((length = nghttp2_session_mem_send(from, &bytes)) > 0)
        if (nghttp2_session_mem_recv(to, bytes, (size_t)length) != length)
            return false;
    return length == 0;
}

static int32_t request(unsigned number)
{
    char text[32];
    snprintf(text, sizeof text, "/%u", number);
    const nghttp2_nv fields[] = {field(":method", "GET"), field(":scheme", "https"),
                                 field(":authority", "example.org"), field(":path", text),
                                 field("x-request", text)};
    return nghttp2_submit_request(client, nullptr, fields, sizeof fields / sizeof *fields, nullptr,
                                  nullptr);
}

bool library_operate(unsigned number)
{
    return request(number) > 0 && carry(client, server) && carry(server, client) &&
           answered == number + 1;
}

bool library_exhaust(void)
{
    int32_t result;
    while ((result = request(0)) > 0) {
    }
    return result == NGHTTP2_ERR_NOMEM;
}
